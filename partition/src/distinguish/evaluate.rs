//! The meaning of formulas, from the edges alone: nothing here knows of levels or equivalences.
//!
//! A question goes down the formula to find the states where each part is needed, and the values come back up. So
//! nothing recurses, and a deep formula about a long path costs only that path.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use statemill_graph::{Action, LocalId, Lts, Steps};

use super::Unexplained;
use super::effort::Effort;
use super::formula::{Formula, Formulas, Node};

pub(super) struct Evaluator<'a> {
    lts: &'a Lts,
    effort: &'a Effort,
    values: FxHashMap<(u32, LocalId), bool>,
}

impl<'a> Evaluator<'a> {
    pub fn new(lts: &'a Lts, effort: &'a Effort) -> Self {
        Self { lts, effort, values: FxHashMap::default() }
    }

    pub fn holds(&mut self, formulas: &Formulas, formula: Formula, state: LocalId) -> Result<bool, Unexplained> {
        let (mut wanted, mut needed) = (BTreeMap::from([(formula.node, vec![state])]), Vec::new());
        while let Some((number, states)) = wanted.pop_last() {
            let node = formulas.node(number);
            let states = self.unknown(number, node, states)?;
            if states.is_empty() {
                continue;
            }
            for operand in node.operands().filter(|operand| operand.node != Formula::TRUE.node) {
                let places: &mut Vec<_> = wanted.entry(operand.node).or_default();
                if !matches!(node, Node::Step(..)) {
                    places.extend(&states);
                }
                match node {
                    Node::Step(action, _) => places.extend(states.iter().flat_map(|&from| self.after(from, action))),
                    Node::Optional(_) => places.extend(states.iter().flat_map(|&from| self.internal(from))),
                    _ => {}
                }
            }
            needed.push((number, states));
        }
        while let Some((number, states)) = needed.pop() {
            self.decide(number, formulas.node(number), &states)?;
        }
        Ok(self.value(formula, state))
    }

    fn after(&self, state: LocalId, action: Action) -> impl Iterator<Item = LocalId> + use<'a> {
        self.lts.steps(state).filter(move |step| step.0 == action).map(|step| LocalId(step.1.0))
    }

    fn internal(&self, state: LocalId) -> impl Iterator<Item = LocalId> + use<'a> {
        self.after(state, Action::INTERNAL)
    }

    fn value(&self, formula: Formula, state: LocalId) -> bool {
        (formula.node == Formula::TRUE.node || self.values[&(formula.node, state)]) != formula.negated
    }

    /// Those of the states, and for a fixpoint of their internal descendants, where the node has no value yet.
    fn unknown(&self, number: u32, node: Node, mut open: Vec<LocalId>) -> Result<Vec<LocalId>, Unexplained> {
        let (mut seen, mut states) = (FxHashSet::default(), Vec::new());
        self.effort.follow(open.len())?;
        while let Some(state) = open.pop() {
            if !self.values.contains_key(&(number, state)) && seen.insert(state) {
                self.effort.store(1)?;
                self.effort.follow(self.lts.steps(state).len())?;
                states.push(state);
                if matches!(node, Node::Until(..) | Node::Diverges(_)) {
                    open.extend(self.internal(state));
                }
            }
        }
        Ok(states)
    }

    fn decide(&mut self, number: u32, node: Node, states: &[LocalId]) -> Result<(), Unexplained> {
        // A fixpoint starts from what a state shows by itself.
        for &state in states {
            let value = match node {
                Node::True => true,
                Node::And(one, other) => self.value(one, state) && self.value(other, state),
                Node::Step(action, then) => self.after(state, action).any(|next| self.value(then, next)),
                Node::Optional(then) => self.internal(state).chain([state]).any(|next| self.value(then, next)),
                Node::Until(_, here) | Node::Diverges(here) => self.value(here, state),
            };
            self.values.insert((number, state), value);
        }
        match node {
            Node::Until(guard, _) => self.spread(number, guard, states),
            Node::Diverges(_) => self.drop_dead_ends(number, states),
            _ => Ok(()),
        }
    }

    fn internal_sources(&self, state: LocalId) -> Result<impl Iterator<Item = LocalId> + use<'a>, Unexplained> {
        let sources = self.lts.sources(Steps::Internal).row(state.index());
        self.effort.follow(sources.len())?;
        Ok(sources.iter().copied().map(LocalId))
    }

    fn spread(&mut self, number: u32, guard: Formula, states: &[LocalId]) -> Result<(), Unexplained> {
        let leads_on = |&state: &LocalId| self.internal(state).any(|next| self.values[&(number, next)]);
        let mut open: Vec<_> = states.iter().copied().filter(leads_on).collect();
        while let Some(state) = open.pop() {
            if self.values.get(&(number, state)) == Some(&false) && self.value(guard, state) {
                self.values.insert((number, state), true);
                open.extend(self.internal_sources(state)?);
            }
        }
        Ok(())
    }

    fn drop_dead_ends(&mut self, number: u32, states: &[LocalId]) -> Result<(), Unexplained> {
        let alive = |state: LocalId| self.values[&(number, state)];
        let count = |state: LocalId| (state, self.internal(state).filter(|&next| alive(next)).count());
        let mut ways_on: FxHashMap<_, _> = states.iter().copied().filter(|&state| alive(state)).map(count).collect();
        let mut dead: Vec<_> = ways_on.iter().filter(|(_, ways)| **ways == 0).map(|(&state, _)| state).collect();
        while let Some(state) = dead.pop() {
            self.values.insert((number, state), false);
            for source in self.internal_sources(state)? {
                if let Some(ways) = ways_on.get_mut(&source) {
                    *ways -= 1;
                    dead.extend((*ways == 0).then_some(source));
                }
            }
        }
        Ok(())
    }
}
