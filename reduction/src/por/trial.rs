//! A short, repeatable walk that tells whether the candidates are worth trying in every state.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use statemill_model::{Interpreter, Model, StepEnd};

const MOST_STEPS: usize = 2000;
const MOST_WORK: usize = 1 << 20;
const RESTART_AFTER: usize = 500;
/// With fewer states than this the walk says little, and the search may well be short anyway.
const LEAST_STATES: usize = 300;
/// Steps must be left out in one state of so many.
const RAREST_GAIN: usize = 100;

pub(super) fn is_futile(model: &Model, reduced: &Model) -> bool {
    let (mut of_model, mut of_reduced) = (Interpreter::new(model), Interpreter::new(reduced));
    let (mut seen, mut gains, mut next) = (FxHashSet::default(), 0, None);
    for step in 0..MOST_STEPS {
        let Some(state) =
            next.take().filter(|_| step % RESTART_AFTER > 0).or_else(|| model.initial_states.first().cloned())
        else {
            break;
        };
        let (mut all, mut kept) = (0, 0);
        of_model.steps(&state, |step| all += usize::from(matches!(step.end, StepEnd::State(_))));
        of_reduced.steps(&state, |found| {
            if let StepEnd::State(successor) = found.end {
                kept += 1;
                if (FxBuildHasher.hash_one((step, kept, successor)) as usize).is_multiple_of(kept) {
                    next = Some(successor.to_vec());
                }
            }
        });
        gains += usize::from(seen.insert(FxBuildHasher.hash_one(&state)) && kept < all);
        if gains * RAREST_GAIN >= MOST_STEPS || of_model.nodes_entered() + step * state.len() / 8 > MOST_WORK {
            break;
        }
    }
    seen.len() >= LEAST_STATES && gains * RAREST_GAIN < seen.len()
}
