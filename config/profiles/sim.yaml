# The standard simulated bench. Accuracy figures are for this one.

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

# What calibration has to find out. The simulator's page in the docs lists every key.
sim:
  seed: 0                 # draws each hidden value that is not set here
