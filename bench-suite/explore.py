#!/usr/bin/env python3
"""Exploration of Promela models: against SPIN on one core, then on a second thread and a second rank.

Times are from launch to exit, so Statemill's include compiling the model and starting MPI. SPIN's leave its compiler
out. The tools take turns, so that a noisy machine slows them alike.
"""

import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import geometric_mean, median

from measure import Statemill, print_head, print_row
from spin import Verifier

LAYOUTS = [(1, 1), (1, 2), (2, 1)]


def ratios(statemill: Statemill, model: Path) -> list[float]:
    first = statemill.once("explore", model)
    states = first.record["states"]
    spin_times: list[float] = []
    times: list[list[float]] = [[] for _ in LAYOUTS]
    with tempfile.TemporaryDirectory() as folder:
        verifier = Verifier.build(model, states, Path(folder))
        for _ in range(statemill.repeats):
            spin = verifier.search()
            spin_times.append(spin.seconds)
            for (ranks, threads), seconds in zip(LAYOUTS, times, strict=True):
                job = statemill.once("explore", model, ranks=ranks, threads=threads)
                if job.record["states"] != states:
                    raise SystemExit(f"{model}: the count depends on the number of workers")
                seconds.append(job.seconds)
    alone, two_threads, two_ranks = map(median, times)
    row = [median(spin_times) / alone, alone / two_threads, alone / two_ranks]
    row += [first.peaks[0] / states, spin.peak_bytes / states]
    print_row(model.stem, states, median(spin_times), alone, *row)
    return row


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    Statemill.add_options(parser)
    options = parser.parse_args()
    print_head(
        "model", "states", "SPIN, s", "Statemill, s", "× SPIN", "× 2 threads", "× 2 ranks", "bytes a state", "SPIN's"
    )
    rows = [ratios(Statemill.from_options(options), model) for model in options.models]
    print_row("geometric mean", "", "", "", *map(geometric_mean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
