# A real bench: a HeNe laser, a phase-only LCoS panel of 1920 x 1080 pixels that works as a plain
# monitor, a 125 mm lens and a Basler camera of 1920 x 1200 pixels. It needs no polarizer after the
# panel. Edit the lines marked EDIT, then run:
#
#   gaitbench doctor --bench THIS_FILE      (it lists the screens and cameras it finds)
#   gaitbench calibrate --bench THIS_FILE
#
# Polarize the laser along the panel's director. With 1 mW, start with filters of about OD 1.
# Every quantity needs its unit.
version: 1

optics:
  wavelength: 632.8 nm      # EDIT: the laser's
  focal_length: 125 mm      # EDIT: of the Fourier lens

slm:
  driver: screen            # a panel on a video output, with the desktop extended onto it
  kind: phase
  screen: HDMI-1            # EDIT: the screen's name, as doctor lists it
  resolution: 1920x1080     # the panel's own; any other video mode is refused
  pitch: 8 um               # EDIT: the pixel size in its data sheet
  # settling: 200 ms        # the wait before each exposure; unset, calibration measures it

camera:
  driver: basler            # a monochrome model
  serial: "00000000"        # EDIT: the number on its label
  interface: usb            # or gige
  pitch: 3.45 um            # EDIT: the pixel size in its data sheet
  bits: 12                  # or 8
  # black_level: 16         # in the camera's own unit; raise it if dark pixels read 0
