"""Any sequence of commands on a folder of runs, against a model of what must exist afterwards.

Filing is what is tested here, so a stand-in method gives each window's exact moments at once.
"""

import csv
import math
import re
import shutil
from collections import defaultdict
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import HealthCheck, settings, strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from gaitbench.analysis.moments.estimate import window_moments
from gaitbench.analysis.moments.reading import Reading
from gaitbench.bench import api
from gaitbench.bench.api.capturing import (
    CaptureRequest,
    CaptureSession,
    Choices,
    WalkReader,
    capture_queued,
)
from gaitbench.bench.methods import reference
from gaitbench.bench.methods.protocol import Method, Scheme, Setup
from gaitbench.bench.runs.lock import sole_writer

pytestmark = pytest.mark.slow

PROFILE = api.load_profile("sim", ["sim.noise_seed=1"])
MASKS = api.synthetic_walk(frames=12).masks[:, ::2, ::2]
SOURCES = st.sampled_from("ab")
NAMES = st.sampled_from(["ann_a.run", "x.run"])
SUBJECTS = st.sampled_from(["ann", "bo"])
REGIONS = st.sampled_from([None, "lower"])
MODES = st.sampled_from(["force", "resume", "force", "resume", "", "force resume"])
INTERRUPTS = st.sampled_from([None, None, 1, 3])


class Exact(Scheme):
    def __init__(self, calibration, setup):
        self._dark = np.zeros(setup.settings["panel"], bool)
        self._windows = {}

    def encode(self, windows, allocation):
        self._windows[allocation.turn] = windows
        return [self._dark]

    def decode(self, exposures, allocation):
        (window,) = self._windows[allocation.turn]
        return [Reading.of_moments(window_moments(window), 1e-6 * np.eye(10))]


def set_up(rig, calibration, measurement):
    return Setup({"method": "reference", "panel": rig.slm.shape}, np.zeros((1, 2, 2), np.uint16))


@pytest.fixture
def rig(mocker, tmp_path, monkeypatch):
    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path / "home"))
    exact = Method(set_up, Exact, reference.METHOD.usual_errors)
    mocker.patch("gaitbench.bench.capture.recalibration.method_named", return_value=exact)
    mocker.patch("wakepy.keep.running")
    with api.open_rig(PROFILE) as rig:
        api.Store(rig, PROFILE.known_optics).save(api.Calibration.empty(rig, PROFILE.known_optics))
        rig.expose()
        monkeypatch.setattr(rig, "expose", lambda: np.zeros((2, 2), np.uint16))
        monkeypatch.setattr(rig, "show", lambda pattern: None)
        monkeypatch.setattr(rig, "blank", lambda: None)
        yield rig


