version: 1
optics:
  wavelength: 632.8 nm
  focal_length: 500 mm
slm:
  driver: sim
  pitch: 32 µm
  settling: 50 ms
polarizer:
  driver: fixed
  angle: 45°
camera:
  driver: sim
  pitch: 3.75 µm
