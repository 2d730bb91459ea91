//! Breadth-first search over whole valuations, with a map.

use std::collections::HashMap;

use statemill_model::{Interpreter, Model, StepEnd, Valuation};

#[derive(Default)]
pub struct NaiveState {
    pub cells: Valuation,
    pub level: usize,
    pub successors: Vec<Valuation>,
    pub fails_assertion: bool,
    pub faults: bool,
}

impl NaiveState {
    pub fn is_deadlock(&self, model: &Model) -> bool {
        self.successors.is_empty() && !self.faults && !model.holds(&model.valid_end, &self.cells).unwrap_or(false)
    }
}

/// The reachable states in the order found, unless there are more than `limit`.
pub fn search(model: &Model, limit: usize) -> Option<Vec<NaiveState>> {
    let mut interpreter = Interpreter::new(model);
    let mut states = vec![NaiveState { cells: model.initial_states[0].clone(), ..NaiveState::default() }];
    let mut seen = HashMap::from([(states[0].cells.clone(), 0)]);
    for next in 0..limit {
        let Some(state) = states.get_mut(next) else { return Some(states) };
        interpreter.steps(&state.cells.clone(), |step| {
            state.fails_assertion |= step.failed_assertion.is_some();
            match step.end {
                StepEnd::State(successor) => state.successors.push(successor.to_vec()),
                _ => state.faults = true,
            }
        });
        let level = state.level + 1;
        for cells in state.successors.clone() {
            seen.entry(cells.clone()).or_insert_with(|| {
                states.push(NaiveState { cells, level, ..NaiveState::default() });
                states.len() - 1
            });
        }
    }
    None
}
