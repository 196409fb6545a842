# The parts of the `hardware` profile, with the flaws that such parts are likely to have. The sizes
# are an engineer's estimates, not measurements. The seed draws their directions and phases.

optics:
  wavelength: 632.8 nm
  focal_length: 500 mm    # of the Fourier lens

slm:
  driver: sim
  pitch: 36 um
  width: 1024             # pixels
  height: 768

polarizer:
  driver: sim

camera:
  driver: sim
  pitch: 3.75 um
  width: 640              # pixels
  height: 480
  bits: 12

sim:
  seed: 0
  flaw_scale: 1                 # 2 doubles every flaw
  laser:
    swing: 0.02                 # every 40 s
  beam:
    edge_amplitude: 0.35        # a radius of 18 mm
    decentre: 1.5 mm
    stop_diameter: 45 mm
    wavefront_waves: 0.25       # rms; about a wave from peak to valley
    ripple_waves: 0.02          # rms, 3 mm across
    vibration_px: 0.15          # rms
    ghost: 0.005                # of the field
    speckle: 0.005              # of the lit field
  lcd:
    retardance: 118 deg         # gives the cell a second null, of about 50:1
    flicker: 0.03               # rms, at 60 Hz
    crosstalk: 0.02             # from each neighbour
    row_smear: 0.05
    leak_variation: 0.5         # from least to most, across the panel
    incoherent_leak: 5.0e-4     # of the lit intensity
    pixel_scatter: 0.02         # rms
  polarizer:
    wedge: 31 arcsec            # the spot walks on a circle of 20 pixels' radius
  camera:
    echo: 0.03                  # of the field
    crosstalk: 0.03             # to each neighbour
    row_noise_e: 2
