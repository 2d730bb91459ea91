//! Symmetry reduction.

use statemill_model::{Model, Valuation};

use crate::lifting::Lifting;
use crate::{Observation, Safeguards};

pub(crate) enum Group {}

/// A group that is proved to map the model, its `marks` (if any) and the observation to themselves, or why there is none.
pub(crate) fn find(_: &Model, _: &Observation, _marks: &[u32], _: Safeguards) -> Result<Group, String> {
    Err("this version does not have it".into())
}

impl Group {
    /// The model whose initial states and successors are replaced by their representatives.
    pub fn apply(&self, _: &Model) -> Model {
        match *self {}
    }
}

impl Lifting for Group {
    fn follow(&self, _: &Model, _: &[i64], _: &[i64], _: &[i64]) -> Vec<Valuation> {
        match *self {}
    }
}
