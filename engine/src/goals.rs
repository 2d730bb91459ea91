//! What a search is asked to find out, and what it found.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use statemill_model::Expr;

/// How successors are computed. The results are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Execution {
    /// Interpret until compiling pays.
    #[default]
    Adaptive,
    Interpreted,
    /// Compile at once, starting from the narrowest layout, and again a batch after each widening.
    Compiled,
}

/// A search stops at the end of the level where nothing is left to find out.
#[derive(Clone, Debug, Default)]
pub struct Goals {
    /// Go through every state, past errors of all kinds, and find the first of each kind.
    pub whole_space: bool,
    /// Find the first failed assertion or deadlock. Faults are always found, and end the search.
    pub safety: bool,
    /// For each, find the first state where it is false.
    pub invariants: Vec<Expr>,
    /// For each, find the largest value.
    pub maxima: Vec<Expr>,
    /// Build the graph, with these atoms.
    pub atoms: Option<Vec<Expr>>,
    pub execution: Execution,
    /// Without it, the search stays in memory however large it grows.
    pub room: Option<Room>,
}

/// Where one worker's search keeps its states. The results do not depend on it.
#[derive(Clone, Debug)]
pub struct Room {
    /// The bytes that it may keep in memory.
    pub memory: usize,
    /// An existing directory for the rest.
    pub work_dir: PathBuf,
}

/// The least state, in the order of packed words, of the first level where something was seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub level: usize,
    pub(crate) state: Vec<u64>,
}

/// What was found of one expression.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProbeFindings {
    /// A state where the expression itself faults. Its other findings are then incomplete.
    pub fault: Option<Sighting>,
    /// For an invariant: a state where it is false.
    pub violation: Option<Sighting>,
    /// For a maximum: the largest value.
    pub largest: Option<i64>,
}

/// The same on every worker.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// A state with a step that fails an assertion.
    pub assertion: Option<Sighting>,
    /// A state with no step that is not a valid end.
    pub deadlock: Option<Sighting>,
    /// A state with a step that faults.
    pub fault: Option<Sighting>,
    pub invariants: Vec<ProbeFindings>,
    pub maxima: Vec<ProbeFindings>,
    pub atoms: Vec<ProbeFindings>,
}
