"""One calibration routine per module. Each module satisfies the `Routine` Protocol."""
