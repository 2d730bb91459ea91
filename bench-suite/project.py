#!/usr/bin/env python3
"""Fits a cost model to the records of a strong scaling study, checks it, and projects it to more ranks.

It uses runs of one thread a rank, which may have been oversubscribed. See docs/scaling.md.
"""

import json
import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cost import LEAST_RANKS, Phase, Traffic, imbalance, strides, total
from measure import middle, print_head, print_row
from results import usage

Record = dict[str, Any]
# For each number of ranks, its run of median time.
Series = dict[int, Record]
HELD_OUT = 2
LEAST_FITTED = 3
TOLERANCE = 0.25


def read_series(places: list[Path]) -> dict[str, Series]:
    runs: dict[tuple[str, str], dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for path in (path for place in places for path in (sorted(place.rglob("*.json")) if place.is_dir() else [place])):
        try:
            record = json.loads(path.read_bytes())
            command, ranks = record["command"], record["ranks"]
            is_whole = record["complete"] and not record["stopped"] and not record["resumed_states"]
            if is_whole and all(rank["threads"] == 1 and rank["traffic"] for rank in ranks):
                runs[" ".join(command), record["model"]["hash"]][len(ranks)].append(record)
        except OSError as cause:
            raise ValueError(f"{path}: {cause.strerror}") from cause
        except (ValueError, TypeError, KeyError) as cause:
            raise ValueError(f"{path}: not a run record with `traffic` ({cause!r})") from cause
    return {
        name: {ranks: middle(found[ranks], lambda record: record["seconds"]["total"]) for ranks in sorted(found)}
        for (name, _), found in runs.items()
    }


def measured(record: Record, phases: list[str]) -> Traffic:
    ranks = record["ranks"]
    sent = [rank["traffic"][phase] for rank in ranks for phase in phases]
    return Traffic(
        len(ranks),
        supersteps=sum(ranks[0]["traffic"][phase]["supersteps"] for phase in phases),
        messages=sum(it["messages"] for it in sent),
        sent_bytes=sum(it["sent_bytes"] for it in sent),
        # Older records lack it.
        broadcast_bytes=sum(it.get("broadcast_bytes", 0) for it in sent),
    )


@dataclass(frozen=True)
class Model:
    phases: dict[str, Phase]
    states: int
    compiling: float
    # The seconds of all ranks together, but for compiling and waiting.
    work: float

    @staticmethod
    def fit(fitted: list[Record], timed: Record) -> "Model":
        names = list(timed["ranks"][0]["traffic"])
        phases = {name: Phase.fit([measured(record, [name]) for record in fitted]) for name in names}
        spent = [rank["seconds"][name] for rank in timed["ranks"] for name in names if name != "compile"]
        work = sum(part["computing"] + part["disk"] for part in spent)
        return Model(phases, timed["states"], timed["seconds"]["compile"], work)

    def traffic(self, ranks: int, growth: float = 1) -> Traffic:
        return total([phase.grown(growth) for phase in self.phases.values()], ranks)

    def seconds(self, ranks: int, network: Namespace, growth: float = 1) -> list[float]:
        """Computing, latency and sending, none of which is taken to hide another."""
        traffic = self.traffic(ranks, growth)
        slowest = imbalance(growth * self.states / self.phases["explore"].busy_steps, ranks)
        return [
            self.compiling + growth * self.work / ranks * slowest,
            traffic.supersteps * len(strides(ranks)) * network.latency / 1e6,
            (traffic.messages * network.overhead / 1e6 + traffic.sent_bytes / network.bandwidth / 1e9) / ranks,
        ]


def print_measured(series: Series) -> None:
    print("Measured:\n")
    titles = ["supersteps", "bytes a transition", "messages a 1,000 transitions", "messages a rank and superstep"]
    print_head("ranks", *titles, "imbalance", "buffers a rank, KiB")
    for ranks, record in series.items():
        used, transitions = usage(record), max(1, record["transitions"])
        figures = [used["sent_bytes"] / transitions, 1000 * used["messages"] / transitions]
        figures += [used["messages"] / ranks / max(1, used["supersteps"]), used["imbalance"] or ""]
        print_row(ranks, used["supersteps"], *figures, used["peak_buffer_bytes"] >> 10)


def print_check(model: Model, held_out: Series, options: Namespace) -> float:
    """Gives the largest relative error."""
    print("\nThe model's error on runs that it was not fitted to:\n")
    print_head("ranks", "supersteps", "messages", "bytes", "imbalance", "seconds")
    worst = 0.0
    for ranks, record in held_out.items():
        real, guess = measured(record, list(model.phases)), model.traffic(ranks)
        errors = [getattr(guess, name) / getattr(real, name) - 1 for name in ("supersteps", "messages", "sent_bytes")]
        errors.append(imbalance(model.states, ranks) / (usage(record)["imbalance"] or 1) - 1)
        if ranks <= options.cores:
            took = sum(record["seconds"][phase] for phase in model.phases)
            errors.append(sum(model.seconds(ranks, options)) / took - 1)
        print_row(ranks, *[f"{error:+.1%}" for error in errors], *([] if ranks <= options.cores else ["not checked"]))
        worst = max(worst, *map(abs, errors))
    return worst


def print_projection(model: Model, transitions: int, options: Namespace) -> None:
    network = f"{options.latency:g} µs of latency, {options.overhead:g} µs a message, {options.bandwidth:g} GB/s a rank"
    states = round(model.states * options.grow)
    print(f"\nPROJECTION, not a measurement, from a fit to all runs, for {states:,} states, {network}:\n")
    titles = ["bytes a transition", "messages a rank", "computing, s", "latency, s", "sending, s", "seconds"]
    print_head("ranks", *(f"projected {title}" for title in titles))
    for ranks in options.to:
        traffic, seconds = model.traffic(ranks, options.grow), model.seconds(ranks, options, options.grow)
        sent = [traffic.sent_bytes / options.grow / max(1, transitions), round(traffic.messages / ranks)]
        print_row(ranks, *sent, *(f"{part:.3f}" for part in [*seconds, sum(seconds)]))


def project(series: Series, options: Namespace) -> bool:
    """Whether there were enough runs."""
    print_measured(series)
    relayed = [ranks for ranks in series if ranks >= LEAST_RANKS]
    fitted, held_out = relayed[:-HELD_OUT], relayed[-HELD_OUT:]
    timed = [ranks for ranks in series if ranks <= options.cores and ranks not in held_out]
    if len(fitted) < LEAST_FITTED or not timed:
        print(f"\nNo projection: it needs {LEAST_FITTED + HELD_OUT} numbers of ranks from {LEAST_RANKS} up, ", end="")
        print(f"and a smaller run on at most {options.cores}.")
        return False
    model = Model.fit([series[ranks] for ranks in fitted], series[timed[-1]])
    print(f"\nTraffic is fitted to {', '.join(map(str, fitted))} ranks, and computing is taken from {timed[-1]}.")
    worst = print_check(model, {ranks: series[ranks] for ranks in held_out}, options)
    model = Model.fit([series[ranks] for ranks in relayed], series[timed[-1]])
    print_projection(model, series[timed[-1]]["transitions"], options)
    if not all(measured(series[ranks], list(model.phases)).broadcast_bytes for ranks in relayed):
        print("\nThis projection has too few bytes: older records do not count gathers. Run the study again.")
    if worst > TOLERANCE:
        print(f"\nDo not rely on this projection: the model is off by {worst:.0%} where it can be checked.")
    return True


def above_zero(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"`{text}` is not a number above 0")
    return float(text)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("records", type=Path, nargs="+", help="files and folders")
    add("--latency", type=above_zero, required=True, help="from rank to rank, in microseconds")
    add("--bandwidth", type=above_zero, required=True, help="each rank's share, in GB/s")
    add("--overhead", type=above_zero, default=1.0, help="a rank's microseconds to send a message and to receive one")
    add("--cores", type=int, default=os.cpu_count(), help="times of runs on more ranks than this are not used")
    add("--to", type=int, nargs="+", default=[64, 128, 256, 512, 1024], metavar="RANKS")
    add("--grow", type=above_zero, default=1.0, help="for a model so many times larger, in as many supersteps")
    options = parser.parse_args()
    if not all(LEAST_RANKS <= ranks <= 1 << 16 for ranks in options.to):
        parser.error(f"--to takes from {LEAST_RANKS} to 65,536 ranks")
    try:
        studies = read_series(options.records)
    except ValueError as cause:
        parser.error(str(cause))
    projected = []
    for name, series in studies.items():
        print(f"\n## {name!r}\n")
        projected.append(project(series, options))
    if not any(projected):
        parser.error("too few whole runs of one thread a rank to project from")


if __name__ == "__main__":
    main()
