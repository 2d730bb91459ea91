//! Decides CTL and LTL formulas on the quotient of the graph, and lifts their paths back to real states.
//!
//! The formulas without X share one divergence-sensitive branching quotient, and those with X one strong quotient.

use statemill_checker::{self as checker, Checker, Path, QuotientKind, holds_on_lasso, lift};
use statemill_cluster::Worker;
use statemill_engine::StateSpace;
use statemill_graph::{Graph, LocalId, Lts};
use statemill_model::{Expr, Model};
use statemill_partition::{Equivalence, Options, minimize};

use crate::meter::{Meter, Phase};
use crate::plan::Temporal;
use crate::record::{Answer, QuotientSize};
use crate::trace::{Ending, Trace};
use crate::{Record, Reductions, Verdict};

/// A formula, after the position of its answer in the record.
type Numbered<'a> = (usize, &'a Temporal);

/// A model that has been explored whole.
pub(crate) struct Space<'a> {
    pub model: &'a Model,
    pub atoms: &'a [Expr],
    pub states: &'a StateSpace<'a>,
    pub graph: &'a Graph,
}

impl Space<'_> {
    pub fn decide(
        &self,
        worker: &mut Worker,
        meter: &mut Meter,
        formulas: &[Numbered],
        reductions: Reductions,
        record: &mut Record,
    ) {
        if !reductions.quotient {
            let key = |state| self.states.tie_breaker(state);
            let checker = Checker::new(self.graph, &key);
            for &(position, temporal) in formulas {
                let verdict = check(worker, &checker, temporal);
                self.answer(worker, temporal, verdict, &mut record.properties[position]);
            }
            return;
        }
        record.reductions.push("quotient");
        let (with_next, without_next): (Vec<_>, Vec<_>) =
            formulas.iter().partition(|(_, temporal)| temporal.formula.has_next());
        for (kind, formulas) in [(QuotientKind::Stuttering, without_next), (QuotientKind::Strong, with_next)] {
            if !formulas.is_empty() {
                self.decide_on_quotient(worker, meter, kind, &formulas, record);
            }
        }
    }

    fn decide_on_quotient(
        &self,
        worker: &mut Worker,
        meter: &mut Meter,
        kind: QuotientKind,
        formulas: &[Numbered],
        record: &mut Record,
    ) {
        meter.begin(worker, Phase::Minimize);
        let mut atoms: Vec<_> = formulas.iter().flat_map(|(_, temporal)| temporal.atoms()).collect();
        atoms.sort_unstable();
        atoms.dedup();
        let equivalence = match kind {
            QuotientKind::Strong => Equivalence::STRONG,
            QuotientKind::Stuttering => Equivalence::STUTTERING,
        };
        let (name, divergence) = (equivalence.kind.name(), equivalence.divergence);
        let key = |state| self.states.tie_breaker(state);
        let lts = Lts::from_graph(worker, self.graph, self.graph.states().map(key).collect());
        let quotient = minimize(worker, lts, &Options::new(equivalence, atoms));
        let (states, transitions) = (quotient.lts.total_states, quotient.lts.total_edges);
        if record.quotient.as_ref().is_none_or(|earlier| earlier.states < states) {
            let rounds = quotient.rounds;
            record.quotient =
                Some(QuotientSize { equivalence: name, divergence, states, transitions, rounds, k: None });
        }

        meter.begin(worker, Phase::Check);
        let (graph, key_of_block) =
            (quotient.lts.to_graph(worker), |block: LocalId| quotient.lts.names.get(block.index()));
        let checker = Checker::new(&graph, &key_of_block);
        for &(position, temporal) in formulas {
            let mut verdict = check(worker, &checker, temporal);
            verdict.path =
                verdict.path.map(|path| lift(worker, self.graph, |state| quotient.block(state), kind, &key, &path));
            self.answer(worker, temporal, verdict, &mut record.properties[position]);
        }
    }

    fn answer(&self, worker: &mut Worker, temporal: &Temporal, verdict: checker::Verdict, answer: &mut Answer) {
        answer.verdict = if verdict.holds { Verdict::Holds } else { Verdict::Violated };
        answer.trace = verdict.path.and_then(|path| self.trace(worker, temporal, &path));
    }

    fn trace(&self, worker: &mut Worker, temporal: &Temporal, path: &Path) -> Option<Trace> {
        let states = self.states.valuations(worker, &path.states);
        let ending = match path.ending {
            checker::Ending::Stop => Ending::Stop,
            checker::Ending::Loop(start) => Ending::Loop(start),
            checker::Ending::Deadlock if temporal.is_ltl => Ending::Stutter,
            checker::Ending::Deadlock => Ending::Deadlock,
        };
        let trace = worker.is_leader().then(|| Trace::replay(self.model, &states, ending))?;
        if temporal.is_ltl {
            let holds = |atom, state: &[i64]| self.model.holds(atom, state) == Ok(true);
            let truths = states.states().flat_map(|state| self.atoms.iter().map(move |atom| holds(atom, &state)));
            let truths: Vec<bool> = truths.collect();
            let truth = |&atom: &usize, at: usize| truths[at * self.atoms.len() + atom];
            // Every continuation of a finite counterexample violates the formula, so staying put does.
            let loop_start = trace.loop_start.unwrap_or(states.len() - 1);
            assert!(
                !holds_on_lasso(&temporal.formula, states.len(), loop_start, truth),
                "a counterexample violates its formula"
            );
        }
        Some(trace)
    }
}

fn check(worker: &mut Worker, checker: &Checker, temporal: &Temporal) -> checker::Verdict {
    if temporal.is_ltl {
        checker.check_ltl(worker, &temporal.formula).expect("the plan has translated it")
    } else {
        checker.check_ctl(worker, &temporal.formula)
    }
}
