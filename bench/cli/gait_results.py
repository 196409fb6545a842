"""What the `gait` commands print: one object for scripts, then the same for people."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from statistics import median
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table

from gaitbench.bench.api import find_cycle
from gaitbench.bench.api.gait import (
    BY_WALK,
    Cycle,
    GaitEvaluation,
    GaitModel,
    History,
    Identification,
    Illustrated,
    NoCycle,
    RowAnswer,
    Variant,
    ViewComparison,
    Walk,
    are_several_people,
    caveats_of,
)
from gaitbench.bench.cli.terminal import harmless

Printed = tuple[Any, ...]  # The arguments of `terminal.emit` after the first.

_QUANTITIES = {
    "step_period_frames": "Step period: {:.1f} frames",
    "step_period_s": "Step period: {:.3f} s",
    "cadence_per_min": "Cadence: {:.1f} steps a minute",
    "speed_heights_s": "Speed across the picture: {:.2f} body heights a second",
    "speed_m_s": "Speed across the picture: {:.2f} m/s",
}
_EVENTS = {
    "heel_strikes": "Heel strikes",
    "double_supports": "Double support",
    "mid_stances": "Mid-stance",
}
_MOST_SCATTER = 0.08  # Of step periods about their median. One person's keep within some 5%.
_NAMES_SHOWN = 10
_CONFUSION_FITS = 20


def cycles_of(
    crossings: Sequence[Illustrated],
) -> tuple[list[tuple[Illustrated, Cycle]], list[str]]:
    """The cycles that can be told, and why the others cannot. Raises NoCycle if none can."""
    cycles, refusals = [], []
    for crossing in crossings:
        try:
            cycles.append((crossing, find_cycle(crossing.history)))
        except NoCycle as refusal:
            refusals.append(str(refusal))
    if not cycles:
        raise NoCycle("\n".join(refusals))
    return cycles, refusals


def of_cycles(
    cycles: Sequence[tuple[Illustrated, Cycle]], refusals: Sequence[str], height_m: float | None
) -> Printed:
    """Over several walks, events are joined. Quantities are medians, unless the walks differ."""
    walks = [_cycle_keys(walk.history, cycle, height_m) for walk, cycle in cycles]
    unpooled = _why_unpooled([walk.history for walk, _ in cycles], [one for _, one in cycles])
    result: dict[str, Any] = {}
    for key in _QUANTITIES:
        known = [walk[key] for walk in walks if walk[key] is not None]
        result[key] = median(known) if known and not unpooled else None
    result |= {key: [frame for walk in walks for frame in walk[key]] for key in _EVENTS}
    result["steps"] = sum(walk["steps"] for walk in walks)
    notes = [note for walk, cycle in cycles for note in (*cycle.notes, *walk.notes)]
    notes += [unpooled] if unpooled else []
    result |= _origin([walk.history for walk, _ in cycles], *dict.fromkeys(notes), *refusals)
    result["walks"] = walks

    lines = [text.format(result[key]) for key, text in _QUANTITIES.items() if result[key]]
    if len(walks) > 1:
        lines = [*(_walk_line(walk.history, cycle, height_m) for walk, cycle in cycles), *lines]
    if result["steps"] and not unpooled:
        lines.append(f"Whole steps: {result['steps']}")
        lines += [f"{name}: frames {str(result[key])[1:-1]}" for key, name in _EVENTS.items()]
    pooled = f", the median of {len(walks)} crossings" if walks[1:] and not unpooled else ""
    return result, *lines, *result["notes"], f"From {result['moments']} moments{pooled}."


def _why_unpooled(histories: Sequence[History], cycles: Sequence[Cycle]) -> str | None:
    if are_several_people(histories):
        return "Several people walk here, so the walks are not pooled."
    periods = [cycle.step_period_s or cycle.step_frames for cycle in cycles]
    if median(abs(period / median(periods) - 1) for period in periods) > _MOST_SCATTER:
        return "The walks differ in pace, so they are not pooled."
    return None


def _walk_line(history: History, cycle: Cycle, height_m: float | None) -> str:
    first, last = history.frame_number(0), history.frame_number(len(history) - 1)
    figures = [f"a step in {cycle.step_frames:.1f} frames"]
    if cycle.cadence_per_min:
        figures = [f"{cycle.cadence_per_min:.1f} steps a minute"]
    if speed := cycle.speed_heights_s:
        figures += [f"{speed * height_m:.2f} m/s" if height_m else f"{speed:.2f} heights a second"]
    return f"{Path(history.name).name} (frames {first} to {last}): {', '.join(figures)}"


def of_enrolment(model: GaitModel, walks: Sequence[Walk], out: Path) -> Printed:
    """Who was enrolled, and from which walks."""
    result: dict[str, Any] = {
        "model": str(out),
        "method": model.method.name,
        "subjects": model.subjects,
        "walks": len(walks) - len(model.too_short),
        "too_short": len(model.too_short),
        "thresholds": model.thresholds,
    } | _origin([walk.history for walk in walks], *model.too_short)
    return (
        result,
        f"Enrolled {len(model.subjects)} subjects from {result['walks']} walks by {model.method}, "
        f"with {result['moments']} moments.",
        *_some(result["notes"]),
        f"Wrote {out}. It is biometric data: it can name these people from a video.",
    )


def of_identification(found: Identification, histories: Sequence[History]) -> Printed:
    """The answer, and the best scores."""
    result = asdict(found) | _origin(histories)
    table = _table("Rank", "Subject", "Score")
    for rank, name in enumerate(found.ranking[:_NAMES_SHOWN]):
        table.add_row(str(rank + 1), harmless(name), f"{found.scores[rank]:.2f}")
    view = f", in view {found.view}" if found.view else ""
    return (
        result,
        "unknown" if found.subject is None else found.subject,
        table,
        f"A name needs a score of {found.threshold:.2f}. From {result['moments']} moments{view}.",
        *_some([f"Alone, {name} is {who or 'unknown'}." for name, who in found.crossings.items()]),
        *result["notes"],
    )


def of_rows(rows: Sequence[RowAnswer]) -> Printed:
    """The answer for each of a manifest's rows."""
    walks = [
        {"path": str(row.entry.path), "subject": row.subject, "reason": row.reason or None}
        | (asdict(row.found) if row.found else {})
        for row in rows
    ]
    reasons = [row.reason for row in rows if row.reason]
    result = _origin([one for row in rows for one in row.crossings], *reasons)
    result["walks"] = walks
    table = _table("Walk", "Subject", "Score", "Needed")
    for row in rows:
        scores = (row.found.scores[0], row.found.threshold) if row.found else ()
        name = harmless(row.crossings[0].name)
        table.add_row(name, row.subject or "unknown", *(f"{score:.2f}" for score in scores))
    return result, table, *_some(result["notes"]), f"From {result['moments']} moments."


