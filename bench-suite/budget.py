#!/usr/bin/env python3
"""Minimisation of one file under falling memory budgets: time and peak memory against k, as a table and a plot.

The plot needs matplotlib.
"""

import hashlib
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from matplotlib.figure import Figure
from measure import Job, Statemill, print_head, print_row


def least_k(job: Job) -> int:
    """A job that never ran short took all blocks at a time."""
    quotient = job.record["quotient"]
    return int(quotient["least_k"] or quotient["states"])


def plot(jobs: dict[str, Job], path: Path) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained")
    ks = [least_k(job) for job in jobs.values()]
    seconds, peaks = [job.seconds for job in jobs.values()], [max(job.peaks) / 2**20 for job in jobs.values()]
    for axes, values, title in zip(figure.subplots(1, 2), [seconds, peaks], ["seconds", "MiB a rank"], strict=True):
        axes.plot(ks, values, "o")
        axes.set(xscale="log", xlabel="least k", ylabel=title, ylim=(0, 1.15 * max(values)))
        for budget, k, value in zip(jobs, ks, values, strict=True):
            axes.annotate(budget, (k, value), xytext=(0, 5), textcoords="offset points", ha="center", fontsize=8)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("system", type=Path)
    parser.add_argument("--budgets", nargs="+", default=["8G", "384M", "96M", "48M"], help="the first is the baseline")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--plot", type=Path, default=Path("k-blocks.svg"))
    Statemill.add_options(parser)
    options = parser.parse_args()
    statemill = Statemill.from_options(options)
    print_head("--memory", "least k", "seconds", "× the first", "each rank's peak, MiB")
    jobs: dict[str, Job] = {}
    digests = set()
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "quotient.aut")
        for budget in options.budgets:
            job = statemill.median("minimize", options.system, "-o", output, "--memory", budget, ranks=options.ranks)
            jobs[budget] = job
            with output.open("rb") as file:
                digests.add(hashlib.file_digest(file, "sha256").digest())
            if len(digests) > 1:
                raise SystemExit(f"--memory {budget} changes the quotient")
            peaks = ", ".join(str(peak >> 20) for peak in job.peaks)
            print_row(budget, least_k(job), job.seconds, job.seconds / jobs[options.budgets[0]].seconds, peaks)
    plot(jobs, options.plot)


if __name__ == "__main__":
    main()
