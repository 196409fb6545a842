"""Moments as finite differences of the Fourier transform, sampled around its centre."""
