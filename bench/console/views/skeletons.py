"""Playing a skeleton recording as a stick figure, beside its distances and its verdict."""

from functools import partial
from pathlib import Path

import numpy as np
import pyqtgraph as pg

from gaitbench.bench.api import InputError
from gaitbench.bench.api.skeleton import (
    FPS_RANGE,
    METRES_PER_UNIT,
    NORMAL,
    NOTICE,
    PAIR_NAMES,
    SUFFIXES,
    Playback,
    SkeletonVerdict,
    side_of,
)
from gaitbench.bench.console import skeleton_jobs
from gaitbench.bench.console.failures import explained
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.skeleton_jobs import Skeleton
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import (
    STRETCH,
    Caption,
    Card,
    Paragraph,
    TabView,
    button,
    choice,
    column,
    form,
    legend,
    number_box,
    row,
    side_panel,
)
from gaitbench.bench.console.widgets.files import ask_file, file_kinds
from gaitbench.bench.console.widgets.player import Player
from gaitbench.bench.console.widgets.plots import VALUE_AXIS_PX, PlotPanel

SIDE_COLOURS = {"left": theme.BLUE, "right": theme.AMBER, "both": theme.TEXT}
DISTANCES = {
    "AnkleLeft-AnkleRight": theme.GREEN,
    "HipLeft-AnkleLeft": theme.BLUE,
    "HipRight-AnkleRight": theme.AMBER,
}
UNSTATED = "as in the file"
RIGHT, FORWARD, UP = range(3)


class StickFigure(PlotPanel):
    """A pose seen from one direction, in leg lengths."""

    def __init__(self, title: str, across: int) -> None:
        super().__init__()
        self._across = across
        self.setTitle(title, color=theme.MUTED, size="9pt")
        self.hideAxis("left")
        self.hideAxis("bottom")
        self.setAspectLocked(True)
        self.setRange(xRange=(-0.7, 0.7), yRange=(-0.05, 2.15), padding=0)
        self.addItem(pg.InfiniteLine(0, angle=0, pen=theme.LINE))
        self.limbs = {side: self.curve(colour, width=3) for side, colour in SIDE_COLOURS.items()}
        self.joints = pg.ScatterPlotItem(pen=None, brush=theme.TEXT)
        self.addItem(self.joints)

    def draw(self, playback: Playback, frame: int) -> None:
        points = playback.poses[frame][:, [self._across, UP]]
        seen = np.isfinite(points).all(axis=1)
        for side, limbs in self.limbs.items():
            bones = [bone for bone in playback.bones if side_of(playback.joints[bone[1]]) == side]
            ends = points[np.array([bone for bone in bones if seen[list(bone)].all()], int).ravel()]
            limbs.setData(*ends.T, connect="pairs", antialias=True)
        sizes = np.array([22 if joint == "Head" else 6 for joint in playback.joints])
        self.joints.setData(*points[seen].T, size=sizes[seen])


