#!/usr/bin/env python3
"""Exploration of Promela models: against SPIN on one core, then on a second thread and a second rank.

Times are from launch to exit, so Statemill's include compiling the model and starting MPI. SPIN's leave its compiler
out. SPIN runs once. The layouts take turns, so that a noisy machine slows them alike.
"""

import tempfile
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median

from measure import Job, Statemill, print_head, print_row
from spin import Verifier

LAYOUTS = [(1, 1), (1, 2), (2, 1)]


def ratios(statemill: Statemill, model: Path, verifier: Verifier) -> list[float]:
    spin = verifier.search()
    jobs: list[list[Job]] = [[] for _ in LAYOUTS]
    for _ in range(statemill.repeats):
        for (ranks, threads), runs in zip(LAYOUTS, jobs, strict=True):
            runs.append(statemill.once("explore", model, ranks=ranks, threads=threads))
            if not verifier.agrees(runs[-1].record["states"]):
                raise SystemExit(f"{model}: SPIN finds {verifier.states:.0f} states, and Statemill does not")
    first, times = jobs[0][0], [[job.seconds for job in runs] for runs in jobs]
    states = first.record["states"]
    alone, two_threads, two_ranks = map(median, times)
    row = [spin.seconds / alone, alone / two_threads, alone / two_ranks]
    row += [first.peaks[0] / states, spin.peak_bytes / states]
    print_row(model.stem, states, spin.seconds, alone, *row)
    return row


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    Statemill.add_options(parser)
    options = parser.parse_args()
    print_head(
        "model", "states", "SPIN, s", "Statemill, s", "× SPIN", "× 2 threads", "× 2 ranks", "bytes a state", "SPIN's"
    )
    statemill = Statemill.from_options(options)
    with tempfile.TemporaryDirectory() as folder:
        folders = [Path(folder, str(number)) for number in range(len(options.models))]
        with ThreadPoolExecutor(2) as pool:
            verifiers = list(pool.map(Verifier.build, options.models, folders))
        rows = [ratios(statemill, *pair) for pair in zip(options.models, verifiers, strict=True)]
    print_row("geometric mean", "", "", "", *map(geometric_mean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
