#!/usr/bin/env python3
"""Strong and weak scaling over ranks and threads, beside the peers that are on PATH. See docs/scaling.md.

The exit status is 1 if any counts disagree or any run fails, and the other runs are still made.
"""

import math
import re
import shlex
import shutil
import signal
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from cases import FAMILIES, Case, cases_in
from measure import MPIRUN, Failure, Statemill, positive, program, run
from peers import Peer, Setting, Start, find_peers
from results import Results, Row, usage

COUNTS = ("states", "transitions", "blocks", "quotient_transitions")
FORMULA = "the model's formula"
Layout = tuple[int, int]


@dataclass
class Trial:
    """One job on one model of one size. Every run of it, by any tool, must give the same counts."""

    scaling: str
    job: str
    case: Case
    layouts: list[Layout]
    # Each count, and the run that first gave it.
    agreed: dict[str, tuple[Any, str]] = field(default_factory=dict)
    # Why the peers would not count what Statemill did, if they would not.
    unlike_peers: str | None = None
    # The tools and layouts that are not tried again.
    failed: set[tuple[str, Layout]] = field(default_factory=set)

    def __str__(self) -> str:
        return " ".join([self.case.name, *self.case.parameters, f"({self.scaling}, {self.job})"])


def say(text: object) -> None:
    print(text, file=sys.stderr, flush=True)


def describe(tool: str, layout: Layout) -> str:
    return f"{tool} on {layout[0]} × {layout[1]}"


def is_plain(record: dict[str, Any]) -> bool:
    """Whether Statemill searched the whole state space, unreduced."""
    return bool(record["complete"]) and set(record["reductions"]) <= {"quotient"}


def unlike_peers(record: dict[str, Any], case: Case) -> str | None:
    if not is_plain(record):
        return "Statemill's search was reduced or cut short"
    if len(record["model"]["defines"]) + len(record["model"].get("constants", [])) > len(case.parameters):
        return "it would not get the macros or constants in --with"
    faults = [error["message"] for error in record["errors"] if error["cause"] == "error"]
    return f"tools go on differently after a runtime error: {faults[0]}" if faults else None


def is_launched(options: Namespace) -> bool:
    """Then one rank pays for the launcher as the others do, and runs where they run."""
    return bool(max(options.ranks) > 1 or options.launcher != MPIRUN)