class SkeletonsView(TabView):
    def __init__(self, file_worker: FileWorker) -> None:
        super().__init__()
        self._file_worker = file_worker
        self.skeleton: Skeleton | None = None
        self._path: Path | None = None
        self._model: Path | None = None
        self._joint_map: Path | None = None
        self.open = button("Open recording…", self._choose_recording, "primary")
        self.open_model = button("Open model…", self._choose_model)
        self.unit = choice((UNSTATED, *METRES_PER_UNIT), action=self._reload)
        self.fps = number_box(" frames/s", 2, FPS_RANGE[1], unset=UNSTATED)
        self.fps.valueChanged.connect(self._reload)
        self.leg_length = number_box(" m", 2, 1.5, unset=UNSTATED)
        self.leg_length.setToolTip("The walker's thigh plus shank, for a file with no unit.")
        self.leg_length.valueChanged.connect(self._reload)
        self.notes = Paragraph(look="muted")
        self.joint_map, self.map_name = button("…", self._choose_joint_map), Caption("none")
        self.joint_map.setToolTip("For joints with unusual names. Cancel to use no map.")
        self.name, self.model_name = Caption("No recording is open", "", scale=1.15), Caption()
        self.label, self.details = Paragraph("–", scale=2.2), Paragraph()
        self.figures = [StickFigure("from the right", FORWARD), StickFigure("from behind", RIGHT)]
        self.distance_plot, self.score_plot = (
            PlotPanel("", "metres"),
            PlotPanel("time (s)", "score"),
        )
        self.pairs = [choice(PAIR_NAMES, name, self._draw_distances) for name in DISTANCES]
        self.curves = [self.distance_plot.plot(pen=colour) for colour in DISTANCES.values()]
        self.no_distances = Paragraph(look="doubtful")
        self.scores = self.score_plot.plot(
            pen=theme.VIOLET, symbol="o", symbolSize=4, symbolPen=None, symbolBrush=theme.VIOLET
        )
        self.score_plot.setYRange(0, 1)
        self.score_plot.addItem(pg.InfiniteLine(0.5, angle=0, pen=theme.FADED))
        plots = (self.distance_plot, self.score_plot)
        self._cursors = [plot.upright_line(theme.TEXT) for plot in plots]
        for plot in plots:
            plot.getAxis("left").setWidth(VALUE_AXIS_PX)
        for curve in (*self.curves, self.scores):
            curve.setDownsampling(auto=True, method="peak")
        self.player = Player()
        self.player.moved.connect(self._go_to)
        self._lay_out()

    def open_recording(self, path: Path) -> None:
        self._path, fps = path, self.fps.value() or None
        unit = None if self.unit.currentText() == UNSTATED else self.unit.currentText()
        reading = {"joint_map": self._joint_map, "fps": fps, "unit": unit}
        leg_length_m = None if unit else self.leg_length.value() or None
        job = partial(
            skeleton_jobs.skeleton, path, self._model, leg_length_m=leg_length_m, **reading
        )
        self._file_worker.submit(job, partial(self._opened, path))

    def use_model(self, model: Path) -> None:
        self._model = model
        self.model_name.say(model.name)
        self._reload()

    def redraw(self) -> None:
        self.player.advance()

    def _lay_out(self) -> None:
        reading = form(
            ("Unit", self.unit),
            ("Leg length", self.leg_length),
            ("Frame rate", self.fps),
            ("Joint map", row((self.map_name, 1), self.joint_map)),
        )
        panel = side_panel(
            Card("Recording", self.name, reading, self.notes, self.open),
            (
                Card(
                    "Verdict",
                    self.label,
                    self.details,
                    STRETCH,
                    Paragraph(NOTICE, "muted"),
                    row(self.open_model, (self.model_name, 1)),
                ),
                1,
            ),
        )
        key = legend(("— left", theme.BLUE), ("— right", theme.AMBER))
        pose = Card("Pose", (row(*((f, 1) for f in self.figures)), 1), beside=(STRETCH, *key))
        swatches = legend(*(("—", colour) for colour in DISTANCES.values()))
        pairs = [row(swatch, (pair, 1)) for swatch, pair in zip(swatches, self.pairs, strict=True)]
        plots = column(
            (Card("Distances", *pairs, self.no_distances, (self.distance_plot, 1)), 2),
            (Card("Each window: abnormal above 0.5", (self.score_plot, 1)), 1),
        )
        self.no_distances.hide()
        self.setLayout(row(panel, (column((row((pose, 1), (plots, 1)), 1), self.player), 1)))

    def _choose_recording(self) -> None:
        if path := ask_file(self, "Open a skeleton recording", file_kinds("Skeletons", SUFFIXES)):
            self.open_recording(path)

    def _choose_model(self) -> None:
        if model := ask_file(self, "Open a skeleton model"):
            self.use_model(model)

    def _choose_joint_map(self) -> None:
        self._joint_map = ask_file(self, "Open a joint map")
        self.map_name.say(self._joint_map.name if self._joint_map else "none")
        self._reload()

    def _reload(self) -> None:
        if self._path:
            self.open_recording(self._path)

    def _opened(self, path: Path, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self.name.say(path.name)
        self.notes.say(" ".join(skeleton.notes))
        times_s = skeleton.playback.times_s
        for plot in (self.distance_plot, self.score_plot):
            plot.setXRange(0, times_s[-1], padding=0.01)
        self._draw_distances()
        verdict = skeleton.verdict
        judged = [] if isinstance(verdict, str) else verdict.windows
        windows = [window for window in judged if window.abnormal_score is not None]
        self.scores.setData(
            times_s[[w.frame for w in windows]], [w.abnormal_score for w in windows]
        )
        if isinstance(verdict, str):
            self.label.say("–", "")
            self.details.say(verdict, "muted")
        elif verdict.label is None:
            self.label.say("no verdict", "muted")
            self.details.say(_explained(verdict), "")
        else:
            self.label.say(verdict.label, "good" if verdict.label == NORMAL else "doubtful")
            self.details.say(_explained(verdict), "")
        self.player.halt()
        self.player.set_times(times_s)
        self.player.slider.setValue(0)
        self._go_to(0)

    def _draw_distances(self) -> None:
        if self.skeleton is None:
            return
        metres = self.skeleton.metres
        self.no_distances.setVisible(isinstance(metres, str))
        self.no_distances.say(metres if isinstance(metres, str) else "")
        for curve, pair in zip(self.curves, self.pairs, strict=True):
            if isinstance(metres, str):
                curve.clear()
            else:
                times_s = self.skeleton.playback.times_s
                curve.setData(times_s, metres[:, pair.currentIndex()], connect="finite")

    def _go_to(self, frame: int) -> None:
        assert self.skeleton is not None
        playback = self.skeleton.playback
        for figure in self.figures:
            figure.draw(playback, frame)
        time_s, status = playback.times_s[frame], playback.status[frame]
        for cursor in self._cursors:
            cursor.setValue(time_s)
        look = "muted" if status == "ok" else "doubtful"
        self.player.caption.say(f"frame {frame}, {time_s:.2f} s: {status}", look)


def _explained(verdict: SkeletonVerdict) -> str:
    score = verdict.abnormal_score
    facts = {
        "Reason": verdict.reason,
        "Abnormal score": None if score is None else f"{score:.2f}",
        "Leg": verdict.side,
        "Runner-up": verdict.runner_up,
    }
    drivers = "".join(f"\n  {d.share:.0%}  {d.distance}" for d in verdict.drivers)
    parts = (
        "\n".join(f"{name}: {value}" for name, value in facts.items() if value),
        verdict.explanation and explained(InputError(verdict.explanation, *verdict.remedies)),
        drivers and f"Most of the evidence:{drivers}",
        str(verdict.faults),
    )
    return "\n\n".join(filter(None, parts))
