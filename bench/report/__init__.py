"""Plots, and the self-contained pages that hold them."""
