"""The gait cycle against known truth, and the paper's results on histories."""

from dataclasses import replace

import numpy as np
import recordings

from gaitbench.analysis.gait.hmh import step_search
from gaitbench.analysis.gait.subsequences import evolve
from gaitbench.bench.api import (
    compare_views,
    digital_table,
    find_cycle,
    read_crossings,
    read_walks,
    source_from_masks,
    synthetic_walk,
)
from gaitbench.bench.api.gait import NoCycle, history_of, invariance


def cycle_or_none(history):
    try:
        return find_cycle(history)
    except NoCycle:
        return None


def synthetic(view_deg):
    """Each walk lasts 4 s. Half are on a treadmill."""
    periods, strikes, speeds, walks = [], [], [], 0
    for seed, cadence in enumerate(range(80, 141, 3)):
        for treadmill in (False, True):
            direction = "left" if seed % 2 else "right"
            gait = {"cadence_per_min": cadence, "treadmill": treadmill, "direction": direction}
            walk = synthetic_walk(seed, frames=100, view_deg=view_deg, **gait)
            table = digital_table(source_from_masks(walk.masks, "walk", walk.fps))
            walks += 1
            if cycle := cycle_or_none(history_of(table, "walk", "body")):
                periods.append(abs(cycle.step_period_s / walk.step_period_s - 1))
                if cycle.heel_strikes:
                    inner = walk.heel_strikes[(walk.heel_strikes > 1) & (walk.heel_strikes < 98)]
                    strikes += [np.abs(np.subtract(cycle.heel_strikes, at)).min() for at in inner]
                if cycle.speed_heights_s:
                    speeds.append(abs(cycle.speed_heights_s / walk.speed_heights_s - 1))
    print(
        f"Synthetic at {view_deg}°: a period for {len(periods)} of {walks}; worst period "
        f"{max(periods):.1%}, speed {max(speeds, default=np.nan):.1%}; of {len(strikes)} heel "
        f"strikes, {np.less(strikes, 1).sum()} within 1 frame, {np.less(strikes, 2).sum()} in 2"
    )


def retimed(history, factor):
    """Frames dropped or repeated, so that the walk is `factor` times faster."""
    picks = np.arange(0, len(history) - 0.5, factor).round().astype(int)
    arrays = {name: getattr(history, name)[picks] for name in ("values", "boxes", "bands")}
    return replace(history, **arrays)


def real(walks):
    side = {}
    for view in ("00", "45", "90"):
        seen = [walk for walk in walks if walk.view == view]
        told = [(walk, cycle) for walk in seen if (cycle := cycle_or_none(walk.history))]
        for walk, cycle in told if view == "00" else ():
            side.setdefault(walk.subject, []).append(cycle.step_frames)
        ratios = [cycle.step_frames / np.median(side[walk.subject]) for walk, cycle in told]
        print(
            f"CASIA {view}: a period for {len(told)} of {len(seen)}, {min(ratios):.2f} to "
            f"{max(ratios):.2f} times the subject's median from the side"
        )
        for factor in (1.3, 1 / 1.3):
            errors = [
                abs(changed.step_frames * factor / cycle.step_frames - 1)
                for walk, cycle in told
                if (changed := cycle_or_none(retimed(walk.history, factor)))
            ]
            print(
                f"  {factor:.2f} times as fast: {len(errors)} told; median error "
                f"{np.median(errors):.1%}, worst {max(errors):.1%}, "
                f"{np.less(errors, 0.03).sum()} within 3%"
            )


def best_fitness(search):
    """By trying every chromosome."""
    steps = np.array([(start, width) for start in search.starts() for width in search.widths])
    follows = steps.sum(axis=1)[:, None] <= steps[:, 0]
    chains = np.argwhere(follows[:, :, None] & follows)
    return max(search.fitness(steps[part]).max() for part in np.array_split(chains, 20))


def genetic_search(walks):
    searches = [step_search([walk.history], "hu5") for walk in walks]
    short = [search for search in searches if len(search.history) <= 58]
    gaps = [best_fitness(search) - search.fitness(evolve(search)) for search in short]
    print(
        f"Genetic search: the exhaustive optimum in {np.less(gaps, 1e-9).sum()} of {len(gaps)} "
        f"short histories; worst shortfall {max(gaps):.3f} standard deviations"
    )


def main():
    for view_deg in (0, 45, 90):
        synthetic(view_deg)
    entries = recordings.casia_walks()
    real(read_walks(entries, fps=recordings.CASIA_FPS))
    lower = read_walks(entries, fps=recordings.CASIA_FPS, region="lower")
    genetic_search([walk for walk in lower if walk.view == "00"])
    views = compare_views(lower)
    print(
        "Periodicity of hu5:",
        dict(zip(views.views, views.periodicity.round(2).tolist(), strict=True)),
    )
    print("Correlations:", views.correlation[np.triu_indices(3, 1)].round(2), views.redundant)
    firsts = (entry.path for entry in entries if (entry.view, entry.walk) == ("00", "1"))
    changes = [invariance(read_crossings(path)[0].lower_bodies())[1:] for path in firsts]
    for variants in zip(*changes, strict=True):
        print(f"hu5 {variants[0].name}: median {np.median([one.error for one in variants]):.1%}")


if __name__ == "__main__":
    main()
