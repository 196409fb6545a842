# Another simulated bench: a green laser, a larger LCD, a longer lens and an 8-bit camera.

optics:
  wavelength: 532 nm
  focal_length: 750 mm    # of the Fourier lens

slm:
  driver: sim
  pitch: 36 um
  width: 1024             # pixels
  height: 768

polarizer:
  driver: sim

camera:
  driver: sim
  pitch: 5.86 um
  width: 640              # pixels
  height: 480
  bits: 8

sim:
  seed: 0
