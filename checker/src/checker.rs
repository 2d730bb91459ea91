//! The way in: one graph, any number of formulas, and what they have in common worked out once.

use std::cell::OnceCell;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;
use statemill_graph::Graph;
use statemill_graph::search::{Edges, Key, NodeSet};
use statemill_model::Formula;

use crate::automaton::Automaton;
use crate::counters::Counters;
use crate::fairness::Duty;
use crate::{Constraints, Journal, Path, TooLarge, ctl, emptiness, translate};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Whether the formula holds in every initial state that starts a path that counts.
    pub holds: bool,
    /// A counterexample, or a witness if the formula holds. There is none where one path cannot show the verdict.
    pub path: Option<Path>,
}

/// The atoms of its formulas index [`Graph::atoms`]. Clones share what has been worked out.
#[derive(Clone)]
pub struct Checker<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) key: Key<'a>,
    pub(crate) journal: Option<&'a dyn Journal>,
    pub(crate) fairness: Rc<Fairness>,
    degrees: Rc<OnceCell<Degrees>>,
}

#[derive(Default)]
pub(crate) struct Fairness {
    pub constraints: Constraints,
    pub duties: OnceCell<Vec<Duty>>,
    pub states: OnceCell<Option<FixedBitSet>>,
}

pub(crate) struct Degrees {
    /// How many edges leave each state. A deadlock counts one, for the run that stays there.
    pub successors: Counters,
    pub deadlocks: FixedBitSet,
}

impl<'a> Checker<'a> {
    /// Among equally short paths, the states with the least `key` are taken.
    pub fn new(graph: &'a Graph, key: Key<'a>) -> Self {
        Self { graph, key, journal: None, fairness: Rc::default(), degrees: Rc::default() }
    }

    /// Formulas and automata then range over the paths that count, and every loop of a path is fair.
    pub fn with_constraints(self, constraints: Constraints) -> Self {
        if constraints == self.fairness.constraints {
            return self;
        }
        Self { fairness: Rc::new(Fairness { constraints, ..Fairness::default() }), ..self }
    }

    /// The caller sees to it that the journal holds nothing of one formula when the next begins.
    pub fn with_journal(self, journal: &'a dyn Journal) -> Self {
        Self { journal: Some(journal), ..self }
    }

    /// Decides a formula for which [`Formula::is_ctl`] holds, over maximal paths: a deadlock has no next state.
    pub fn check_ctl(&self, worker: &mut Worker, formula: &Formula<usize>) -> Verdict {
        ctl::check(worker, self, formula)
    }

    /// For each CTL formula, this worker's states where it holds.
    pub fn label(&self, worker: &mut Worker, formulas: &[&Formula<usize>]) -> Vec<FixedBitSet> {
        ctl::label(worker, self, formulas)
    }

    /// Decides a formula for which [`Formula::is_ltl`] holds. A run that ends repeats its last state for ever.
    pub fn check_ltl(&self, worker: &mut Worker, formula: &Formula<usize>) -> Result<Verdict, TooLarge> {
        let path = self.accepted_run(worker, &translate(&formula.clone().negated())?);
        Ok(Verdict { holds: path.is_none(), path })
    }

    /// For an LTL formula, this worker's states where it holds of every run that counts.
    pub fn label_ltl(&self, worker: &mut Worker, formula: &Formula<usize>) -> Result<FixedBitSet, TooLarge> {
        let mut states = emptiness::accepted_states(worker, self, &translate(&formula.clone().negated())?);
        states.toggle_range(..);
        Ok(states)
    }

    /// A run from an initial state that the automaton accepts. A run that ends repeats its last state for ever.
    pub fn accepted_run(&self, worker: &mut Worker, automaton: &Automaton) -> Option<Path> {
        emptiness::accepted_run(worker, self, automaton)
    }

    /// The first call is collective.
    pub(crate) fn degrees(&self, worker: &mut Worker) -> &Degrees {
        self.degrees.get_or_init(|| {
            let mut successors = Counters::zeros(self.graph.len());
            let all = NodeSet::full(1, self.graph.len());
            Edges::backward(worker, self.graph).flood(worker, &all, |node, _| successors.increment(node.state));
            let mut deadlocks = FixedBitSet::with_capacity(self.graph.len());
            for state in self.graph.states() {
                if successors.is_zero(state) {
                    deadlocks.insert(state.index());
                    successors.increment(state);
                }
            }
            Degrees { successors, deadlocks }
        })
    }
}
