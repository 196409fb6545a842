import pytest


@pytest.fixture(
    params=[("sim", 2), ("sim-rough", 3), ("sim-green", 5)],
    ids=lambda bench: f"{bench[0]}-{bench[1]}",
)
def noisy_bench(request, calibrated_until):
    """Each noisy bench's calibration as far as the camera, and its truth."""
    bench, seed = request.param
    return calibrated_until("camera", f"sim.seed={seed}", bench=bench)