class Operator(RuleBasedStateMachine):
    def __init__(self, rig, scratch):
        super().__init__()
        self.rig, self.root = rig, Path(mkdtemp(dir=scratch))
        self.folder, self.manifest = self.root / "runs", self.root / "runs" / "manifest.csv"
        self.finished = {}  # By file name: the header of a run that must not be lost.
        self.ordered = defaultdict(set)  # By a run's id: what a forced command may replace it by.
        self.remarks = {}  # By file name: what was typed into the manifest.
        for source, take in (("a", 0), ("b", 1)):
            self.film(source, take)

    def teardown(self):
        shutil.rmtree(self.root)

    def files(self):
        return {path: path.read_bytes() for path in self.folder.glob("*")}

    def fingerprint(self, source):
        return api.open_source(self.root / f"{source}.npy").fingerprint

    def command(self, source, out, mode, region, interrupt, subject=""):
        """Return whether the command was accepted, and what it returned."""
        before, frames = self.files(), []

        def progress(what, done, total):
            frames.extend([done] * ("Measuring" in what))
            if len(frames) == interrupt:
                frames.append(None)
                raise KeyboardInterrupt

        options = {"resume": "resume" in mode, "force": "force" in mode, "progress": progress}
        labels, choices = api.Labels(subject=subject), Choices(region=region)
        try:
            request = CaptureRequest(source, out, choices, labels, live=False, fps=None, **options)
            return True, request.carry_out(self.rig, PROFILE)
        except api.InputError:
            assert self.files() == before
            return False, None
        except (KeyboardInterrupt, api.BenchError):
            return True, None

    def order(self, names, fingerprint, region):
        for name in self.finished.keys() & names:
            self.ordered[self.finished[name].id].add((fingerprint, region or "body"))

    @initialize(region=REGIONS)
    def begin(self, region):
        self.batch({"a": ("ann", "00"), "b": ("bo", "00")}, "", region, None)
        assert api.inspect_study(self.folder).verdicts == {"good": 2}

    @rule(source=SOURCES, take=st.sampled_from([2, 3, None]))
    def film(self, source, take):
        first = 2 * (take or 0) + 4 * (source == "b" and take != 1)
        np.save(self.root / f"{source}.npy", MASKS[first : first + 2] & (take is not None))

    @rule(source=SOURCES, name=NAMES, mode=MODES, region=REGIONS, interrupt=INTERRUPTS)
    def capture(self, source, name, mode, region, interrupt):
        path, out = self.root / f"{source}.npy", self.folder / name
        accepted, summary = self.command(path, out, mode, region, interrupt, "ann")
        if accepted and mode == "force":
            self.order({name}, self.fingerprint(source), region)
        if summary:
            assert api.open_run(out).header.fingerprint == self.fingerprint(source)

    @rule(
        rows=st.dictionaries(SOURCES, st.tuples(SUBJECTS, st.sampled_from(["", "00"])), min_size=1),
        mode=MODES,
        region=REGIONS,
        interrupt=INTERRUPTS,
    )
    def batch(self, rows, mode, region, interrupt):
        lines = [f"{source}.npy,{subject},{view}" for source, (subject, view) in rows.items()]
        (listing := self.root / "walks.csv").write_text("\n".join(["path,subject,view", *lines]))
        accepted, batch = self.command(listing, self.folder, mode, region, interrupt)
        for source in rows if accepted and mode == "force" else ():
            own = {name for name, run in self.finished.items() if run.source == f"{source}.npy"}
            self.order(own, self.fingerprint(source), region)
        for source, walk in zip(rows, batch.walks, strict=True) if batch else ():
            if walk.summary:
                header = api.open_run(walk.run).header
                assert header.fingerprint == self.fingerprint(source)
                assert header.region == (region or header.region)
                assert (
                    header.captured_as
                    or (header.labels.subject, header.labels.view) == rows[source]
                )

    @rule(name=NAMES, frames=st.sampled_from([0, 2]), force=st.booleans())
    def live(self, name, frames, force):
        before = self.files()
        try:
            api.capture(iter(MASKS[:frames]), self.folder / name, self.rig, PROFILE, force=force)
        except api.InputError:
            assert self.files() == before
        except api.BenchError:
            assert not frames
        else:
            self.order({name} if frames and force else set(), "", None)

    @rule(subject=SUBJECTS)
    def relabel(self, subject):
        api.label(self.folder / "ann_a.run", subject=subject, view="")

    @precondition(lambda self: self.manifest.exists())
    @rule(separator=st.sampled_from(",;"))
    def edit_the_manifest(self, separator):
        rows = self.rows()
        self.remarks = {row["path"]: f"seen, {row['path']}" for row in rows}
        with self.manifest.open("w", newline="", encoding="utf-8-sig") as file:
            writer = csv.DictWriter(file, [*rows[0] | {"Remark": ""}], delimiter=separator)
            writer.writeheader()
            writer.writerows(row | {"Remark": self.remarks[row["path"]]} for row in rows[::-1])

    def rows(self):
        lines = self.manifest.read_text("utf-8-sig").splitlines()
        return list(csv.DictReader(lines, delimiter=";" if ";" in lines[0] else ","))

    @invariant()
    def no_finished_run_is_lost_and_each_is_listed_once(self):
        runs = {path.name: api.open_run(path) for path in self.folder.glob("*.run")}
        complete = {name: run.header for name, run in runs.items() if run.complete}
        usable = {name for name in complete if runs[name].optical().verdict != "bad"}
        for name, old in self.finished.items():
            assert name in usable
            if (new := complete[name]).id != old.id:
                assert (new.fingerprint, new.region) in self.ordered[old.id]
        self.finished = {name: complete[name] for name in usable}
        if not complete:
            return
        listed = [
            (row.path.name, row.subject, row.view) for row in api.read_manifest(self.manifest)
        ]
        labelled = [(name, run.labels.subject, run.labels.view) for name, run in complete.items()]
        assert sorted(listed) == sorted(labelled)
        assert self.remarks.items() <= {(row["path"], row.get("Remark")) for row in self.rows()}


