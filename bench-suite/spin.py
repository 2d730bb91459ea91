"""SPIN's plain search of a model, set up to be as fast as it can be on the same state space."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from measure import Run, run

# Without SPIN's own simplifications, both tools store the same states.
GENERATE = ["spin", "-o1", "-o2", "-o3", "-a"]
COMPILE = ["gcc", "-O3", "-w", "-DNOREDUCE", "-DSAFETY", "-DNOCLAIM", "-DVECTORSZ=4096", "-DMEMLIM=1000000"]
SEARCH = ["-A", "-E", "-n"]
PROBE_DEPTH = 50_000_000


@dataclass(frozen=True)
class Verifier:
    program: Path
    states: int
    depth: int

    @staticmethod
    def build(model: Path, states: int, folder: Path) -> "Verifier":
        """Compiles it, and searches once to learn how deep its stack has to be."""
        run([*GENERATE, model.resolve()], folder)
        run([*COMPILE, "-o", "pan", "pan.c"], folder)
        report = Verifier(folder / "pan", states, PROBE_DEPTH).search().output
        return Verifier(folder / "pan", states, int(figure(r"depth reached (\d+)", report)) + 100)

    def search(self) -> Run:
        table_bits = math.ceil(math.log2(self.states))
        done = run([self.program, *SEARCH, f"-m{self.depth}", f"-w{table_bits}"], self.program.parent)
        # pan prints eight digits.
        if not math.isclose(figure(r"(\S+) states, stored", done.output), self.states, rel_tol=1e-7):
            raise SystemExit(f"SPIN does not find {self.states} states:\n{done.output}")
        return done


def figure(pattern: str, report: str) -> float:
    found = re.search(pattern, report)
    if not found:
        raise SystemExit(f"pan's report has no `{pattern}`:\n{report}")
    return float(found[1])
