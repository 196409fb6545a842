# The parts of the `hardware-lcos` profile, with the flaws that such parts are likely to have. The
# sizes are an engineer's estimates, not measurements. The seed draws the panel's own.

optics:
  wavelength: 632.8 nm
  focal_length: 125 mm    # of the Fourier lens

slm:
  driver: sim
  kind: phase
  pitch: 8 um
  width: 1920             # pixels
  height: 1080

camera:
  driver: sim
  pitch: 3.45 um
  width: 1920             # pixels
  height: 1200
  bits: 12

sim:
  seed: 0
  flaw_scale: 1                 # 2 doubles every flaw
  lcos:                         # this section makes the panel a phase-only one
    internal_reflection: 0.03   # of the field
  laser:
    swing: 0.02                 # every 40 s
    hum: 0.002                  # rms, at 100 Hz
  beam:
    edge_amplitude: 0.5         # a radius of 9 mm
    decentre: 0.6 mm
    stop_diameter: 22 mm
    wavefront_waves: 0.2        # rms, besides the back-plane's
    ripple_waves: 0.02          # rms, 3 mm across
    etalon: 0.005               # of the field
    turbulence_waves: 0.003     # rms, inside an enclosure
    vibration_px: 0.15          # rms
    ghost: 0.005                # of the field
    speckle: 0.005              # of the field
  lcd:
    fill_factor: 0.93
    pixel_scatter: 0.02         # rms
    dust_specks: 10
    asymmetry: 1.5              # a pixel is driven 2.5 times as fast as it relaxes
    scan: 16 ms                 # from the top row to the bottom one
  camera:
    offset_y_px: -440           # slid, so that half of the Fourier plane fills the sensor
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
