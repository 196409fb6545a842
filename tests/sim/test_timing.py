"""The panel's and the trigger's timing, against a crystal stepped pixel by pixel."""

import numpy as np
import pytest

from gaitbench.drivers.protocols import Region

pytestmark = pytest.mark.slow

DELAY_S, SLOW_S, STEP_S = 0.02, 0.015, 1e-4
TIMED = "sim.lcd.delay=20 ms", "sim.lcd.time_constant=15 ms"
BLOCK = 4, 50
"""Rows and columns of LCD pixels that the stepped crystal takes as one."""


def blocks(rng):
    lit = np.zeros((150, 16), bool)
    lit[15:135, 6:10] = (rng.random((8, 4)) < 0.4).repeat(15, axis=0)
    return lit


def stepped_fields(lcd, shown, times_s, fast_s, scan_s):
    """Yield each block's field at each time, for patterns sent at the keys of `shown`."""
    drive, lateness_s = np.ones((150, 16)), DELAY_S + scan_s * (np.arange(150) + 0.5) / 150
    drives = np.linspace(0, 1, 1001)
    passed = lcd.transmission_at(drives, 0)
    for time_s in times_s:
        target = np.ones(drive.shape)
        for sent_s, lit in shown.items():
            written = time_s - STEP_S / 2 > np.ceil(60 * sent_s - 1e-6) / 60 + lateness_s
            target[written] = ~lit[written]
        time_constant_s = np.where(target > drive, fast_s, SLOW_S)
        drive = target + (drive - target) * np.exp(-STEP_S / time_constant_s)
        yield np.interp(drive, drives, passed)


@pytest.mark.parametrize(("asymmetry", "scan_ms"), [(0, 0), (2, 0), (0, 16), (2, 16)])
@pytest.mark.parametrize("exposure_s", [0.005, 0.025])
def test_a_stream_of_patterns_looks_as_a_stepped_crystal_does(
    open_sim, asymmetry, scan_ms, exposure_s
):
    flaws = f"sim.lcd.asymmetry={asymmetry}", f"sim.lcd.scan={scan_ms} ms"
    rig, truth = open_sim(*TIMED, *flaws, "sim.laser.optical_density=1.3", bench="sim-ideal")
    rig.set_region(Region(308, 228, 25, 25))
    rig.set_exposure(exposure_s)
    rng = np.random.default_rng(1)
    shown = {0.025 * count: blocks(rng) for count in range(5)}
    for lit in shown.values():
        rig.show(lit.repeat(BLOCK[0], 0).repeat(BLOCK[1], 1))
        rig.clock.sleep(0.025)
    seen = rig.expose(settling_s=0).astype(float)
    settled = rig.expose(settling_s=1).astype(float)

    across_pixels = (np.arange(25 * 5) - 62) / 5 * truth.frequency_step
    down, across = (
        np.exp(-2j * np.pi * np.outer(across_pixels, size * np.arange(count)))
        * np.sinc(size * across_pixels)[:, None]
        for size, count in zip(BLOCK, (150, 16), strict=True)
    )

    def picture(field):
        return (abs(down @ field @ across.T) ** 2).reshape(25, 5, 25, 5).mean(axis=(1, 3))

    times_s = np.arange(STEP_S / 2, 0.125 + exposure_s, STEP_S)
    fast_s = SLOW_S / (1 + asymmetry)
    fields = stepped_fields(truth.lcd, shown, times_s + STEP_S / 2, fast_s, scan_ms / 1e3)
    during = np.array(list(fields))[times_s > 0.125]
    expected = np.mean([picture(field) for field in during[2::5]], axis=0)
    expected *= settled.sum() / picture(lit).sum()
    assert 500 < settled.max() < truth.saturation_counts
    assert np.linalg.norm(seen - expected) < 0.01 * np.linalg.norm(expected)
    assert np.linalg.norm(seen - settled) > 0.1 * np.linalg.norm(expected)


def test_a_pattern_waits_for_the_next_refresh(open_sim):
    square = np.pad(np.ones((100, 100), bool), [(250, 250), (350, 350)])
    pictures = []
    for sent_s in 0.001, 0.016, 0.017:
        rig, _ = open_sim(*TIMED, bench="sim-ideal")
        rig.set_region(Region(312, 232, 17, 17))
        rig.clock.sleep(sent_s)
        rig.show(square)
        pictures.append(rig.expose(settling_s=0.05 - sent_s).astype(float))
    assert pictures[1] == pytest.approx(pictures[0], abs=1)
    assert pictures[2].sum() < 0.5 * pictures[0].sum()


def test_a_late_pattern_is_one_refresh_late(open_sim):
    square = np.pad(np.ones((100, 100), bool), [(250, 250), (350, 350)])
    pictures = []
    for late, wait_s in (0, 0.03), (1, 0.03 + 1 / 60):
        rig, _ = open_sim(*TIMED, f"sim.timing.late_fraction={late}", bench="sim-ideal")
        rig.set_region(Region(312, 232, 17, 17))
        rig.show(square)
        pictures.append(rig.expose(settling_s=wait_s).astype(float))
    assert pictures[0].max() > 1000
    assert pictures[1] == pytest.approx(pictures[0], abs=1)


def test_late_patterns_lost_exposures_and_the_trigger_have_their_stated_sizes(open_sim):
    timing = "sim.timing={late_fraction: 0.3, lost_fraction: 0.1, trigger_jitter: 2 ms}"
    small = "slm.width=128", "slm.height=128", "sim.fault=laser-off"
    rig, truth = open_sim(timing, *small)
    rig.set_region(Region(0, 0, 4, 4))
    taken_s = []
    for _ in range(1000):
        rig.blank()
        start_s, dropped = rig.clock.now_s(), rig.dropped_count
        rig.expose(settling_s=0)
        taken_s += [rig.clock.now_s() - start_s] * (rig.dropped_count == dropped)
    assert rig.camera.bench.late_count == pytest.approx(300, abs=45)
    assert len(taken_s) == pytest.approx(900, abs=30)
    assert np.std(taken_s) == pytest.approx(0.002, rel=0.15)
    assert min(taken_s) > rig.exposure_s
    assert truth.serial == open_sim(*small)[1].serial
