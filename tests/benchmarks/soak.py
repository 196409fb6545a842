"""Kill captures, forced batches, calibration, export and training at random, and look for loss.

The seed fixes each moment as a share of the job's unbroken duration. Exits with 1 on any fault.
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
import h5py
import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest, write_manifest
from gaitbench.bench.capture.batch import capture_batch
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.cli.main import app
from gaitbench.bench.runs.export import export
from gaitbench.bench.runs.info import inspect_run
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.summary import summarise
from gaitbench.calibration.calibrating import calibrate
from gaitbench.calibration.routine import installed_routines, on_demand
from gaitbench.calibration.store import Store
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.walker import synthetic_walk

FRAMES = 96
SHARES = {"capture": 0.4, "batch": 0.3, "calibration": 0.1, "export": 0.1, "training": 0.1}
WORST_ERROR_RATIO = 2
"""Noise alone moves a walk's error by tens of per cent."""
PROFILE = load_profile("sim")
PROCESSES = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
cv2.setNumThreads(0)  # A pool of threads would not survive the fork.


class Fault(Exception):
    """A kill did harm."""


def require(condition, harm):
    if not condition:
        raise Fault(harm)


class Witness(Listener):
    """Notes, in memory that outlives the process, 1 for a stored frame and 2 for a verified one."""

    def __init__(self):
        self.notes = PROCESSES.RawArray("b", FRAMES)

    def frame_stored(self, captured):
        self.notes[captured.result.optical.frame] = 1

    def frames_verified(self, frames):
        for frame in frames:
            self.notes[frame] = 2


def capture_job(source, out, witness):
    with open_rig(PROFILE) as rig:
        capture(source, out, rig, PROFILE, resume=True, listener=witness)


def batch_job(entries, out, options):
    with open_rig(PROFILE) as rig:
        batch = capture_batch(entries, out, rig, PROFILE, **options)
    require(batch.error() is None, batch.error())


def calibration_job(routines):
    with open_rig(PROFILE) as rig:
        calibrate(rig, PROFILE, routines)


def export_job(run, out):
    export(open_run(run), out, force=True)


def command_job(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        app([str(word) for word in words], standalone_mode=False)


def _announce_and_run(started, job, arguments):
    started.send(True)
    job(*arguments)


def run(job, *arguments, kill_after_s=None):
    """Run a job in a process of its own. Return its duration, or None if it was killed."""
    listening, started = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=_announce_and_run, args=(started, job, arguments))
    process.start()
    started.close()
    listening.recv()
    start_s = time.perf_counter()
    process.join(kill_after_s)
    if process.is_alive():
        process.kill()
        process.join()
        return None
    require(process.exitcode == 0, f"{job.__name__} failed after an earlier kill")
    return time.perf_counter() - start_s


def errors_of(path):
    return np.array([order.error for order in summarise(open_run(path)).agreement.orders.values()])


def soak_capture(folder, kills, random):
    """Kill and resume each run until it is complete, then compare it with an unbroken one."""
    source, tally, ratios = folder / "walk.npy", Counter(), []
    capture_job(source, folder / "unbroken.run", None)
    duration_s = run(capture_job, source, folder / "timed.run", None)
    unbroken = errors_of(folder / "unbroken.run")
    while tally["kills"] < kills:
        out, witness, kept = folder / "run/señal 1.run", Witness(), {}
        kills_before = tally["kills"]
        while True:
            left_s = duration_s * (1 - np.count_nonzero(witness.notes) / FRAMES / 2)
            moment_s = random.uniform(0, left_s) if tally["kills"] < kills else None
            if run(capture_job, source, out, witness, kill_after_s=moment_s):
                break
            tally["kills"] += 1
            if out.exists():
                info = inspect_killed_run(out, np.array(witness.notes), kept)
                copy_onto_killed_run(out, folder / "unbroken.run")
                tally["in mid-run"] += info.frames > 0 and not info.complete
            require(out.exists() or not any(witness.notes), "the run file vanished")
        require(inspect_killed_run(out, np.array(witness.notes), kept).complete, "not complete")
        files = list(out.parent.glob("*.run*"))
        require(files == [out], f"a finished run is not one file: {files}")
        if tally["kills"] > kills_before:
            ratios.append(errors_of(out) / unbroken)
            require(ratios[-1].max() < WORST_ERROR_RATIO, f"errors grew {ratios[-1]} times")
        shutil.rmtree(out.parent)
    return (
        f"{tally['in mid-run']} in mid-run; the errors of {len(ratios)} resumed runs were a median "
        f"{statistics.median(np.ravel(ratios)):.2f} and at most {np.max(ratios):.2f} times unbroken"
    )


def inspect_killed_run(path, notes, kept):
    """Check a run against the witness's notes, and against the values `kept` from earlier looks."""
    info = inspect_run(open_run(path))
    require(info.intact, info.damage)
    table = open_run(path).optical()
    require(set(np.flatnonzero(notes)) <= set(table.frames), "a committed frame was lost")
    verified = table.frames[table.status == "ok"]
    require({*np.flatnonzero(notes == 2), *kept} <= set(verified), "a verified frame was lost")
    for frame in verified:
        values = table.values[frame].tobytes()
        require(kept.setdefault(frame, values) == values, f"frame {frame} changed")

    with tempfile.TemporaryDirectory() as elsewhere, contextlib.suppress(InputError):
        alone = inspect_run(open_run(shutil.copy(path, elsewhere)))
        require(not alone.intact or alone.frames == info.frames, "a short copy passed for the run")
    return info


