import pytest

from gaitbench.calibration.photometer import Photometer


def photometer_on(rig, truth, off_px=0.0):
    photometer = Photometer(rig, truth.optics, 10, truth.saturation_counts)
    photometer.aim(truth.axis_px[0] + off_px, truth.axis_px[1] - off_px)
    return photometer


@pytest.mark.parametrize("bench", ["sim", "sim-green"])
def test_a_panel_that_would_saturate_is_read_from_unsaturated_pictures(open_sim, bench):
    rig, truth = open_sim("sim.laser.optical_density=-1", bench=bench)
    rig.rotate_to(truth.extinction_deg)
    photometer, peaks = photometer_on(rig, truth), []
    assert photometer.spot(truth.lit_level).saturated
    rig.after_exposure.append(lambda counts: peaks.append(counts.max()))
    contrast = photometer.contrast(truth.lit_level, truth.dark_level)
    assert contrast == pytest.approx(truth.contrast, rel=0.05)
    assert max(peaks[-4:]) < truth.saturation_counts


@pytest.mark.parametrize("way", ["spot", "halo"])
def test_a_reading_does_not_depend_on_where_the_spot_is(open_sim, way):
    readings = []
    for off_px, jitter_px in [(0, 0), (0.5, 0), (3, 0), (0, 2)]:
        rig, truth = open_sim(f"sim.beam.pointing_jitter_px={jitter_px}")
        rig.rotate_to(truth.extinction_deg + 5)
        readings.append(getattr(photometer_on(rig, truth, off_px), way)(truth.dark_level).value)
    assert readings == pytest.approx([readings[0]] * 4, rel=0.025)
