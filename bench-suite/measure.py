"""Runs one command and measures it, and prints the measurements."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
MODELS = ROOT / "bench-suite/models"
BUILT = ROOT / "target/release/statemill"
MPIRUN = "mpirun -n"
# After a rank's status 1, as for a violated property, Open MPI would sleep for seconds that count as the run's.
ENVIRONMENT = {f"{prefix}_MCA_odls_base_sigkill_timeout": "0" for prefix in ("OMPI", "PRTE")}
GRACE_SECONDS = 3

Item = TypeVar("Item")


class Failure(SystemExit):
    """A command could not start, or did not give what was expected. The first line says why."""


@dataclass(frozen=True)
class Run:
    words: list[str]
    status: int
    seconds: float
    peak_bytes: int
    output: str
    log: str

    def failure(self, cause: str = "") -> Failure:
        """The cause is by default the first line that speaks of an error, or else the first with any words."""
        lines = [line.strip() for line in (self.log or self.output).splitlines() if any(map(str.isalpha, line))]
        cause = cause or next((line for line in lines if "error" in line.lower()), "".join(lines[:1]))[:300]
        details = [shlex.join(self.words), self.output[-1000:].rstrip(), self.log[-1000:].rstrip()]
        return Failure("\n".join([f"status {self.status}: {cause or 'no output'}", *filter(None, details)]))


def end(child: subprocess.Popen[bytes]) -> None:
    """It has most likely had this script's signal too, and at a second one `mpirun` leaves its files behind."""
    for insist in (child.terminate, child.kill):
        try:
            child.communicate(timeout=GRACE_SECONDS)
            return
        except subprocess.TimeoutExpired:
            insist()


def run(command: Sequence[object], folder: Path | None = None, statuses: Sequence[int] = (0,)) -> Run:
    """The time is from launch to exit. The peak is that of the largest single process."""
    words, environment = [str(word) for word in command], ENVIRONMENT | dict(os.environ)
    if not shutil.which(words[0]):
        raise Failure(f"{words[0]}: no such program")
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        with subprocess.Popen(
            words, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
        ) as child:
            assert child.stdout
            try:
                output = child.stdout.read().decode(errors="replace")
            except KeyboardInterrupt:
                end(child)
                raise
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - started
        log.seek(0)
        logged = log.read().decode(errors="replace")
    done = Run(words, child.returncode, seconds, usage.ru_maxrss * 1024, output, logged)
    if done.status not in statuses:
        raise done.failure()
    return done


def figure(pattern: str, report: str) -> float:
    found = re.search(pattern, report)
    if not found:
        raise Failure(f"its output has no `{pattern}`\n{report[-1000:]}")
    return float(found[1])


def middle(items: Sequence[Item], seconds: Callable[[Item], float]) -> Item:
    """The one of median time."""
    return sorted(items, key=seconds)[len(items) // 2]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def program(text: str) -> Path:
    found = shutil.which(Path(text).absolute()) or shutil.which(text)
    if not found:
        raise ArgumentTypeError(f"there is no program `{text}`")
    return Path(found).absolute()


def launch_words(launcher: str, ranks: int, threads: int) -> list[str]:
    """What goes before a program, so that it starts as so many ranks, each free to use so many cores."""
    template = shlex.split(launcher) + ([] if "{ranks}" in launcher else ["{ranks}"])
    words = [word.replace("{ranks}", str(ranks)).replace("{threads}", str(threads)) for word in template]
    if threads == 1 or "{threads}" in launcher or "-bind" in launcher or "-map-by" in launcher:
        return words
    # Open MPI (4, then 5) binds each of one or two ranks to one core, and Slurm gives a task one.
    unbound = ["OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none"]
    return ["env", *unbound, f"SRUN_CPUS_PER_TASK={threads}", *words]


@dataclass(frozen=True)
class Job:
    seconds: float
    text: str

    @cached_property
    def record(self) -> dict[str, Any]:
        return dict(json.loads(self.text))

    @property
    def peaks(self) -> list[int]:
        return [rank["peak_memory_bytes"] for rank in self.record["ranks"]]


@dataclass(frozen=True)
class Statemill:
    binary: Path
    launcher: str
    repeats: int
    launches_one_rank: bool = False

    @staticmethod
    def add_options(parser: ArgumentParser) -> None:
        default = str(BUILT) if BUILT.exists() else "statemill"
        parser.add_argument(
            "--statemill", type=program, default=default, help="by default this tree's release build, or else on PATH"
        )
        parser.add_argument(
            "--launcher", default=MPIRUN, help="what goes before the number of ranks, or has {ranks} and {threads}"
        )
        parser.add_argument("--repeats", type=positive, default=3, help="of each run; the median time counts")

    @staticmethod
    def from_options(options: Namespace) -> "Statemill":
        return Statemill(options.statemill, options.launcher, options.repeats)

    def launch(self, ranks: int, threads: int) -> list[str]:
        return launch_words(self.launcher, ranks, threads) if ranks > 1 or self.launches_one_rank else []

    def once(self, *arguments: object, ranks: int = 1, threads: int = 1) -> Job:
        launch = self.launch(ranks, threads)
        done = run([*launch, self.binary, *arguments, "--threads", threads, "--json", "--quiet"], statuses=(0, 1, 3))
        # A launcher may print lines of its own, and has status 1 too when it fails.
        records = re.findall(r'^\{"format":.*\}$', done.output, re.MULTILINE)
        if not records:
            raise done.failure()
        job = Job(done.seconds, records[0] + "\n")
        if done.status == 3:
            raise done.failure((job.record["stopped"] or {}).get("message", "a runtime error, or an unknown verdict"))
        if (started := len(job.record["ranks"])) != ranks:
            raise done.failure(f"the launcher was asked for {ranks} ranks, and the record has {started}")
        return job

    def median(self, *arguments: object, ranks: int = 1, threads: int = 1) -> Job:
        jobs = [self.once(*arguments, ranks=ranks, threads=threads) for _ in range(self.repeats)]
        return middle(jobs, lambda job: job.seconds)


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    texts = [
        f"{cell:.2f}" if isinstance(cell, float) else f"{cell:,}" if isinstance(cell, int) else cell for cell in cells
    ]
    print("|", " | ".join(str(text).replace("|", "\\|") for text in texts), "|", flush=True)


def print_head(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))