class Study:
    def __init__(self, options: Namespace, peers: list[Peer]) -> None:
        self.options, self.peers = options, peers
        self.statemill = replace(Statemill.from_options(options), launches_one_rank=is_launched(options))
        self.results = Results(options.output / "runs.csv")
        self.folders: dict[str, str] = {}
        self.problems: list[str] = []

    def complain(self, problem: str) -> None:
        self.problems.append(problem)
        say(problem)

    def run(self, trial: Trial) -> None:
        """Layouts and tools take turns, so that a noisy machine slows them alike."""
        if trial.case.known_states:
            trial.agreed["states"] = (trial.case.known_states, FORMULA)
        # Under the output, which all nodes see.
        with tempfile.TemporaryDirectory(dir=self.options.output.absolute()) as scratch:
            peers: list[tuple[Peer, Start]] = []
            for repeat in range(1, self.options.repeats + 1):
                for layout in trial.layouts:
                    self.attempt(trial, "statemill", layout, partial(self.run_statemill, trial, layout, repeat))
                if repeat == 1 and len(trial.failed) < len(trial.layouts):
                    peers = list(self.prepare_peers(trial, Path(scratch)))
                for (peer, start), layout in product(peers, trial.layouts):
                    if peer.runs_on(*layout):
                        measure = partial(self.run_peer, trial, peer, start, layout, repeat)
                        self.attempt(trial, peer.program, layout, measure)

    def attempt(self, trial: Trial, tool: str, layout: Layout, measure: Callable[[], None]) -> None:
        if (tool, layout) in trial.failed:
            return
        try:
            measure()
        except (Failure, OSError) as cause:
            trial.failed.add((tool, layout))
            self.complain(f"FAILED: {trial}: {describe(tool, layout)}: {cause}")

    def run_statemill(self, trial: Trial, layout: Layout, repeat: int) -> None:
        (ranks, threads), case = layout, trial.case
        arguments = [*case.arguments(trial.job, self.options.equivalence), *shlex.split(self.options.more)]
        job = self.statemill.once(*arguments, ranks=ranks, threads=threads)
        record, quotient = job.record, job.record["quotient"] or {}
        plain_name = re.sub(r"[^A-Za-z0-9]+", "-", case.name)[-60:].strip("-")
        folder = self.folders.setdefault(case.name, f"{len(self.folders) + 1}-{plain_name}")
        path = Path(trial.scaling, trial.job, folder, f"{ranks}x{threads}-{repeat}.json")
        (self.options.output / path.parent).mkdir(parents=True, exist_ok=True)
        (self.options.output / path).write_text(job.text, encoding="utf-8")
        trial.unlike_peers = unlike_peers(record, case)
        if not is_plain(record) and trial.agreed.get("states") == (case.known_states, FORMULA):
            del trial.agreed["states"]
        counts = [record["states"], record["transitions"], quotient.get("states"), quotient.get("transitions")]
        columns = {**dict(zip(COUNTS, counts, strict=True)), **usage(record)}
        columns |= {"seconds": job.seconds, "record": str(path), "complete": record["complete"]}
        verdicts = {"verdicts": [answer["verdict"] for answer in record["properties"]]}
        self.enter(trial, "statemill", layout, repeat, columns, verdicts)

    def prepare_peers(self, trial: Trial, scratch: Path) -> Iterator[tuple[Peer, Start]]:
        for peer in self.peers:
            if peer.job != trial.job or trial.case.path.suffix not in peer.endings:
                continue
            if not any(peer.runs_on(*layout) for layout in trial.layouts):
                continue
            folder = scratch / peer.program
            folder.mkdir()
            setting = Setting(trial.case, folder, trial.agreed["states"][0], self.options.equivalence, self.statemill)
            try:
                if trial.unlike_peers:
                    raise Failure(trial.unlike_peers)
                yield peer, peer.prepare(setting)
            except (Failure, OSError) as cause:
                say(f"{trial}: {peer.program} is left out: {cause}")

    def run_peer(self, trial: Trial, peer: Peer, start: Start, layout: Layout, repeat: int) -> None:
        launch = self.statemill.launch(*layout)
        done, counts = start(launch, layout[1])
        # Behind a launcher, the peak may be the launcher's own.
        columns = {"seconds": done.seconds, "peak_memory_bytes": None if launch else done.peak_bytes, **counts}
        self.enter(trial, peer.program, layout, repeat, columns, {}, peer.rounding)

    def enter(
        self,
        trial: Trial,
        tool: str,
        layout: Layout,
        repeat: int,
        columns: dict[str, Any],
        also_compared: dict[str, Any],
        rounding: float = 0.0,
    ) -> None:
        case, who = trial.case, describe(tool, layout)
        row = Row(trial.scaling, trial.job, case.name, " ".join(case.parameters), tool, *layout, repeat, **columns)
        say(f"{trial}: {who}: {row.seconds:.2f} s")
        for name, found in ({name: columns[name] for name in COUNTS if name in columns} | also_compared).items():
            expected, source = trial.agreed.setdefault(name, (found, who))
            if found != expected and not (rounding and math.isclose(found, expected, rel_tol=rounding)):
                row.agrees = False
                self.complain(f"DISAGREEMENT: {trial}: {name}: {found} from {who}, but {expected} from {source}")
        self.results.add(row)

    def write_pages(self) -> None:
        """One for each kind of scaling, as a page would take the sizes of the other kind into its curves."""
        output = self.options.output
        for scaling in dict.fromkeys(row.scaling for row in self.results.rows):
            records = [row.record for row in self.results.rows if row.scaling == scaling and row.record]
            try:
                run([self.statemill.binary, "report", *records, "-o", f"{scaling}.html"], output)
                say(f"plots: {output / scaling}.html")
            except (Failure, OSError) as cause:
                self.complain(f"FAILED: {scaling}.html: {cause}")


