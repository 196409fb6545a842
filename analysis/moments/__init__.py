"""Image moments: computed from a mask, or estimated from Fourier-plane exposures."""
