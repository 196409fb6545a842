# A simulated bench with no noise and no leak, perfectly aligned. The LCD still takes time to settle.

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
  bits: 16

sim:
  seed: 0                 # draws only the grey curve's shape and the settling time
  laser:
    power: 240 nW         # suits a 17 ms exposure
    jitter: 0
    wander: 0
  beam:
    edge_amplitude: 1     # flat
    offset_x_px: 0
    offset_y_px: 0
    wavefront_waves: 0
    pointing_jitter_px: 0
    pointing_drift_px_per_hour: 0
  lcd:
    contrast: 1.0e+18     # leaks less than a thousandth of one lit pixel
    inverted: false       # grey level 0 is dark
  polarizer:
    extinction: 0 deg
  lens:
    scale: 1
  camera:
    offset_x_px: 0.5      # puts the axis on the centre of pixel (320, 240)
    offset_y_px: 0.5
    rotation: 0 deg
    mirrored: false
    shot_noise: false
    read_noise_e: 0
    black_level_counts: 0
    dark_current_e_per_s: 0
    gain_spread: 0
    hot_pixels: 0
