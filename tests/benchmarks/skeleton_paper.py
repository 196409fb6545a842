"""The experiments of Meng et al. on the GIST set: `windows` (the default) or `relevance`."""

import argparse
from pathlib import Path

from skeleton_data import examples, print_account

from gaitbench.analysis.skeleton.classifier.evaluation import compare_windows
from gaitbench.analysis.skeleton.classifier.relevance import rank_distances
from gaitbench.analysis.skeleton.classifier.training import SkeletonSettings
from gaitbench.bench.report import skeleton as pages, skeleton_text as text

NAMED_IN_THE_PAPER = (171, 178, 179, 184)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "experiment", nargs="?", choices=["windows", "relevance"], default="windows"
    )
    parser.add_argument("--report", type=Path)
    options = parser.parse_args()
    if options.experiment == "windows":
        evaluations = compare_windows(examples(), SkeletonSettings("paper", max_windows=1000))
        print_account(text.of_windows(evaluations))
        print_account(text.of_evaluation(evaluations[-1]))
        if options.report:
            pages.write_windows_report(evaluations, options.report)
        return
    relevance = rank_distances(examples())
    print_account(text.of_relevance(relevance, 10))
    for rank, distance in enumerate(relevance.ranking, start=1):
        if distance.number in NAMED_IN_THE_PAPER:
            print(f"No. {distance.number} {distance.name}: {distance.accuracy:.1%}, rank {rank}")
    if options.report:
        pages.write_relevance_report(relevance, options.report)


if __name__ == "__main__":
    main()
