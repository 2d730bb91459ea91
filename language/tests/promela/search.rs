//! Our answer: a plain breadth-first search over the reference interpreter.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use statemill_language::{Diagnostic, Program, Request};
use statemill_model::{Demand, Interpreter, Model, StepEnd};

/// A program with more states is left out.
pub const MAX_STATES: u64 = 30_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Searched {
        states: u64,
        edges: u64,
        assertion_fails: bool,
        deadlocks: bool,
    },
    TooLarge,
    /// It was refused, or ran into a runtime error.
    Failed(String),
}

pub fn search(path: &Path) -> Outcome {
    try_search(path).unwrap_or_else(|error| Outcome::Failed(error.to_string()))
}

fn try_search(path: &Path) -> Result<Outcome, Diagnostic> {
    let program = Program::load(&Request::new(path)?)?;
    let mut demands = Vec::new();
    loop {
        match explore(&program.lower(&demands)?.model) {
            Ok(outcome) => return Ok(outcome),
            Err(demand) => demands.push(demand),
        }
    }
}

fn explore(model: &Model) -> Result<Outcome, Demand> {
    let mut interpreter = Interpreter::new(model);
    let mut seen: HashSet<_> = model.initial_states.iter().cloned().collect();
    let mut queue: VecDeque<_> = model.initial_states.iter().cloned().collect();
    let (mut edges, mut assertion_fails, mut deadlocks) = (0, false, false);
    while let Some(state) = queue.pop_front() {
        let edges_before = edges;
        let mut stop = None;
        interpreter.steps(&state, |step| {
            assertion_fails |= step.failed_assertion.is_some();
            match step.end {
                StepEnd::State(successor) => {
                    edges += 1;
                    if seen.insert(successor.to_vec()) {
                        queue.push_back(successor.to_vec());
                    }
                }
                StepEnd::Fault(fault) => stop = Some(Ok(Outcome::Failed(fault.to_string()))),
                StepEnd::Outgrown(demand) => stop = Some(Err(demand)),
            }
        });
        if let Some(result) = stop {
            return result;
        }
        if seen.len() as u64 > MAX_STATES {
            return Ok(Outcome::TooLarge);
        }
        deadlocks |= edges == edges_before && !model.holds(&model.valid_end, &state).unwrap();
    }
    Ok(Outcome::Searched { states: seen.len() as u64, edges, assertion_fails, deadlocks })
}
