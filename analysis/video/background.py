"""The empty scene in a fixed camera's footage, kept in step with wandering and exposure."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.video import camera_motion
from gaitbench.analysis.video.footage import (
    WORKING_SIDE_PX,
    ColourPicture,
    Footage,
    log_grey,
    shrunk,
)
from gaitbench.analysis.video.pose_model import FETCH

SAMPLES = 41  # Pictures in the median. More take memory and time, and change it little.
MAX_UNEXPLAINED = 0.3  # The share of a usual picture that may differ from the scene.


class Background:
    """The median of pictures from all through the footage, so the walker must keep moving."""

    def __init__(self, footage: Footage) -> None:
        """Raises InputError if the camera pans, zooms or shakes."""
        samples, self.flow = _samples_if_fixed(footage)
        self.scene = _median(samples)
        for _ in range(2):  # The first median is blurred by the camera's wandering.
            registration = camera_motion.Registration(self.scene)
            warps = [registration.follow(one, steps=12) for one in samples]
            aligned = [_exposed_like(self.scene, one) for one in map(_warped, samples, warps)]
            self.scene = _median(aligned)
        self._registration = camera_motion.Registration(self.scene)
        spreads = [np.median(cv2.absdiff(one, self.scene)[::2, ::2]) for one in aligned]
        self.noise_levels = 1.5 * float(np.median(spreads))
        tones = log_grey(self.scene)
        unexplained = np.median([np.mean(np.abs(log_grey(one) - tones) > 0.12) for one in aligned])
        if unexplained > MAX_UNEXPLAINED:
            raise _moving(footage, f"{unexplained:.0%} of the scene does not stay in place")

    def matched(self, picture: ColourPicture) -> tuple[ColourPicture, ColourPicture]:
        """The picture at the scene's exposure, and the scene from where the camera now points.

        Give pictures in order.
        """
        warp = self._registration.follow(picture, steps=2)
        scene = _warped(self.scene, None if warp is None else cv2.invertAffineTransform(warp))
        return _exposed_like(scene, picture), scene


def _moving(footage: Footage, evidence: str) -> InputError:
    return InputError(
        f"{footage.path} is from a moving camera: {evidence}. Film from a tripod.",
        FETCH,
    )


def _samples_if_fixed(footage: Footage) -> tuple[list[ColourPicture], camera_motion.SceneFlow]:
    sampled = set(np.linspace(0, len(footage) - 1, SAMPLES).astype(int).tolist())
    samples, flow = [], camera_motion.SceneFlow()
    for frame, picture in enumerate(footage.decoded(range(len(footage)))):
        flow.push(footage.times_s[frame], picture)
        if frame in sampled:
            samples.append(shrunk(picture, WORKING_SIDE_PX))
    shift, speed = flow.shift_and_speed(-np.inf, np.inf)
    if shift > 2 * camera_motion.MAX_WANDER or speed > camera_motion.MOST_SPEED_PER_S:
        evidence = f"the scene shifts by {shift:.0%} of the picture, at {speed:.0%} a second"
        raise _moving(footage, evidence)
    return samples, flow


def _median(pictures: list[ColourPicture]) -> ColourPicture:
    return np.partition(pictures, len(pictures) // 2, axis=0)[len(pictures) // 2].copy()


def _warped(picture: ColourPicture, warp: NDArray | None) -> NDArray:
    if warp is None:
        return picture
    return cv2.warpAffine(picture, warp, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _exposed_like(scene: ColourPicture, picture: ColourPicture) -> ColourPicture:
    """One gain for each colour, which also undoes automatic white balance."""
    step = max(picture.shape) // 48
    now, then = (one[::step, ::step].reshape(-1, 3) for one in (picture, scene))
    unclipped = ((now < 250) & (then < 250)).all(axis=1)
    ratios = (then + 0.5) / (now + 0.5)
    gains = np.median(ratios[unclipped] if unclipped.any() else ratios, axis=0)
    curves = (np.arange(256)[:, None, None] * gains).round().clip(0, 255).astype(np.uint8)
    # What the camera clipped to white is no darker than the scene, whatever the gain.
    return np.maximum(cv2.LUT(picture, curves), scene * (picture >= 250))
