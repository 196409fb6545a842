"""The `measurement` section of a profile: how a calibrated bench measures."""

from pydantic import Field

from gaitbench.config.units import Degrees, Metres, Seconds, Section

MAX_REPEATS = 256


class Measurement(Section):
    h_m: Metres | None = Field(None, alias="h", gt=0)
    """The spacing of the `direct` method's samples on the camera. Unset, it suits the window."""
    stripes: bool = True
    """Of the `direct` method. Without them it is the recipe as published."""
    exposures_per_frame: int = Field(2, ge=1, le=2)
    """Of the `reference` method. One halves the bench time, and gives up the second opinion."""
    repeats: int | None = Field(None, ge=1, le=MAX_REPEATS)
    """Exposures of each pattern, where the job itself does not say."""
    exposure_s: Seconds | None = Field(None, alias="exposure", gt=0, le=60)
    """Overrides the exposure that the calibration or the method would choose."""
    polarizer_offset_deg: Degrees | None = Field(None, alias="polarizer_offset", ge=-180, le=180)
    """Turns the polarizer this far from its calibrated angle."""
