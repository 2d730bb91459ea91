//! From a run of a reduced model to a run of the model that it was made from.

use rustc_hash::FxHashMap;
use statemill_model::{Model, Run, Valuation};

/// A loop is unrolled until a real state repeats, which a counter that was sliced away can put off for very long.
const MOST_UNROLLED_STEPS: usize = 1 << 20;

/// The way back from a reduction under which a state stands for others. An initial state stands for the initial state
/// at the same position, and agrees with every state that it stands for on all that is observed, on having steps, and
/// on having a step that faults or fails an assertion.
pub(crate) trait Lifting: Send + Sync {
    /// The states that `source` goes through, after `real`, when the reduced model steps from `from` to `to`.
    /// `from` stands for `real`, and `to` stands for the last of them.
    fn follow(&self, source: &Model, real: &[i64], from: &[i64], to: &[i64]) -> Vec<Valuation>;

    /// What follows the steps of one run in turn, from its start, and may remember the way so far.
    fn follower(&self) -> Follower<'_> {
        Box::new(|source, real, from, to| self.follow(source, real, from, to))
    }
}

pub(crate) type Follower<'a> = Box<dyn FnMut(&Model, &[i64], &[i64], &[i64]) -> Vec<Valuation> + 'a>;

/// The real run, and where its loop starts if `run` has one. `None` if the loop does not close soon enough.
pub(crate) fn lift(
    lifting: &dyn Lifting,
    [source, reduced]: [&Model; 2],
    run: &Run,
    loop_start: Option<usize>,
) -> Option<(Run, Option<usize>)> {
    let mut states = run.states();
    let mut from = states.next().expect("a run has a state");
    let initial = reduced.initial_states.iter().position(|state| *state == from).expect("a run starts at a start");
    let mut real = Run::from_iter([source.initial_states[initial].clone()]);
    let mut follower = lifting.follower();
    let mut follow = |real: &Run, to: Valuation| {
        let way = follower(source, real.last().expect("it has the initial state"), &from, &to);
        from = to;
        way
    };
    for to in states.by_ref().take(loop_start.unwrap_or(usize::MAX)) {
        follow(&real, to).iter().for_each(|state| real.push(state));
    }
    let Some(loop_start) = loop_start else { return Some((real, None)) };

    let turn: Run = states.chain(run.states().nth(loop_start)).collect();
    let mut turn_starts = FxHashMap::default();
    let most = real.len() + MOST_UNROLLED_STEPS.min((1 << 24) / source.state_cells().max(1)).max(64 * turn.len());
    while real.len() <= most {
        turn_starts.insert(real.last()?.to_vec(), real.len() - 1);
        for (step, to) in (1..).zip(turn.states()) {
            let way = follow(&real, to);
            let closes_at = way.last().and_then(|end| turn_starts.get(end)).filter(|_| step == turn.len());
            way[..way.len() - usize::from(closes_at.is_some())].iter().for_each(|state| real.push(state));
            if let Some(&start) = closes_at {
                return Some((real, Some(start)));
            }
        }
    }
    None
}
