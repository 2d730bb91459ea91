//! Cone of influence, dead variables and merged local steps.

use statemill_model::Model;

use crate::Observation;
use crate::lifting::Lifting;

/// The sliced model and the way back, or why there is none.
pub(crate) fn slice(_: &Model, _: &Observation) -> Result<(Model, Box<dyn Lifting>), String> {
    Err("this version does not have it".into())
}
