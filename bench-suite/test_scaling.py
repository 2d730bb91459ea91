"""Runs the scaling suite on tiny models. It needs mpirun, SPIN and a Statemill built with MPI, which
is $STATEMILL or else target/debug/statemill.

The other peers are stand-ins, which take the arguments and print the lines that the peers' sources have.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from cases import FAMILIES, Case
from cost import WORD, Phase, relay_messages, total
from measure import MODELS, ROOT, Statemill, launch_words
from project import measured, read_series

STATEMILL = Path(os.environ.get("STATEMILL", ROOT / "target/debug/statemill")).absolute()
COUNTER = "byte x;\nactive proctype p() { do :: d_step { x = (x + 1) % N } od }\n"
STAND_INS = {
    "spins": '[ "$*" = "-o3 model.pml" ] && touch model.pml.spins',
    "prom2lts-mc": '[ -f "$3" ] && echo "prom2lts-mc( 0/ 1): Explored 7 states 7 transitions, fanout: 1.000" >&2',
    "prom2lts-dist": '[ "$1" = --mpi ] && echo "prom2lts-dist: state space has 7 levels 8 states 7 transitions" >&2',
    "merc-lts": '[ "$1 $2 $5" = "reduce branching-bisim aut" ] && echo "des (0, 1, 2)" > "$7"',
    "ltsconvert": '[ "$1" = --equivalence=branching-bisim ] && echo "des (0,1,2)" > "$4"',
    "storm": '[ "$1" = --prism ] && printf "States: \\t4\\nTransitions: \\t6\\n"',
}


class Scaling(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def install(self, name: str, script: str) -> None:
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def study(
        self, *arguments: str, output: str = "out"
    ) -> tuple[subprocess.CompletedProcess[str], list[dict[str, str]]]:
        script = ROOT / "bench-suite/scaling.py"
        command = [sys.executable, str(script), "--statemill", str(STATEMILL), "-o", output, "--repeats", "1"]
        path = {"PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}"}
        done = subprocess.run(
            [*command, *arguments], check=False, cwd=self.folder, env=os.environ | path, capture_output=True, text=True
        )
        if done.returncode == 2:
            return done, []
        with (self.folder / output / "runs.csv").open(newline="") as file:
            return done, list(csv.DictReader(file))

    def test_peers_are_held_to_the_counts_and_names_stay_text(self) -> None:
        for name, script in STAND_INS.items():
            self.install(name, script)
        odd_name = "=1+1, $HOME's.pml"
        self.write(f"models/{odd_name}", COUNTER)
        self.write("models/broken.pml", "active {")
        self.write("models/step.aut", 'des (0, 2, 3)\n(0, i, 1)\n(1, "a", 2)\n')
        self.write("models/retries.pm", (ROOT / "examples/retries.pm").read_text())
        done, rows = self.study("models", "-D", "N=7", "--ranks", "1")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"DISAGREEMENT: .* states: 8 from prom2lts-dist on 1 × 1, but 7 from statemill")
        self.assertRegex(done.stderr.splitlines()[-1], "FAILED: broken.pml .* status 2: error: .*broken.pml:1")
        peers = {row["tool"]: (row["model"], row["agrees"]) for row in rows if row["tool"] != "statemill"}
        expected = {tool: (f"'{odd_name}", "True") for tool in ("spin", "prom2lts-mc")}
        expected |= {tool: ("step.aut", "True") for tool in ("merc-lts", "ltsconvert")}
        expected |= {"prom2lts-dist": (f"'{odd_name}", "False"), "storm": ("retries.pm", "True")}
        self.assertEqual(peers, expected, done.stderr)

    def test_a_peer_is_left_out_where_it_would_count_another_state_space(self) -> None:
        self.write("models/faulty.pml", "byte a[2], i; active proctype p() { do :: i < 3 -> i++ :: a[i] = 1 od }")
        self.write("models/sized.pml", f"#ifndef N\n#define N 3\n#endif\n{COUNTER}")
        for model, more, cause in [("faulty", "", "error: index 2"), ("sized", "-D N=7", "macros or constants")]:
            options = ["--ranks", "1", "--jobs", "explore", f"--with={more}"]
            done, rows = self.study(f"models/{model}.pml", *options, output=model)
            self.assertEqual((done.returncode, [row["tool"] for row in rows]), (0, ["statemill"]), done.stderr)
            self.assertRegex(done.stderr, f"spin is left out: .*{cause}")

    def terminate_study(self, ending: str) -> list[str]:
        """Its second run terminates the study, and then does `ending`. Gives what that run has logged."""
        terminating = "trap 'echo terminated >> log; exit' TERM; sleep 0.2; kill $PPID"
        self.install("launch", f'shift; [ -e begun ] || {{ touch begun; exec "$@"; }}; {terminating}; {ending}')
        self.write("m.pml", COUNTER)
        done, rows = self.study("m.pml", "-D", "N=7", "--ranks", "1", "--launcher", "launch", "--no-peers")
        self.assertEqual((done.returncode, done.stderr.splitlines()[-1]), (1, "INTERRUPTED: the study is not whole"))
        self.assertEqual([row["states"] for row in rows], ["7"])
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["runs.csv", "strong", "strong.html"])
        return (self.folder / "log").read_text().split()

    def test_a_terminated_study_ends_a_run_that_goes_on(self) -> None:
        self.assertEqual(self.terminate_study("for _ in $(seq 300); do sleep 0.1; done"), ["terminated"])

    def test_a_terminated_study_lets_a_run_tidy_up(self) -> None:
        self.assertEqual(self.terminate_study("sleep 0.3; echo tidied >> log"), ["tidied"])

    def test_weak_scaling_grows_the_model_and_keeps_each_record(self) -> None:
        options = "--scaling weak --own layers --jobs whole --states-a-worker 1000 --ranks 1 2 --threads 2"
        done, rows = self.study(*options.split())
        self.assertEqual(done.returncode, 0, done.stderr)
        records = [json.loads((self.folder / "out" / row["record"]).read_text()) for row in rows]
        self.assertEqual([(len(it["ranks"]), it["states"]) for it in records], [(1, 2000), (2, 4000)])
        self.assertIn("Weak scaling", (self.folder / "out/weak.html").read_text())
        self.assertEqual(self.study(*options.split())[0].returncode, 2)

    def test_a_failing_layout_or_peer_is_tried_once_and_costs_no_other_run(self) -> None:
        self.install("launch", '[ $1 = 1 ] || { echo too few slots >&2; exit 1; }; shift; echo {welcome}; exec "$@"')
        self.install("storm", "echo 'ERROR: out of memory'; exit 1")
        self.install("statemill", f'exec "{STATEMILL}" "$@"')
        options = "--statemill statemill --launcher launch --ranks 2 1 --repeats 2 --jobs explore"
        done, rows = self.study(str(ROOT / "examples/retries.pm"), *options.split())
        self.assertEqual([(row["ranks"], row["repeat"]) for row in rows], [("1", "1"), ("1", "2")], done.stderr)
        causes = [line.partition("): ")[2] for line in done.stderr.rpartition("\n\n")[2].splitlines()]
        expected = ["statemill on 2 × 1: status 1: too few slots", "storm on 1 × 1: status 1: ERROR: out of memory"]
        self.assertEqual((done.returncode, causes), (1, expected))

    def test_a_constant_goes_to_the_models_that_leave_it_open(self) -> None:
        counter = "module m x: [0..N]; [] x < N -> (x' = x + 1); endmodule"
        self.write("models/open.pm", f"dtmc const int N; {counter}")
        self.write("models/fixed.pm", f"dtmc const int N = 2; // const int N;\n{counter}")
        options = ["models", "--ranks", "1", "--jobs", "explore", "--no-peers", "--const"]
        self.assertIn("--const M=1: no PRISM model", self.study(*options, "N=5,M=1")[0].stderr)
        _, rows = self.study(*options, "N=5")
        self.assertEqual([(row["parameters"], row["states"]) for row in rows], [("", "3"), ("N=5", "6")])

    def test_merc_gets_the_reachable_part_with_one_internal_action(self) -> None:
        self.install("merc-lts", '[ $5 = aut-mcrl2 ] && [ $(grep -c tau "$3") = 2 ] && echo "des (0, 1, 2)" > "$7"')
        self.write("models/mixed.aut", "des (0, 3, 4)\n(0, i, 1)\n(1, tau, 2)\n(2, a, 3)\n")
        self.write("models/island.aut", "des (0, 4, 5)\n(0, tau, 1)\n(1, tau, 2)\n(2, a, 3)\n(4, tau, 4)\n")
        done, rows = self.study("models", "--ranks", "1", "--jobs", "whole")
        self.assertEqual([row["agrees"] for row in rows if row["tool"] == "merc-lts"], ["True"] * 2, done.stderr)

    def test_a_search_that_ends_early_is_marked_and_not_projected(self) -> None:
        self.write("m.pml", "byte x; active proctype p() { do :: x++; assert(x < 3) :: x = 0 od }")
        done, rows = self.study("m.pml", "--ranks", "1", "--jobs", "whole")
        self.assertEqual((done.returncode, [row["complete"] for row in rows]), (0, ["False"]))
        self.assertIn("| partial |", done.stdout)
        self.assertEqual(read_series([self.folder / "out"]), {})

    def test_our_own_models_are_held_to_their_size_even_without_peers(self) -> None:
        options = "--scaling strong --own shuffle --jobs explore --states 1 --ranks 1"
        done, _ = self.study(*options.split(), "--with=-D N=5")
        self.assertRegex(done.stderr, "DISAGREEMENT: .* 640 from statemill .* 512 from the model's formula")

    def test_a_launcher_that_starts_too_few_ranks_is_found_out(self) -> None:
        options = "--scaling strong --own shuffle --jobs explore --states 1 --ranks 2 --no-peers"
        done, _ = self.study(*options.split(), "--launcher", "env RANKS={ranks}")
        self.assertEqual(done.returncode, 1)
        self.assertIn("asked for 2 ranks", done.stderr)

    def test_threads_are_not_bound_to_one_core(self) -> None:
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("there is one core")
        program = [sys.executable, "-c", "import os; print(len(os.sched_getaffinity(0)))"]
        self.assertGreater(int(subprocess.check_output([*launch_words("mpirun -n", 1, 2), *program])), 1)
        self.assertEqual(launch_words("srun -n {ranks} -c {threads}", 3, 2), ["srun", "-n", "3", "-c", "2"])


class Models(unittest.TestCase):
    def test_families_have_the_sizes_that_they_claim(self) -> None:
        for name in FAMILIES:
            case = Case.of_family(name, 9000)
            record = Statemill(STATEMILL, "", 1).once(*case.arguments("whole", "branching")).record
            self.assertEqual(record["states"], case.known_states)
            self.assertEqual({(it["verdict"], it.get("vacuous")) for it in record["properties"]}, {("holds", None)})

    def test_the_cost_model_has_the_messages_and_bytes_of_the_program(self) -> None:
        """On a chain all is relayed, and nearly all that is sent is the relay's own."""
        chain = MODELS / "chain.pml"
        ranks = Statemill(STATEMILL, "mpirun -n", 1).once("explore", chain, "-D", "N=100", ranks=9).record["ranks"]
        sent = [rank["traffic"]["explore"] for rank in ranks]
        supersteps = sent[0]["supersteps"]
        self.assertEqual({rank["messages"] for rank in sent}, {supersteps * relay_messages(9)})
        guess = total([Phase(supersteps, 0)], 9).sent_bytes
        self.assertAlmostEqual(sum(rank["sent_bytes"] for rank in sent) / guess, 1, delta=0.05)
        # Before the search, ranks only gather.
        real = measured({"ranks": ranks}, ["compile"])
        gathering = Phase(real.supersteps, 0, words_in_common=real.broadcast_bytes / WORD)
        self.assertAlmostEqual(total([gathering], 9).sent_bytes, real.sent_bytes, delta=1)

    def test_a_fit_to_few_ranks_finds_the_model_that_made_the_points(self) -> None:
        truth = Phase(steps=60, steps_alone=12, words=3e6, busy_steps=25, readers=3, words_from_each=40)
        fitted = Phase.fit([total([truth], ranks) for ranks in (3, 4, 8, 16, 32)])
        for name in ("supersteps", "messages", "sent_bytes"):
            self.assertAlmostEqual(
                getattr(total([fitted], 256), name) / getattr(total([truth], 256), name), 1, delta=0.1
            )

    def test_gathers_that_fall_by_chance_are_projected_to_grow(self) -> None:
        truth = Phase(steps=60, steps_alone=0, words=3e6, busy_steps=25)
        points = [replace(total([truth], ranks), broadcast_bytes=8000 - ranks) for ranks in (8, 10, 12)]
        self.assertGreater(total([Phase.fit(points)], 1024).broadcast_bytes, 8000)
