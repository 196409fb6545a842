"""On a phase panel `tiles` is the default method, so every calibration includes its routine."""

from gaitbench.calibration.routines import tiles

name, run = tiles.name, tiles.run
needs = ("wavefront",)
