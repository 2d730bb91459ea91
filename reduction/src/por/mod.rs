//! Partial-order reduction.

use statemill_model::Model;

use crate::{Observation, Safeguards};

pub(crate) struct Ample {
    /// A state's steps are some of those that it had.
    pub model: Model,
    /// For each node of the given model, what the cycle proviso has made of it. It holds for the cycles of a symmetry
    /// quotient too, if the group maps nodes to nodes with the same mark. Empty if there is no proviso.
    pub marks: Vec<u32>,
}

/// The reduced model, or why there is none.
pub(crate) fn reduce(_: &Model, _: &Observation, _: Safeguards) -> Result<Ample, String> {
    Err("this version does not have it".into())
}
