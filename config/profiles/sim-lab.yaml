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
  width: 1280             # pixels
  height: 960
  bits: 12

sim:
  seed: 0
  flaw_scale: 1                 # 2 doubles every flaw
  laser:
    optical_density: -1.5       # the filters that calibration asks for, which serve every method
    swing: 0.02                 # every 40 s
    hum: 0.002                  # rms, at 100 Hz
  beam:
    edge_amplitude: 0.35        # a radius of 18 mm
    decentre: 1.5 mm
    stop_diameter: 45 mm
    wavefront_waves: 0.2        # rms; about a wave from peak to valley
    ripple_waves: 0.014         # rms, 3 mm across; 0.02 with the turning polarizer's
    etalon: 0.005               # of the field
    turbulence_waves: 0.003     # rms, inside an enclosure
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
    leak_drift: 0.02            # either way, with the room's temperature
    dust_specks: 10
    asymmetry: 1.5              # a pixel darkens 2.5 times as fast as it clears
    scan: 16 ms                 # from the top row to the bottom one
  polarizer:
    wedge: 31 arcsec            # the spot walks on a circle of 20 pixels' radius
    ripple_waves: 0.014
    backlash: 0.1 deg
  camera:
    echo: 0.03                  # of the field
    crosstalk: 0.03             # to each neighbour
    row_noise_e: 2
    column_offset_e: 2
    black_drift_e: 2
    nonlinearity: 0.005
    dust_specks: 10
  timing:
    late_fraction: 0.01         # of the patterns come one refresh late
    trigger_jitter: 2 ms        # rms
