"""Runs one command and measures it, and prints the measurements."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    output: str


def run(command: Sequence[object], folder: Path | None = None, statuses: Sequence[int] = (0,)) -> Run:
    """The time is from launch to exit. The peak is that of the largest single process."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        with subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log) as child:
            assert child.stdout
            output = child.stdout.read().decode(errors="replace")
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - started
        if child.returncode not in statuses:
            log.seek(0)
            said = output[-1000:] + log.read().decode(errors="replace")[-1000:]
            raise SystemExit(f"{shlex.join(words)} ended with status {child.returncode}:\n{said}")
    return Run(seconds, usage.ru_maxrss * 1024, output)


@dataclass(frozen=True)
class Job:
    seconds: float
    record: dict[str, Any]

    @property
    def peaks(self) -> list[int]:
        return [rank["peak_memory_bytes"] for rank in self.record["ranks"]]


@dataclass(frozen=True)
class Statemill:
    binary: Path
    launcher: str
    repeats: int

    @staticmethod
    def add_options(parser: ArgumentParser) -> None:
        parser.add_argument("--statemill", type=Path, default=ROOT / "target/release/statemill", help="built with MPI")
        parser.add_argument("--launcher", default="mpirun -n", help="what goes before the number of ranks")
        parser.add_argument("--repeats", type=int, default=3, help="of each run; the median time counts")

    @staticmethod
    def from_options(options: Namespace) -> "Statemill":
        return Statemill(options.statemill, options.launcher, options.repeats)

    def once(self, *arguments: object, ranks: int = 1, threads: int = 1) -> Job:
        launch = [*shlex.split(self.launcher), ranks] if ranks > 1 else []
        done = run([*launch, self.binary, *arguments, "--threads", threads, "--json", "--quiet"], statuses=(0, 1))
        return Job(done.seconds, json.loads(done.output))

    def median(self, *arguments: object, ranks: int = 1, threads: int = 1) -> Job:
        jobs = [self.once(*arguments, ranks=ranks, threads=threads) for _ in range(self.repeats)]
        return sorted(jobs, key=lambda job: job.seconds)[len(jobs) // 2]


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    texts = [
        f"{cell:.2f}" if isinstance(cell, float) else f"{cell:,}" if isinstance(cell, int) else cell for cell in cells
    ]
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def print_head(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))
