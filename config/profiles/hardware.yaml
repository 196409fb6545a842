# A real bench: a HeNe laser, a Holoeye LC 2012, a hand-turned polarizer, a 500 mm lens and a
# Basler camera. Edit the lines marked EDIT, then run:
#
#   gaitbench doctor --bench THIS_FILE      (it lists the screens, ports and cameras it finds)
#   gaitbench calibrate --bench THIS_FILE
#
# With 1 mW, filters of about OD 2 serve every method. Every quantity needs its unit.
version: 1

optics:
  wavelength: 632.8 nm
  focal_length: 500 mm      # of the Fourier lens

slm:
  driver: screen            # an LCD on a video output, with the desktop extended onto it
  screen: HDMI-1            # EDIT: the screen's name, as doctor lists it
  resolution: 1024x768      # the panel's own; any other video mode is refused
  pitch: 36 um
  # settling: 100 ms        # the wait before each exposure; unset, calibration measures it

polarizer:
  driver: manual            # you are asked to turn it, eight times at most
  step: 0.5 deg             # the finest angle that you can set on its scale
  # For a motor, replace the two lines above with:
  # driver: elliptec        # or thorlabs-apt, newport-smc100, newport-esp
  # port: COM3              # or /dev/ttyUSB0

camera:
  driver: basler            # a monochrome model
  serial: "00000000"        # EDIT: the number on its label
  interface: usb            # or gige
  pitch: 3.75 um            # EDIT: the pixel size in its data sheet
  bits: 12                  # or 8
  # black_level: 16         # in the camera's own unit; raise it if dark pixels read 0
