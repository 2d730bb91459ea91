//! A model's whole state space, from the interpreter and a hash map.

use std::collections::{BTreeSet, HashMap};

use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_model::{Expr, Interpreter, Model, Run, StepEnd, Valuation};

#[derive(Default)]
pub struct Space {
    pub states: Vec<Valuation>,
    pub successors: Vec<Vec<usize>>,
    parents: Vec<Option<usize>>,
    /// The first state with a step that fails an assertion, with no step and no valid end, with a step that faults.
    pub errors: [Option<usize>; 3],
}

pub const FAULT: usize = 2;

/// For one state, as in [`Space::errors`], and its successors. `None` if the model lacks room.
pub fn look_at(interpreter: &mut Interpreter, model: &Model, state: &[i64]) -> Option<([bool; 3], Vec<Valuation>)> {
    let (mut successors, mut fails, mut faults, mut is_outgrown) = (Vec::new(), false, false, false);
    interpreter.steps(state, |step| {
        fails |= step.failed_assertion.is_some();
        match step.end {
            StepEnd::State(successor) => successors.push(successor.to_vec()),
            StepEnd::Fault(_) => faults = true,
            StepEnd::Outgrown(_) => is_outgrown = true,
        }
    });
    let is_stuck = successors.is_empty() && !faults && model.holds(&model.valid_end, state) != Ok(true);
    (!is_outgrown).then_some(([fails, is_stuck, faults], successors))
}

impl Space {
    /// `None` if there are more than `most` states, or the model lacks room.
    pub fn of(model: &Model, most: usize) -> Option<Self> {
        let (mut space, mut numbers, mut interpreter) = (Self::default(), HashMap::new(), Interpreter::new(model));
        let mut number = |space: &mut Self, state: Valuation, parent| {
            *numbers.entry(state).or_insert_with_key(|state| {
                space.states.push(state.clone());
                space.parents.push(parent);
                space.states.len() - 1
            })
        };
        model.initial_states.iter().for_each(|state| _ = number(&mut space, state.clone(), None));
        while space.successors.len() < space.states.len() {
            let state = Some(space.successors.len()).filter(|_| space.states.len() <= most)?;
            let (errors, successors) = look_at(&mut interpreter, model, &space.states[state])?;
            for (first, is_here) in space.errors.iter_mut().zip(errors) {
                *first = first.or(is_here.then_some(state));
            }
            let successors = successors.into_iter().map(|next| number(&mut space, next, Some(state))).collect();
            space.successors.push(successors);
        }
        Some(space)
    }

    /// `None` stands for a fault.
    pub fn values(&self, model: &Model, condition: &Expr) -> BTreeSet<Option<i64>> {
        self.states.iter().map(|state| model.evaluate(condition, state).ok()).collect()
    }

    pub fn path_to(&self, state: usize) -> Vec<usize> {
        let mut path: Vec<_> = std::iter::successors(Some(state), |&state| self.parents[state]).collect();
        path.reverse();
        path
    }

    pub fn run(&self, path: &[usize]) -> Run {
        path.iter().map(|&state| self.states[state].clone()).collect()
    }

    pub fn graph(&self, model: &Model, conditions: &[Expr]) -> PlainGraph {
        let holds = |condition| self.states.iter().map(|state| model.holds(condition, state) == Ok(true)).collect();
        let edges = self.successors.iter().enumerate();
        PlainGraph {
            states: self.states.len(),
            initial: (0..self.states.len()).filter(|&state| self.parents[state].is_none()).collect(),
            edges: edges.flat_map(|(from, all)| all.iter().map(move |&to| (from, Action::INTERNAL, to))).collect(),
            atoms: conditions.iter().map(holds).collect(),
        }
    }
}
