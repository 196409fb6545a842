from gaitbench.analysis.gait.invariance import invariance
from gaitbench.analysis.masks.cleaning import clean
from gaitbench.sim.walker import synthetic_walk


def test_hu5_holds_where_a_plain_moment_does_not():
    bodies = [None, *(clean(mask, "lower") for mask in synthetic_walk(frames=15).masks)]
    hu5, mu20 = ({v.name: v.error for v in invariance(bodies, name)} for name in ("hu5", "mu20"))
    assert max(hu5["shifted"], hu5["rotated by 90°"]) < 1e-6
    assert max(hu5.values()) < 0.15
    assert mu20["scaled by 1.5"] > 3.5  # 1.5**4 - 1
