"""The `measurement` section of a profile: settings of the two methods."""

from pydantic import Field

from gaitbench.config.units import Metres, Section


class Measurement(Section):
    h_m: Metres | None = Field(None, alias="h", gt=0)
    """The spacing of the `direct` method's samples on the camera. Unset, it suits the window."""
    exposures_per_frame: int = Field(2, ge=1, le=2)
    """Of the `reference` method. One halves the bench time, and gives up the second opinion."""
