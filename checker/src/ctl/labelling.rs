//! The states where each subformula holds. Every operator is written with `EX`, `E U` and `E W`, each of which takes
//! an edge at most once, backwards. Equal subformulas are labelled once.
//!
//! Under fairness a finite path must end in a state that starts a path that counts, and an endless one in a fair cycle.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use statemill_cluster::Worker;
use statemill_graph::LocalId;
use statemill_graph::search::Edges;
use statemill_model::Formula;

use crate::Checker;

/// A labelled formula, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    label: usize,
    pub negated: bool,
}

impl std::ops::Not for Claim {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

/// The temporal ones speak of some path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    Atom(usize),
    /// A path that counts starts here. No path is shown for it.
    Fair,
    And(Vec<Claim>),
    Next(Claim),
    Until(Claim, Claim),
    WeakUntil(Claim, Claim),
}

struct Label {
    operator: Operator,
    is_temporal: bool,
    states: FixedBitSet,
}

pub(super) struct Labelling<'a> {
    pub checker: &'a Checker<'a>,
    labels: Vec<Label>,
    numbers: FxHashMap<Operator, usize>,
}

impl<'a> Labelling<'a> {
    pub fn new(checker: &'a Checker<'a>) -> Self {
        Self { checker, labels: Vec::new(), numbers: FxHashMap::default() }
    }

    pub fn label(&mut self, worker: &mut Worker, formula: &Formula<usize>) -> Claim {
        match formula {
            Formula::Exists(path) => return self.some_path(worker, path),
            Formula::ForAll(path) => return !self.some_path_not(worker, path),
            _ => {}
        }
        let operands = self.label_operands(worker, formula);
        let mut and = |operands: Vec<Claim>| self.add(worker, Operator::And(operands));
        match formula {
            Formula::Const(true) | Formula::And(_) => and(operands),
            Formula::Const(false) | Formula::Or(_) => !and(operands.into_iter().map(|operand| !operand).collect()),
            Formula::Not(_) => !operands[0],
            Formula::Iff(_) => {
                let (neither, both) = (and(vec![!operands[0], !operands[1]]), and(operands));
                !and(vec![!both, !neither])
            }
            Formula::Atom(atom) => self.add(worker, Operator::Atom(*atom)),
            _ => panic!("in a CTL formula, a temporal operator follows a quantifier"),
        }
    }

    fn label_operands(&mut self, worker: &mut Worker, formula: &Formula<usize>) -> Vec<Claim> {
        formula.operands().iter().map(|operand| self.label(worker, operand)).collect()
    }

    fn some_path(&mut self, worker: &mut Worker, path: &Formula<usize>) -> Claim {
        let operands = self.label_operands(worker, path);
        let mut and = |operands: &[Claim]| self.add(worker, Operator::And(operands.to_vec()));
        let operator = match (path, &operands[..]) {
            (Formula::Next(_), &[next]) => Operator::Next(next),
            (Formula::Eventually(_), &[goal]) => Operator::Until(and(&[]), goal),
            (Formula::Always(_), &[kept]) => Operator::WeakUntil(kept, !and(&[])),
            (Formula::Until(_), &[kept, goal]) => Operator::Until(kept, goal),
            (Formula::WeakUntil(_), &[kept, goal]) => Operator::WeakUntil(kept, goal),
            (Formula::Release(_), &[release, kept]) => Operator::WeakUntil(kept, and(&[release, kept])),
            _ => panic!("in a CTL formula, a temporal operator follows a quantifier"),
        };
        self.add_fairly(worker, operator)
    }

    /// That some path fails the formula. A path that ends at once does not fail `X`: `AX` holds at a deadlock.
    fn some_path_not(&mut self, worker: &mut Worker, path: &Formula<usize>) -> Claim {
        let operands = self.label_operands(worker, path);
        let mut and = |operands: &[Claim]| self.add(worker, Operator::And(operands.to_vec()));
        let operator = match (path, &operands[..]) {
            (Formula::Next(_), &[next]) => Operator::Next(!next),
            (Formula::Eventually(_), &[goal]) => Operator::WeakUntil(!goal, !and(&[])),
            (Formula::Always(_), &[kept]) => Operator::Until(and(&[]), !kept),
            (Formula::Until(_), &[kept, goal]) => Operator::WeakUntil(!goal, and(&[!kept, !goal])),
            (Formula::WeakUntil(_), &[kept, goal]) => Operator::Until(!goal, and(&[!kept, !goal])),
            (Formula::Release(_), &[release, kept]) => Operator::Until(!release, !kept),
            _ => panic!("in a CTL formula, a temporal operator follows a quantifier"),
        };
        self.add_fairly(worker, operator)
    }