def copy_onto_killed_run(killed, good):
    """The log that the kill left must not harm a good run that takes the killed one's name."""
    with tempfile.TemporaryDirectory() as elsewhere:
        shutil.copytree(killed.parent, elsewhere, dirs_exist_ok=True)
        copy = Path(shutil.copy(good, Path(elsewhere, killed.name)))
        info = inspect_run(open_run(copy))
        require(info.complete and info.header == open_run(good).header, "another's log was read")
        require(copy.read_bytes() == good.read_bytes(), "reading changed a run")


def soak_batch(folder, kills, random):
    """Replace a batch by force, and resume that until it is done, beside an earlier batch's run."""
    masks, out = np.load(folder / "walk.npy"), folder / "batch"
    entries = [ManifestEntry(folder / f"day {n}" / "walk.npy", "ann") for n in range(4)]
    for number, entry in enumerate(entries):
        entry.path.parent.mkdir()
        np.save(entry.path, masks[10 * number :][:10])
    batch_job(entries[:1], out, {})
    duration_s = run(batch_job, entries[1:], out, {"notes": "0"})
    untouched = {
        path: path.read_bytes() for path in (out / "ann_walk.run", *(e.path for e in entries))
    }
    names, rounds = sorted(out.glob("*.run")), 0

    def notes():
        require(all(path.read_bytes() == was for path, was in untouched.items()), "a file changed")
        listed = sorted(row.path for row in read_manifest(out / "manifest.csv"))
        require(listed == names == sorted(out.glob("*.run")), f"the manifest lists {listed}")
        infos = [inspect_run(open_run(path)) for path in names]
        require(all(info.complete for info in infos), "an old run went before the new was whole")
        return Counter(info.header.labels.notes for info in infos)

    while kills:
        rounds += 1
        options = {"force": True, "notes": str(rounds)}
        while True:
            moment_s = random.uniform(0, 1.2 * duration_s) if kills else None
            order = [entries[at] for at in random.permutation([1, 2, 3])]
            if run(batch_job, order, out, options, kill_after_s=moment_s):
                break
            kills -= 1
            # Killed before it had noted what to replace, the command has not begun.
            if notes()[str(rounds)] + len(list(out.glob("*-new"))) == 3:
                options = {"resume": True, "notes": f"{rounds}"}
        require(notes()[str(rounds)] == 3, "a resumed batch took an old run for done")
    return f"every name held a whole run, and the manifest listed all, over {rounds} replacements"


def soak(kills, random, job, arguments, inspect):
    """Kill a job that replaces a good result, which `inspect` must find whole each time."""
    job(*arguments)  # Here, so that each process finds its libraries loaded.
    duration_s = run(job, *arguments)
    while kills:
        kills -= run(job, *arguments, kill_after_s=random.uniform(0, duration_s)) is None
        inspect()


def soak_calibration(folder, kills, random):
    with open_rig(PROFILE) as rig:
        store = Store(rig, PROFILE.known_optics)
    first = store.history()[0]
    contents = first.read_bytes()
    routines = {routine.name for routine in installed_routines() if not on_demand(routine)}

    def inspect():
        require(first.read_bytes() == contents, "an earlier calibration changed")
        held = {entry.routine for entry in store.in_force().entries}
        require(held >= routines, "a partial calibration is in force")

    # Storing is the delicate part, and takes a larger share of a short calibration.
    full = kills // 3
    if full:
        soak(full, random, calibration_job, [()], inspect)
    soak(kills - full, random, calibration_job, [("verification",)], inspect)
    return "a whole calibration was always in force"


def soak_export(folder, kills, random):
    source, table, whole = folder / "unbroken.run", folder / "walk.csv", folder / "walk.h5"
    export_job(source, table)
    text, last = table.read_bytes(), open_run(source).exposures(FRAMES - 1)

    def inspect_table():
        require(table.read_bytes() == text, "the CSV file is not whole")

    def inspect_whole():
        with h5py.File(whole) as file:
            require(np.array_equal(file[f"exposures/{FRAMES - 1:06}"], last), "HDF5 is not whole")

    soak(kills // 2, random, export_job, [source, table], inspect_table)
    soak(kills - kills // 2, random, export_job, [source, whole], inspect_whole)
    return "the output was always whole"


def soak_training(folder, kills, random):
    entries = [
        ManifestEntry(folder / f"{s}-{t}.npy", f"s{s}", fps=25) for s in range(3) for t in range(2)
    ]
    for number, entry in enumerate(entries):
        np.save(entry.path, synthetic_walk(number // 2, take=number, frames=60, height_px=80).masks)
    write_manifest(entries, folder / "walks.csv")
    model = folder / "walkers.model"
    enroll = ["gait", "enroll", folder / "walks.csv", "--out", model, "--force"]

    def inspect():
        command_job("gait", "identify", model, entries[0].path, "--fps", 25)

    soak(kills, random, command_job, enroll, inspect)
    return "the model always loaded"


def main(kills=200, seed=0, home=None):
    random = np.random.default_rng(seed)
    soaks = (soak_capture, soak_batch, soak_calibration, soak_export, soak_training)
    with tempfile.TemporaryDirectory(prefix="soak ") as scratch:
        folder = Path(scratch)
        os.environ["GAITBENCH_HOME"] = str(folder / "home")
        if home:
            shutil.copytree(home, folder / "home")
        else:
            run(calibration_job, ())
        np.save(folder / "walk.npy", synthetic_walk(frames=FRAMES).masks)
        for (job, share), soak_job in zip(SHARES.items(), soaks, strict=True):
            count = round(share * kills)
            try:
                print(f"{job}: {count} kills; {soak_job(folder, count, random)}", flush=True)
            except (Fault, InputError, OSError) as fault:
                sys.exit(f"{job}: FAULT with seed {seed}: {fault}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--home", help="start from this folder's calibration of `sim`")
    main(**vars(parser.parse_args()))
