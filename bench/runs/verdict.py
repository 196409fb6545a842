"""The verdict on a run: whether its values and their error bars can be trusted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gaitbench.analysis.errors import Remedy, with_remedies
from gaitbench.analysis.moments.agreement import Agreement, OrderAgreement
from gaitbench.analysis.moments.digital import ORDER_NAMES
from gaitbench.analysis.moments.table import UNTRUSTED
from gaitbench.bench.methods.table import method_named, method_names
from gaitbench.bench.runs.records import Header
from gaitbench.drivers.errors import BenchError

LEAST_COVERAGE = 0.7
"""Of an order's values, within 2 sd. True error bars give 95%; a steady error of 1.5 sd, 70%."""
MOST_SDS = 3
"""The root mean square of an order's errors in standard deviations. True error bars give 1."""
FAR_OFF = 3
"""This many times either limit on the errors makes a run bad, not only doubtful."""
MOST_UNTRUSTED = 0.1
"""The share of the bodies that may be broken, crowded or of another size."""
MOST_SKIPPED = 0.5

VerdictLevel = Literal["good", "doubtful", "bad"]

_TEST_THE_BENCH = Remedy("test the bench", command="check")
_LESSEN_NOISE = Remedy("lessen the noise", "repeats", command="capture")
_MEASURE_THE_REST = Remedy("measure the rest", "resume", True, command="capture")
_CLOSE = Remedy("close it as it is", "resume", True, command="capture")
_GO_FASTER = Remedy("measure faster", "rate", command="capture")


class BadRun(BenchError):
    """A run's values cannot be trusted."""


@dataclass(frozen=True)
class RunVerdict:
    """Whether a run can be trusted, why, and what would help."""

    level: VerdictLevel
    text: str
    remedies: tuple[Remedy, ...] = ()

    def refusal(self, name: object) -> BadRun | None:
        """The error for a job that ends in, or is given, the run of this name, if it is bad."""
        if self.level != "bad":
            return None
        return with_remedies(BadRun(f"{name} is a bad run. {self.text}"), *self.remedies)


def judge_run(header: Header, statuses: dict[str, int], agreed: Agreement) -> RunVerdict:
    """An unfinished run is bad, however good its frames so far."""
    done = sum(statuses.values()) - statuses.get("unverified", 0)
    if done == header.frames:
        return judge_frames(header, statuses, agreed)
    text = f"Incomplete: {header.of_all(done)} are verified."
    return RunVerdict("bad", text, (_CLOSE if header.live else _MEASURE_THE_REST,))


def judge_frames(header: Header, statuses: dict[str, int], agreed: Agreement) -> RunVerdict:
    """Judge the frames that are verified. The gravest finding decides, and is told first."""
    findings = [*_of_values(header, statuses, agreed), *_of_losses(statuses)]
    if not findings:
        return RunVerdict("good", "Complete. The optical moments agree with the digital ones.")
    findings.sort(key=lambda finding: finding.level != "bad")
    remedies = dict.fromkeys(remedy for finding in findings for remedy in finding.remedies)
    text = " ".join(finding.text for finding in findings)
    return RunVerdict(findings[0].level, text, tuple(remedies))


def _of_values(header: Header, statuses: dict[str, int], agreed: Agreement) -> Iterator[RunVerdict]:
    if statuses.get("swamped", 0) > agreed.frames:
        yield RunVerdict(
            "bad",
            "The LCD's leak swamps the published recipe: its values are no better than the "
            "bounding box alone. Set measurement.stripes to true.",
        )
    elif agreed.frames == 0:
        yield RunVerdict("bad", "No frame has a body that could be measured.")
    # A colleague may lack the package that provides the run's method.
    method = header.method if header.method in method_names() else "reference"
    usual_errors, allowance = method_named(method).usual_errors, 1 + (header.region == "lower")
    for order, result in agreed.orders.items():
        name, usual = ORDER_NAMES[order], allowance * usual_errors[order]
        if result.error > usual and not header.placement:  # Stills have no usual error.
            yield RunVerdict(
                "bad" if result.error > FAR_OFF * usual else "doubtful",
                f"{name} differs from the digital values by {result.error:.1%}, where up to "
                f"{usual:.0%} is usual.",
                (_TEST_THE_BENCH, _LESSEN_NOISE),
            )
        if _has_false_error_bars(result):
            yield RunVerdict(
                "bad" if result.error_in_sd > FAR_OFF * MOST_SDS else "doubtful",
                f"{name} is {result.error_in_sd:.1f} sd off, with {result.within_two_sd:.0%} of "
                "its values within 2 sd: the error bars are too small.",
                (_TEST_THE_BENCH,),
            )


def _has_false_error_bars(result: OrderAgreement) -> bool:
    if math.isnan(result.within_two_sd):
        return False
    # In a run of up to three frames, one value outside is chance and yet a third of all.
    outside = round((1 - result.within_two_sd) * result.values)
    return (result.within_two_sd < LEAST_COVERAGE and outside > 1) or result.error_in_sd > MOST_SDS


def _of_losses(statuses: dict[str, int]) -> Iterator[RunVerdict]:
    def counted(*names: str) -> dict[str, int]:
        return {name: statuses[name] for name in names if name in statuses}

    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count} {name}" for name, count in counts.items())

    if lost := counted("saturated", "swamped", "faint", "unreadable"):
        yield RunVerdict("doubtful", f"Frames without values: {listed(lost)}.")
    skipped, wanted = statuses.get("skipped", 0), sum(statuses.values()) - statuses.get("empty", 0)
    if skipped > MOST_SKIPPED * wanted:
        text = f"The bench could not keep up with {skipped} of {wanted} frames."
        yield RunVerdict("doubtful", text, (_GO_FASTER,))
    untrusted, bodies = counted(*UNTRUSTED), counted("ok", "at-edge", *UNTRUSTED)
    if sum(untrusted.values()) > MOST_UNTRUSTED * sum(bodies.values()):
        yield RunVerdict("doubtful", f"Masks that are not one whole body: {listed(untrusted)}.")
