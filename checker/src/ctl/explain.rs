//! A path that shows why a claim holds, one existential operator after another.
//!
//! Each leg starts where the last ended, in a state where the labels say that the next claim holds. Finite legs are
//! shortest, and are found backwards, so they need no successor lists.

use statemill_cluster::Worker;
use statemill_graph::search::{Edges, Layer, Node, NodeSet, Place, Route, Search, stay_in_layer};
use statemill_graph::{LocalId, StateId};

use super::labelling::{Claim, Labelling, Operator};
use crate::automaton::{Automaton, AutomatonState};
use crate::product::{Product, Reader};
use crate::{Ending, Path, lasso};

/// How much of a conjunction a path has to show.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    /// All of it: before its first leg, a path that shows only a part would not show the verdict.
    Whole,
    Part,
}

/// The part of a claim that the path shows next, and this worker's states from which it may do so.
struct Lead {
    /// An existential operator, or a claim without a temporal one.
    claim: Claim,
    starts: Vec<LocalId>,
}

impl Labelling<'_> {
    /// `starts` are this worker's share of some states where the claim holds. The path begins at one of them.
    pub fn explain(&self, worker: &mut Worker, claim: Claim, starts: Vec<LocalId>) -> Option<Path> {
        let mut lead = self.lead(worker, claim, starts, Coverage::Whole)?;
        let mut states = Vec::new();
        loop {
            // A leg begins with the state that the last one ended in.
            states.pop();
            let (leg, next) = match *self.operator(lead.claim) {
                Operator::Next(next) => (self.step(worker, &lead.starts, next), next),
                Operator::Until(kept, goal) | Operator::WeakUntil(kept, goal) => {
                    match self.way_to(worker, &lead.starts, kept, goal) {
                        Some(leg) => (leg, goal),
                        None => return Some(self.stay_for_ever(worker, &lead, states)),
                    }
                }
                Operator::Atom(_) | Operator::Fair | Operator::And(_) => {
                    states.push(self.least(worker, &lead.starts).state);
                    break;
                }
            };
            states.extend(leg);
            let end = states.last().and_then(|&state| self.checker.graph.numbering.owned(state));
            match self.lead(worker, next, end.into_iter().collect(), Coverage::Part) {
                Some(further) => lead = further,
                None => break,
            }
        }
        Some(Path { states, ending: Ending::Stop })
    }

    fn lead(&self, worker: &mut Worker, claim: Claim, starts: Vec<LocalId>, coverage: Coverage) -> Option<Lead> {
        if !worker.any(!starts.is_empty()) {
            return None;
        }
        match self.operator(claim) {
            _ if !self.is_temporal(claim) => Some(Lead { claim, starts }),
            Operator::And(operands) if claim.negated => {
                let mut options: Vec<_> = operands.iter().map(|&operand| !operand).collect();
                options.sort_by_key(|&option| self.is_temporal(option));
                options.into_iter().find_map(|option| self.lead(worker, option, self.filter(option, &starts), coverage))
            }
            Operator::And(operands) => {
                let temporal = operands.iter().filter(|&&operand| self.is_temporal(operand));
                let mut leads: Vec<_> =
                    temporal.map(|&operand| self.lead(worker, operand, starts.clone(), coverage)).collect();
                let needs_path = |lead: &Lead| self.is_temporal(lead.claim);
                if coverage == Coverage::Whole && leads.len() > 1 {
                    return None;
                }
                leads.sort_by_key(|lead| !lead.as_ref().is_some_and(needs_path));
                leads.swap_remove(0)
            }
            _ => (!claim.negated).then_some(Lead { claim, starts }),
        }
    }

    fn least(&self, worker: &mut Worker, states: &[LocalId]) -> Place {
        let route = Route { moves: stay_in_layer, within: |_| false, goal: |_, _| true };
        let nodes = states.iter().map(|&state| Layer::FIRST.at(state));
        self.backward_search(worker).nearest(worker, nodes, &route).expect("a lead has a start")
    }

    fn step(&self, worker: &mut Worker, starts: &[LocalId], next: Claim) -> Vec<StateId> {
        let starts = self.set_of(starts);
        let route = Route { moves: stay_in_layer, within: |node| starts.contains(node), goal: |_, depth| depth == 1 };
        let path = self.backward_search(worker).path(worker, NodeSet::from(self.states(next)).nodes(), &route);
        reversed(path.expect("a successor has the label"))
    }

    fn way_to(&self, worker: &mut Worker, starts: &[LocalId], kept: Claim, goal: Claim) -> Option<Vec<StateId>> {
        let (starts, goals) = (self.set_of(starts), NodeSet::from(self.states(goal)));
        let within = NodeSet::from(self.states(kept)).without(&goals);
        let route =
            Route { moves: stay_in_layer, within: |node| within.contains(node), goal: |node, _| starts.contains(node) };
        self.backward_search(worker).path(worker, goals.nodes(), &route).map(reversed)
    }

    /// Ends `states` with a path that counts and on which a weak until holds all along.
    fn stay_for_ever(&self, worker: &mut Worker, lead: &Lead, mut states: Vec<StateId>) -> Path {
        let automaton = Automaton::universal();
        let reader = Reader::new(self.checker.graph, &automaton);
        let product = Product::new(worker, self.checker, &reader, &[AutomatonState::INITIAL]);
        let within = NodeSet::from(self.states(lead.claim));
        let anchor = self.least(worker, &lead.starts);
        let cycle = lasso::fair_cycle(worker, &product, &[], within.clone(), anchor);
        let starts: Vec<Node> = lead.starts.iter().map(|&state| Layer::FIRST.at(state)).collect();
        let (leg, loop_start) = lasso::join(worker, &product, starts, &within, &cycle);
        let loop_start = states.len() + loop_start;
        states.extend(leg);
        lasso::finish(worker, self.checker, states, loop_start)
    }

    fn backward_search(&self, worker: &mut Worker) -> Search<'_> {
        Search::new(Edges::backward(worker, self.checker.graph), 1, self.checker.key)
    }

    fn set_of(&self, states: &[LocalId]) -> NodeSet {
        let mut set = NodeSet::empty(1, self.checker.graph.len());
        set[Layer::FIRST].extend(states.iter().map(|state| state.index()));
        set
    }
}

fn reversed(path: Vec<Place>) -> Vec<StateId> {
    path.into_iter().rev().map(|place| place.state).collect()
}
