#!/usr/bin/env python3
"""Exploration of Promela models: against SPIN on one core, then on a second thread and a second rank.

Times are from launch to exit, so Statemill's include compiling the model and starting MPI. SPIN's leave its compiler
out. SPIN runs once. Two separate jobs side by side show about how much a second core can give.

The layouts take turns, so that a noisy machine slows them alike, and in a new order each time: in a virtual machine,
memory that the run before has just freed is much quicker to touch. The models take turns too, or a noisy half minute
would spoil all the runs of a small one. The plot needs matplotlib.
"""

import tempfile
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import geometric_mean, median

from measure import Job, Statemill, print_head, print_row
from spin import Verifier

LAYOUTS = [(1, 1), (1, 2), (2, 1)]


def side_by_side(statemill: Statemill, model: Path) -> float:
    """The time that one of two jobs would take at their joint speed."""
    with ThreadPoolExecutor(2) as pool:
        return 1 / sum(pool.map(lambda _: 1 / statemill.once("explore", model).seconds, range(2)))


class Series:
    """The runs of one model."""

    def __init__(self, model: Path, verifier: Verifier) -> None:
        self.model, self.verifier, self.spin = model, verifier, verifier.search()
        self.jobs: list[list[Job]] = [[] for _ in LAYOUTS]
        self.pairs: list[float] = []
        self.shuffler = Random(model.name)

    def run_each_layout(self, statemill: Statemill) -> None:
        for turn in self.shuffler.sample(range(len(LAYOUTS) + 1), k=len(LAYOUTS) + 1):
            if turn == len(LAYOUTS):
                self.pairs.append(side_by_side(statemill, self.model))
                continue
            ranks, threads = LAYOUTS[turn]
            job = statemill.once("explore", self.model, ranks=ranks, threads=threads)
            if not self.verifier.agrees(job.record["states"]):
                raise SystemExit(f"{self.model}: SPIN finds {self.verifier.states:.0f} states, and Statemill does not")
            self.jobs[turn].append(job)

    def report(self) -> list[float]:
        """Prints its row, and gives the ratios."""
        first, spin = self.jobs[0][0], self.spin
        states = first.record["states"]
        alone, two_threads, two_ranks = (median(job.seconds for job in runs) for runs in self.jobs)
        row = [spin.seconds / alone, alone / two_threads, alone / two_ranks, alone / median(self.pairs)]
        row += [first.peaks[0] / states, spin.peak_bytes / states]
        print_row(self.model.stem, states, spin.seconds, alone, *row)
        return row


def plot(rows: dict[str, list[float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.5), layout="constrained")
    axes = figure.subplots()
    for column, (label, mark) in enumerate([("2 threads", "o"), ("2 ranks", "s"), ("2 separate jobs", "x")], 1):
        axes.plot([row[column] for row in rows.values()], list(rows), mark, label=label)
    axes.axvline(2, color="grey", linestyle="--", label="ideal")
    axes.set(xlabel="speed-up over one thread", xlim=(min(1, axes.get_xlim()[0]), None))
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.9")
    figure.legend(loc="outside right upper")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--plot", type=Path, help="a picture of the speed-ups")
    Statemill.add_options(parser)
    options = parser.parse_args()
    gains = ["× SPIN", "× 2 threads", "× 2 ranks", "× 2 jobs"]
    print_head("model", "states", "SPIN, s", "Statemill, s", *gains, "bytes a state", "SPIN's")
    statemill = Statemill.from_options(options)
    with tempfile.TemporaryDirectory() as folder:
        folders = [Path(folder, str(number)) for number in range(len(options.models))]
        with ThreadPoolExecutor(2) as pool:
            verifiers = list(pool.map(Verifier.build, options.models, folders))
        all_series = list(map(Series, options.models, verifiers))
    for _ in range(statemill.repeats):
        for series in all_series:
            series.run_each_layout(statemill)
    rows = [series.report() for series in all_series]
    means = list(map(geometric_mean, zip(*rows, strict=True)))
    print_row("geometric mean", "", "", "", *means)
    if options.plot:
        names = [model.stem for model in options.models]
        plot(dict(zip(names, rows, strict=True)) | {"geometric mean": means}, options.plot)


if __name__ == "__main__":
    main()
