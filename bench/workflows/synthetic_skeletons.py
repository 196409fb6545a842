"""Skeleton recordings of the synthetic walker, for trying things with no data."""

from gaitbench.analysis.skeleton.classifier.training import Example
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.sim.skeleton_walker import GAITS, Gait, synthetic_skeleton


def synthetic_recording(gait: Gait = "normal", seed: int = 0, *, take: int = 0) -> Recording:
    """Make a skeleton recording of four seconds of a synthetic walker. `seed` is the person."""
    times_s, positions = synthetic_skeleton(gait, seed, take=take)
    return Recording(
        f"synthetic {gait} walk {take} of person {seed}", JOINTS, positions, times_s, "m"
    )


def synthetic_examples(subjects: int = 3, walks: int = 1) -> list[Example]:
    """Make labelled skeleton recordings of each synthetic gait, to train or test a model."""
    return [
        Example(synthetic_recording(gait, seed, take=take), str(seed), gait, str(take))
        for seed in range(subjects)
        for gait in GAITS
        for take in range(walks)
    ]