def of_evaluation(evaluation: GaitEvaluation) -> Printed:
    """The rates by view and condition, the confusion matrix and the rank curve."""
    rate, names = evaluation.rate, evaluation.subjects
    keys = "enrolled_view", "view", "condition"
    rows = {
        protocol: [
            dict(zip(keys, labels, strict=True)) | asdict(cell)
            for labels, cell in evaluation.table(protocol).items()
        ]
        for protocol in evaluation.protocols
    }
    result = asdict(rate) | {
        "method": evaluation.method.name,
        "rank1_by_condition": {c: cell.rank1 for c, cell in evaluation.by_condition().items()},
        "enrolled_conditions": evaluation.enrolled_conditions,
        "background_people": evaluation.background_people,
        "table": rows.pop(BY_WALK),
        "leaky_tables": rows,
        "answers": evaluation.answers(),
        "answers_to_strangers": evaluation.answers(strangers=True),
        "subjects": names,
        "confusion": evaluation.confusion().tolist(),
        "rank_curve": evaluation.rank_curve().tolist(),
        "too_short": len(evaluation.too_short),
        "unmatched": evaluation.unmatched,
        "pooled": evaluation.pooled,
        "moments": " and ".join(evaluation.origins),
        "simulated": "simulated optical" in evaluation.origins,
        "notes": [*evaluation.caveats, *evaluation.too_short],
    }
    curve = enumerate(evaluation.rank_curve()[:5], start=1)
    return (
        result,
        f"Rank 1 by {evaluation.method}: {rate}, {rate.right} of {rate.probes} probes of "
        f"{len(names)} subjects, from {result['moments']} moments. In brackets: 95% intervals.",
        *evaluation.remarks(),
        _rates(evaluation),
        *([_answers(evaluation)] if evaluation.answers() else []),
        _confusion(evaluation),
        "Within rank " + ", ".join(f"{rank}: {share:.1%}" for rank, share in curve),
        *_some(evaluation.caveats),
        *_some(evaluation.too_short),
        *_some([f"Too short alone, so pooled: {pool}" for pool in evaluation.pooled]),
    )