def trials(options: Namespace, files: list[Case]) -> Iterator[Trial]:
    layouts = list(dict.fromkeys(product(options.ranks, options.threads)))
    families = dict.fromkeys(options.own or ([] if files else FAMILIES))
    for job in dict.fromkeys(options.jobs):
        if "strong" in options.scaling:
            for case in [*(Case.of_family(name, options.states) for name in families), *files]:
                yield Trial("strong", job, case, layouts)
        if "weak" in options.scaling:
            for name, workers in product(families, sorted({ranks * threads for ranks, threads in layouts})):
                alike = [layout for layout in layouts if math.prod(layout) == workers]
                yield Trial("weak", job, Case.of_family(name, options.states_a_worker * workers), alike)


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", type=Path, nargs="*", help="files and folders; by default our own models")
    add("-o", "--output", type=Path, required=True, help="a new folder for the records, runs.csv and the plots")
    add("--ranks", type=positive, nargs="+", default=[1, 2])
    add("--threads", type=positive, nargs="+", default=[1], help="of each rank; all pairs with --ranks are run")
    add("--scaling", nargs="+", choices=["strong", "weak"], default=["strong", "weak"], help="weak needs own models")
    add("--jobs", nargs="+", choices=["explore", "whole"], default=["explore", "whole"])
    add("--own", nargs="+", choices=FAMILIES, help="which of our own models")
    add("--states", type=positive, default=5_000_000, help="of our own models, for strong scaling")
    add("--states-a-worker", type=positive, default=2_000_000, help="for weak scaling")
    add("-e", "--equivalence", choices=["strong", "branching"], default="branching", help="for .aut files and nets")
    add("-D", dest="macros", action="append", default=[], metavar="NAME[=VALUE]", help="for Promela files")
    add("--const", action="append", default=[], metavar="N=1,M=2", help="for the PRISM files that leave them open")
    add("--with", dest="more", default="", metavar="OPTIONS", help="for Statemill, as in --with='--memory 4G'")
    add("--no-peers", action="store_true")
    add("--storm-python", type=program, metavar="PYTHON", help="one that has stormpy 2, in place of `storm`")
    Statemill.add_options(parser)
    return parser


def users_cases(parser: ArgumentParser, options: Namespace) -> list[Case]:
    cases: dict[Path, Case] = {}
    constants = [constant for text in options.const for constant in text.split(",")]
    for place in options.models:
        found = {case.path: case for case in cases_in(place, options.macros, constants)}
        if not found:
            parser.error(f"{place}: there is no model there")
        cases |= found
    if unused := set(constants).difference(*(case.parameters for case in cases.values())):
        parser.error(f"--const {','.join(sorted(unused))}: no PRISM model leaves such a constant open")
    uses = Counter(case.name for case in cases.values())
    return [replace(case, name=ascii(str(path))[1:-1]) if uses[case.name] > 1 else case for path, case in cases.items()]


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    planned = list(trials(options, users_cases(parser, options)))
    if not planned:
        parser.error("nothing to run: weak scaling needs --own")
    if is_launched(options) and not shutil.which("".join(shlex.split(options.launcher)[:1])):
        parser.error(f"there is no launcher `{options.launcher}`: give --launcher, or --ranks 1")
    if options.output.exists() and (options.output.is_file() or any(options.output.iterdir())):
        parser.error(f"{options.output} is not empty, and its records would be taken for this study's")
    options.output.mkdir(parents=True, exist_ok=True)
    peers, missing = ([], []) if options.no_peers else find_peers(options.storm_python)
    if missing:
        say(f"not on PATH: {', '.join(peer.program for peer in missing)}")
    study = Study(options, peers)
    # From a scheduler at the time limit, or from a lost terminal unless under `nohup`.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    try:
        for trial in planned:
            study.run(trial)
    except KeyboardInterrupt:
        study.complain("INTERRUPTED: the study is not whole")
    study.results.print_summary()
    study.write_pages()
    if study.problems:
        raise SystemExit("\n".join(["", *(problem.splitlines()[0] for problem in study.problems)]))


if __name__ == "__main__":
    main()
