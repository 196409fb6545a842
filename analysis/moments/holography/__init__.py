"""Off-axis Fourier holography: the modes of a window, from its fringes with reference apertures."""
