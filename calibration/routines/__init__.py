"""The built-in routines, one to a module. Each has `name`, `needs` and `run`.

Unless a constant names another source, it was chosen on seeds 0 to 4 of the simulated benches
`sim`, `sim-rough`, `sim-green` and `sim-lab`, and on the flaws that
`tests/benchmarks/calibration.py` adds to them one at a time. None was chosen on hardware.
"""
