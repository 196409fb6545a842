"""The routines that calibrate a phase-only panel. They turn nothing, and need no maker's table.

No grey level is dark on such a panel, so all of them read light that stripes send away from the
glare on the axis. They run in this order:

    axis       the spot of a uniform panel
    orders     two grey levels that diffract well, and roughly where stripes send their light
    settling   how long those stripes take to fade
    camera     the camera's noise, saturation and hot pixels
    phase      the phase of each grey level
    flicker    how that phase swings in time
    geometry   the map from the camera's pixels to the panel's frequencies
    wavefront  the beam's phase across the panel

The camera sees the field F(f) = Σ exp(2πi·(wavefront + phase(grey)))·exp(-2πi·f·r), summed over
the panel's pixels r. No picture changes if all phases are negated and the camera is turned by
180°. The signs are therefore chosen so that the phase rises with the grey level.
"""