    fn add_fairly(&mut self, worker: &mut Worker, mut operator: Operator) -> Claim {
        if self.checker.fair_states(worker).is_some()
            && let Operator::Next(end) | Operator::Until(_, end) | Operator::WeakUntil(_, end) = &mut operator
        {
            let fair = self.add(worker, Operator::Fair);
            *end = self.add(worker, Operator::And(vec![*end, fair]));
        }
        self.add(worker, operator)
    }

    fn add(&mut self, worker: &mut Worker, operator: Operator) -> Claim {
        let label = self.numbers.get(&operator).copied().unwrap_or_else(|| {
            let states = if matches!(operator, Operator::Atom(_) | Operator::Fair | Operator::And(_)) {
                self.compute(worker, &operator)
            } else {
                let step = step_name(self.labels.len());
                self.checker.once(worker, &step, |worker| vec![self.compute(worker, &operator)]).remove(0)
            };
            let is_temporal = match &operator {
                Operator::Atom(_) | Operator::Fair => false,
                Operator::And(operands) => operands.iter().any(|&operand| self.is_temporal(operand)),
                _ => true,
            };
            self.numbers.insert(operator.clone(), self.labels.len());
            self.labels.push(Label { operator, is_temporal, states });
            self.labels.len() - 1
        });
        Claim { label, negated: false }
    }

    fn compute(&self, worker: &mut Worker, operator: &Operator) -> FixedBitSet {
        let graph = self.checker.graph;
        match *operator {
            Operator::Atom(atom) => graph.atoms[atom].clone(),
            Operator::Fair => self.checker.fair_states(worker).expect("not all states are fair").clone(),
            Operator::And(ref operands) => {
                let mut states = FixedBitSet::with_capacity(graph.len());
                states.insert_range(..);
                operands.iter().for_each(|&operand| states.intersect_with(&self.states(operand)));
                states
            }
            Operator::Next(next) => Edges::backward(worker, graph).image(worker, &self.states(next)),
            Operator::Until(kept, goal) => {
                Edges::backward(worker, graph).reach(worker, &self.states(goal), &self.states(kept))
            }
            Operator::WeakUntil(kept, goal) if self.checker.duties(worker).is_empty() => {
                self.weak_until(worker, kept, goal)
            }
            Operator::WeakUntil(kept, goal) => {
                let (kept, step) = (self.states(kept), step_name(self.labels.len()));
                let mut states = self.checker.fair_within(worker, &kept, &step);
                states.union_with(&Edges::backward(worker, graph).reach(worker, &self.states(goal), &kept));
                states
            }
        }
    }

    /// A state fails if it is neither kept nor a goal, or if it is no goal, has successors, and they all fail.
    fn weak_until(&self, worker: &mut Worker, kept: Claim, goal: Claim) -> FixedBitSet {
        let goals = self.states(goal);
        let (mut waiting, mut failed) = (self.states(kept), self.states(!kept));
        waiting.difference_with(&goals);
        failed.difference_with(&goals);
        if worker.sum([!waiting.is_clear(), !failed.is_clear()].map(u64::from)).iter().all(|&workers| workers > 0) {
            let mut successors = self.checker.degrees(worker).successors.clone();
            Edges::backward(worker, self.checker.graph).flood(worker, &failed.into(), |node, worklist| {
                if successors.decrement(node.state) && waiting.contains(node.state.index()) {
                    waiting.remove(node.state.index());
                    worklist.insert(node);
                }
            });
        }
        waiting.union_with(&goals);
        waiting
    }

    /// Without regard to whether the claim is negated.
    pub fn operator(&self, claim: Claim) -> &Operator {
        &self.labels[claim.label].operator
    }

    pub fn is_temporal(&self, claim: Claim) -> bool {
        self.labels[claim.label].is_temporal
    }

    pub fn holds(&self, claim: Claim, state: LocalId) -> bool {
        self.labels[claim.label].states.contains(state.index()) != claim.negated
    }

    pub fn filter(&self, claim: Claim, states: &[LocalId]) -> Vec<LocalId> {
        states.iter().copied().filter(|&state| self.holds(claim, state)).collect()
    }

    pub fn states(&self, claim: Claim) -> FixedBitSet {
        let mut states = self.labels[claim.label].states.clone();
        if claim.negated {
            states.toggle_range(..);
        }
        states
    }
}

fn step_name(label: usize) -> String {
    format!("subformula {label}")
}
