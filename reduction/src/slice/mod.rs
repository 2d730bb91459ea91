//! Cone of influence, dead variables and merged local steps.
//!
//! The first two change only the effects of rules, so a step takes the same nodes as in the source, and the result is
//! strongly bisimilar to it. Merging then leaves out states, and changes no value.

mod cone;
mod exclusion;
mod liveness;
mod merge;
mod processes;
mod quiet;
mod ranges;
mod units;
mod way_back;

use statemill_model::Model;

use self::processes::Processes;
use self::way_back::WayBack;
use crate::lifting::Lifting;
use crate::{Horizon, Observation};

/// The sliced model and the way back, or why there is none.
pub(crate) fn slice(source: &Model, observation: &Observation) -> Result<(Model, Box<dyn Lifting>), String> {
    let mut trimmed = source.clone();
    let mut is_trimmed = cone::trim(&mut trimmed, observation);
    if Processes::of(&trimmed, observation).is_some_and(|processes| liveness::reset_dead(&mut trimmed, &processes)) {
        is_trimmed = true;
        // A store to a dead variable may have been all that read a global or a field.
        cone::trim(&mut trimmed, observation);
    }
    let counts_steps = observation.horizon == Horizon::Steps;
    let processes = if counts_steps { None } else { Processes::of(&trimmed, observation) };
    let merged = processes.and_then(|processes| merge::merge(&trimmed, &processes, observation));
    let (model, movers) = match merged {
        Some(merged) => merged,
        None if is_trimmed => (trimmed.clone(), Vec::new()),
        None if counts_steps => return Err("every value may matter, and the property counts steps".into()),
        None => return Err("every value and every step may matter".into()),
    };
    Ok((model, Box::new(WayBack { trimmed, movers })))
}
