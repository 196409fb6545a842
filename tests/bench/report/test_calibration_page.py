import math
import re

import numpy as np
import pytest

from gaitbench.bench.report.calibration import entry_figure, write_calibration_report
from gaitbench.calibration.record import Calibration, RoutineRecord
from gaitbench.calibration.result import Map, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.polarizer import Extinction
from gaitbench.config.profile import KnownOptics

HOSTILE = "<script>$x^$"


class Warmth(Result):
    routine = "warmth"
    table_c: float
    air_c: float

    def summary(self):
        return HOSTILE

    def readings(self):
        return [
            Reading(name="Table", value=self.table_c, sd=0.1, unit="°C"),
            Reading(name="Air", value=self.air_c, sd=0.1, unit="°C"),
            Reading(name="Excess", value=self.table_c - 20, sd=(self.table_c - 20) / 7),
            Reading(name="Lens", value=math.nan),
        ]

    def plots(self):
        series = Series(label=HOSTILE, x=[1, 2], y=[3, 0])
        return [
            Sweep(title=HOSTILE, x_label="x", y_label="y", series=(series,), log_y=True),
            Map(
                title="map",
                label="z",
                values=[[-1, 3], [0, math.nan]],
                signed=True,
                caption=HOSTILE,
            ),
        ]


def calibration_of(result):
    optics = KnownOptics(633e-9, 0.5, 32e-6, 4e-6)
    return Calibration(
        serials={}, simulated=True, optics=optics, entries=(RoutineRecord.of(result),)
    )


def test_a_labs_result_is_shown_as_text_with_its_notable_changes(tmp_path):
    now, before = Warmth(table_c=25, air_c=20.1), Warmth(table_c=20, air_c=20)
    page = tmp_path / "page.html"
    write_calibration_report(calibration_of(now), page, previous=calibration_of(before))
    html = page.read_text("utf-8")
    assert re.findall("<b>(.*?)</b>", html) == ["+5.00"]
    assert all(text in html for text in ("+0.10", "25.00 ± 0.10", "not measurable", "simulated"))
    assert "<script>" not in html
    assert "<strong>map.</strong> &lt;script&gt;" in html


def test_plots_hold_the_results_data():
    sweep, image = entry_figure(RoutineRecord.of(Warmth(table_c=0, air_c=0))).axes
    np.testing.assert_array_equal(sweep.lines[0].get_xydata(), [[1, 3], [2, 0]])
    assert image.images[0].get_clim() == (-3, 3)


@pytest.mark.parametrize(("before_deg", "now_deg"), [(259.221, 79.219), (0.001, 179.999)])
def test_extinction_is_compared_modulo_half_a_turn(tmp_path, before_deg, now_deg):
    sweep = {"sweep_deg": [-6, 0, 6], "sweep": [1, 0.3, 1], "angle_sd_deg": 0.01}
    before, now = (
        calibration_of(Extinction(angle_deg=angle, contrast=200, dark_grey=0, wait_s=1, **sweep))
        for angle in (before_deg, now_deg)
    )
    write_calibration_report(now, str(page := tmp_path / "page.html"), previous=before)
    assert '<td class="number">-0.002</td>' in page.read_text("utf-8")
