//! A counterexample or witness, which every worker holds whole.

use statemill_graph::StateId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    /// The first is an initial state, and an edge leads from each to the next.
    pub states: Vec<StateId>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// What comes after the last state does not matter.
    Stop,
    /// An edge leads from the last state back to the one at this index.
    Loop(usize),
    /// No edge leaves the last state. For LTL it repeats for ever; for CTL the path is maximal.
    Deadlock,
}

impl Path {
    /// The same endless sequence as `states` with a loop back to `start`, written as briefly as it can be.
    pub(crate) fn lasso(mut states: Vec<StateId>, mut start: usize) -> Self {
        let cycle = &states[start..];
        let repeats =
            |&period: &usize| cycle.len().is_multiple_of(period) && cycle[period..] == cycle[..cycle.len() - period];
        let period = (1..cycle.len()).find(repeats).unwrap_or(cycle.len());
        while start > 0 && states[start - 1] == states[start - 1 + period] {
            start -= 1;
        }
        states.truncate(start + period);
        Self { states, ending: Ending::Loop(start) }
    }
}