def _rates(evaluation: GaitEvaluation) -> Table:
    conditions = evaluation.conditions
    table = _table("View", "Protocol", *(name or "Rank 1" for name in conditions))
    tables = {protocol: evaluation.table(protocol) for protocol in evaluation.protocols}
    for pair, view in evaluation.view_pairs.items():
        for protocol, cells in tables.items():
            label = (view, protocol) if protocol == BY_WALK else ("", f"leaks: {protocol}")
            table.add_row(*label, *(str(cells.get((*pair, one), "")) for one in conditions))
    if len(evaluation.view_pairs) > 1:
        table.add_row("all", BY_WALK, *map(str, evaluation.by_condition().values()))
    return table


def _answers(evaluation: GaitEvaluation) -> Table:
    table = _table("Probes of", "Condition", "Right name", "Wrong name", "Unknown")
    for who, strangers in (("subjects", False), ("strangers", True)):
        for condition, answers in evaluation.answers(strangers=strangers).items():
            table.add_row(who, condition, *map(str, astuple(answers)))
    return table


def _confusion(evaluation: GaitEvaluation) -> RenderableType:
    names = evaluation.subjects
    if len(names) > _CONFUSION_FITS:
        return "The confusion matrix is too wide to print: add --report."
    table = _table("True \\ first", *map(str, range(1, len(names) + 1)))
    table.padding = (0, 0)
    for number, (name, row) in enumerate(zip(names, evaluation.confusion(), strict=True), start=1):
        table.add_row(f"{number:2} {name}", *(f"{count or '.':>2}" for count in row))
    return table


def of_views(comparison: ViewComparison) -> Printed:
    """Each view's periodicity, and its correlation with the others."""
    views = comparison.views
    result = {
        "moment": comparison.moment,
        "views": views,
        "periodicity": dict(zip(views, comparison.periodicity.tolist(), strict=True)),
        "correlation": comparison.correlation.tolist(),
        "redundant": comparison.redundant,
    } | _origin([walk.history for walks in comparison.examples for walk in walks])
    table = _table("View", "Periodicity", *(f"With {view}" for view in views))
    for index, view in enumerate(views):
        values = comparison.periodicity[index], *comparison.correlation[index]
        table.add_row(view, *(f"{value:.2f}".replace("nan", "") for value in values))
    verdicts = [f"View {a} is redundant: it repeats {b}." for a, b in comparison.redundant.items()]
    return (
        result,
        f"{comparison.moment} over {len(comparison.examples)} walks, {result['moments']}:",
        table,
        *(verdicts or ["No view is redundant."]),
        *_some(result["notes"]),
    )


def of_invariance(variants: Sequence[Variant], moment: str, history: History) -> Printed:
    """How far each change to the silhouettes moves the history."""
    errors = {variant.name: variant.error for variant in variants[1:]}
    table = _table("Silhouettes", f"RMS change of {moment}")
    for name, error in errors.items():
        table.add_row(name, f"{error:.1%}")
    notes = caveats_of([history])
    return {"moment": moment, "errors": errors, "notes": notes}, table, *notes


def _cycle_keys(history: History, cycle: Cycle, height_m: float | None) -> dict[str, Any]:
    speed = cycle.speed_heights_s
    return {
        "name": history.name,
        "person": history.person,
        "step_period_frames": cycle.step_frames,
        "step_period_s": cycle.step_period_s,
        "cadence_per_min": cycle.cadence_per_min,
        "speed_heights_s": speed,
        "speed_m_s": speed * height_m if speed and height_m else None,
        "steps": cycle.steps,
        **{key: [history.frame_number(at) for at in getattr(cycle, key)] for key in _EVENTS},
        "notes": cycle.notes,
    }


def _origin(histories: Sequence[History], *notes: str) -> dict[str, Any]:
    origins = sorted({history.origin for history in histories})
    return {
        "moments": " and ".join(origins),
        "simulated": "simulated optical" in origins,
        "notes": [*caveats_of(histories), *notes],
    }


def _some(sentences: Sequence[str]) -> list[str]:
    more = len(sentences) - _NAMES_SHOWN
    return [*sentences[:_NAMES_SHOWN], *[f"And {more} more."] * (more > 0)]


def _table(*headings: str) -> Table:
    return Table(*map(harmless, headings), box=box.SIMPLE_HEAD)
