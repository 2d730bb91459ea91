#!/usr/bin/env python3
"""Minimisation of .aut files, file to file: on two threads and on two ranks, and against merc if it is given.

merc is run as `MERC KIND IN.aut OUT.aut`, and has to print the numbers of states and transitions of the quotient.
"""

import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import geometric_mean

from measure import Statemill, print_head, print_row, run

KINDS = ["strong", "branching"]


def ratios(statemill: Statemill, merc: Path | None, system: Path, kind: str, output: Path) -> list[float]:
    arguments = ["minimize", system, "-e", kind, "-o", output]
    threads, ranks = statemill.median(*arguments, threads=2), statemill.median(*arguments, ranks=2)
    transitions, quotient = threads.record["transitions"], threads.record["quotient"]
    figures = [threads.seconds, ranks.seconds, 1e9 * threads.seconds / transitions, threads.peaks[0] / transitions]
    speedups = []
    if merc:
        peer = run([merc, kind, system, output])
        if peer.output.split() != [str(quotient["states"]), str(quotient["transitions"])]:
            raise SystemExit(f"{system}: merc finds {peer.output.strip()}, and Statemill {quotient}")
        figures.append(peer.seconds)
        speedups = [peer.seconds / threads.seconds, peer.seconds / ranks.seconds]
    print_row(f"{system.stem}, {kind}", transitions, quotient["states"], *figures, *speedups)
    return speedups


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("systems", type=Path, nargs="+")
    parser.add_argument("--merc", type=Path)
    Statemill.add_options(parser)
    options = parser.parse_args()
    statemill = Statemill.from_options(options)
    titles = ["system", "transitions", "blocks", "2 threads, s", "2 ranks, s", "ns a transition", "bytes a transition"]
    print_head(*titles, *(["merc, s", "× merc, threads", "× merc, ranks"] if options.merc else []))
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "quotient.aut")
        rows = [ratios(statemill, options.merc, system, kind, output) for system in options.systems for kind in KINDS]
    if options.merc:
        print_row("geometric mean", *[""] * len(titles), *map(geometric_mean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
