//! Random walks before the search, which learn how many bits each variable is likely to need.
//!
//! They are seeded and limited by work done, not by time, so every worker arrives at the same layout.

use std::collections::BTreeSet;

use statemill_model::{Demand, Interpreter, Model, NodeId, StepEnd};
use statemill_storage::hash_state;

use crate::extents::Extents;

/// Walking stops when it has found nothing new in this many steps, nor in the later half of all steps.
const PATIENCE: usize = 1500;
/// In cells and nodes looked at: about a twentieth of a second.
const WORK_LIMIT: usize = 4_000_000;
const WALK_LENGTH: usize = 1000;
/// Each walk keeps one bias for about this many steps.
const BIAS_LENGTH: u32 = 100;

/// The extents that the walks came across, or what the model lacks room for.
pub(crate) fn sample(model: &Model, interpreter: &mut Interpreter<'_>) -> Result<Extents, Vec<Demand>> {
    let mut extents = Extents::initial(model);
    let mut random = fastrand::Rng::with_seed(0);
    let mut demands = BTreeSet::new();
    let (mut state, mut next) = (Vec::new(), Vec::new());
    let (mut work, mut last_news, mut remaining, mut bias) = (0, 0, 0, 0);
    for step_number in 0.. {
        if work > WORK_LIMIT || step_number > PATIENCE + 2 * last_news || model.initial_states.is_empty() {
            break;
        }
        if remaining == 0 {
            state.clone_from(&model.initial_states[random.usize(..model.initial_states.len())]);
            remaining = WALK_LENGTH;
        }
        if random.u32(..BIAS_LENGTH) == 0 {
            bias = random.u64(..);
        }
        let mut total_weight = 0;
        let entered_before = interpreter.nodes_entered();
        interpreter.steps(&state, |step| match step.end {
            StepEnd::State(successor) => {
                let weight = weight(step.path, bias);
                total_weight += weight;
                if random.u64(..total_weight) < weight {
                    successor.clone_into(&mut next);
                }
            }
            StepEnd::Outgrown(demand) => drop(demands.insert(demand)),
            StepEnd::Fault(_) => {}
        });
        work += state.len() / 2 + interpreter.nodes_entered() - entered_before;
        remaining = if total_weight == 0 { 0 } else { remaining - 1 };
        if total_weight > 0 {
            std::mem::swap(&mut state, &mut next);
            if extents.include(model, &state) {
                last_news = step_number;
            }
        }
    }
    if demands.is_empty() { Ok(extents) } else { Err(demands.into_iter().collect()) }
}

/// A bias favours some processes and transitions over others. Even walks rarely fill a queue or drain a place.
fn weight(path: &[NodeId], bias: u64) -> u64 {
    1 << path.iter().take(4).map(|node| hash_state(&[bias, u64::from(node.0)]) % 6).sum::<u64>()
}
