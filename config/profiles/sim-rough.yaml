# The standard simulated bench built from worse parts. Their flaws are assumed, not measured.

optics:
  wavelength: 632.8 nm
  focal_length: 500 mm    # of the Fourier lens

slm:
  driver: sim
  pitch: 32 um
  width: 800              # pixels
  height: 600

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
  beam:
    wavefront_waves: 0.3        # rms
  lcd:
    contrast: 50
    flicker: 0.01               # rms, at 60 Hz
    fill_factor: 0.58
    dust_specks: 30
    asymmetry: 1.5              # a pixel darkens 2.5 times as fast as it clears
    scan: 16 ms                 # from the top row to the bottom one
  polarizer:
    backlash: 0.5 deg
  camera:
    blooming: 1                 # a CCD with no drain: all overflow runs along the column
    smear: 5.0e-5               # of a column's light, added to each of its pixels
    nonlinearity: 0.01          # reads 1% low at full well
    dust_specks: 20
    fringe_amplitude: 0.02      # interference in the cover glass
    stray_light_e_per_s: 1000
  timing:
    late_fraction: 0.01         # of the patterns come one refresh late
    trigger_jitter: 2 ms        # rms
