"""What Newport's two controllers share: positions in decimal degrees, between soft limits."""

from gaitbench.drivers.errors import DeviceError

NUMBER = r"[-+]?[0-9]{1,13}(?:\.[0-9]{0,20})?(?:[eE][-+]?[0-9]{1,2})?"
TEXT = r"[ -~]+"


def position_within(limits_deg: tuple[float, float], angle_deg: float, device: str) -> float:
    """Return the position that gives this angle: 270° is -90° on a stage that ends at 170°."""
    low_deg, high_deg = limits_deg
    for position_deg in angle_deg, angle_deg - 360:
        if low_deg <= position_deg <= high_deg:
            return position_deg
    raise DeviceError(
        f"{device} cannot reach {angle_deg:.2f}°: its soft limits are {low_deg:g}° and "
        f"{high_deg:g}°. Widen them in the controller, if the stage can make a whole turn."
    )
