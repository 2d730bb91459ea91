//! Decides CTL and LTL formulas on the quotient of the graph, and lifts their paths back to real states.
//!
//! The formulas without X share one divergence-sensitive branching quotient, and those with X one strong quotient.

use statemill_checker::{self as checker, Checker, Path, QuotientKind, holds_on_lasso, lift};
use statemill_cluster::Worker;
use statemill_graph::{Graph, LocalId, Lts};
use statemill_partition::{Equivalence, minimize};

use crate::budget;
use crate::meter::{Meter, Phase};
use crate::plan::Temporal;
use crate::record::{Answer, QuotientSize};
use crate::{Record, Reductions, Trace, Verdict};

/// A formula, after the position of its answer in the record.
type Numbered<'a> = (usize, &'a Temporal);

/// The real states behind a graph.
pub(crate) trait States {
    /// A number for breaking ties that does not depend on the number of workers.
    fn key(&self, state: LocalId) -> u64;

    /// Collective. On the leader, the path's trace, and for each of its states the truth of every atom.
    fn show(&self, worker: &mut Worker, temporal: &Temporal, path: &Path) -> Option<(Trace, Vec<bool>)>;
}

/// A whole state space.
pub(crate) struct Space<'a> {
    pub states: &'a dyn States,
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
            let key = |state| self.states.key(state);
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
        let key = |state| self.states.key(state);
        let lts = Lts::from_graph(worker, self.graph, self.graph.states().map(key).collect());
        let options = budget::for_refinement(worker, equivalence, atoms);
        let quotient = minimize(worker, lts, &options);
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
        let (trace, truths) = self.states.show(worker, temporal, path)?;
        if temporal.is_ltl {
            let truth = |&atom: &usize, at: usize| truths[at * self.graph.atoms.len() + atom];
            // Every continuation of a finite counterexample violates the formula, so staying put does.
            let loop_start = trace.loop_start.unwrap_or(path.states.len() - 1);
            assert!(
                !holds_on_lasso(&temporal.formula, path.states.len(), loop_start, truth),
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