def test_no_sequence_of_commands_loses_a_run_or_spoils_the_list(rig, tmp_path):
    quick = settings(
        max_examples=30, stateful_step_count=12, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Operator(rig, tmp_path), settings=quick)


@pytest.fixture
def operator(rig, tmp_path):
    return Operator(rig, tmp_path)


def listed(operator):
    return [(row.subject, row.view) for row in api.read_manifest(operator.manifest)]


def test_a_refused_force_orders_nothing_of_a_later_resume(operator):
    operator.batch({"a": ("ann", "")}, "", "lower", None)
    before = operator.files()
    with sole_writer(operator.folder / "ann_a.run"):
        operator.batch({"a": ("ann", "")}, "force", None, None)
    operator.film("a", 2)
    operator.batch({"a": ("ann", "")}, "resume", None, None)
    assert operator.files() == before


def test_a_corrected_or_cleared_label_leaves_one_right_row(operator):
    operator.batch({"a": ("anne", "00")}, "", None, None)
    operator.batch({"b": ("bo", "")}, "", None, None)
    assert listed(operator) == [("anne", "00"), ("bo", "")]
    operator.batch({"a": ("ann", "00")}, "resume", None, None)
    assert listed(operator) == [("ann", "00"), ("bo", "")]
    operator.batch({"a": ("ann", "")}, "force", None, None)
    assert listed(operator) == [("ann", ""), ("bo", "")]


def test_a_resumed_batch_keeps_its_options(operator):
    rows = {"a": ("ann", ""), "b": ("bo", "")}
    operator.batch(rows, "", "lower", 1)
    assert not operator.command(
        operator.root / "walks.csv", operator.folder, "resume", "body", None
    )[0]
    operator.batch(rows, "resume", None, None)
    assert [api.open_run(run).header.region for run in operator.folder.glob("*.run")] == [
        "lower"
    ] * 2


def test_a_folder_that_is_queued_twice_gets_no_invented_subject(operator):
    reader, session = WalkReader(), CaptureSession(operator.rig, PROFILE)
    for walk in reader.list_path(operator.root) + reader.list_path(operator.root):
        capture_queued(walk, operator.folder, session, reader)
    assert listed(operator) == [("", "")] * 4


def test_the_logbook_does_not_name_the_run_of_a_capture_that_failed(operator, monkeypatch):
    def unplug(what, done, total):
        monkeypatch.setattr(operator.rig, "expose", Mock(side_effect=api.DeviceError("Unplugged.")))

    source = api.source_from_masks(MASKS, "zelda", 25)
    with pytest.raises(api.DeviceError, match="zelda"):
        api.capture(source, operator.folder / "zelda.run", operator.rig, PROFILE, progress=unplug)
    last = api.read_logbook(PROFILE)[-1]
    assert (last.kind, last.ok, last.message[:10]) == ("capture", False, "Unplugged.")
    assert "zelda" not in last.model_dump_json()


def test_two_walkers_in_one_run_get_a_cadence_each(operator, tmp_path):
    first, second = (api.synthetic_walk(frames=50, cadence_per_min=c).masks for c in (100, 130))
    size = np.maximum(first.shape, second.shape)
    first, second = (np.pad(m, [(0, more) for more in size - m.shape]) for m in (first, second))
    masks = np.concatenate([first, np.zeros_like(first), second])
    out = operator.folder / "hall.run"
    api.capture(api.source_from_masks(masks, "hall", 25), out, operator.rig, PROFILE)
    (run,) = api.inspect_study(operator.folder).runs
    assert (math.isnan(run.cadence_per_min), "2 crossings" in run.notes[0]) == (True, True)
    with patch("gaitbench.bench.report.run._fourier", return_value={"fourier_plot": None}):
        api.write_run_report(api.open_run(out), tmp_path / "hall.html")
    cadences = re.findall(r"(\d+) steps a minute", (tmp_path / "hall.html").read_text("utf-8"))
    assert list(map(int, cadences)) == pytest.approx([100, 130], abs=3)
