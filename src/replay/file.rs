//! Follows a recorded trace through the transitions of a `.aut` file.

use std::path::Path;

use statemill_aut::{AutFile, Hiding};
use statemill_graph::LocalId;

use super::{Followed, RecordedTrace};
use crate::file_check::step_text;
use crate::record::Cause;
use crate::system::hash_of_file;
use crate::trace::{STATE_NUMBER, STUTTER};
use crate::{Refusal, Trace};

pub(super) fn follow(path: &Path, trace: &RecordedTrace, cause: Option<Cause>) -> Result<Followed, Refusal> {
    let mut outcomes = statemill_cluster::simulate(1, 1, |worker| {
        let file = statemill_aut::read(worker, path, &Hiding::default())?;
        Ok((hash_of_file(file.checksum), walk(&file, trace, cause)))
    });
    outcomes.remove(0)
}

fn walk(AutFile { lts, labels, .. }: &AutFile, trace: &RecordedTrace, cause: Option<Cause>) -> Result<Trace, String> {
    let RecordedTrace { states, steps, loop_start } = trace;
    let numbers = states.iter().map(|state| {
        let number = state.get(STATE_NUMBER)?;
        number.as_u64().or_else(|| number.as_str()?.parse().ok())
    });
    let numbers: Vec<_> = numbers.collect::<Option<_>>().ok_or("a state has no number")?;
    let has_number = |state: &LocalId, at: usize| lts.names.get(state.index()) == numbers[at];
    let mut state = *lts.initial.iter().find(|state| has_number(state, 0)).ok_or("the initial state differs")?;
    let stutters = *loop_start == Some(states.len() - 1) && steps.last().is_some_and(|step| step == STUTTER);
    let arrivals = (1..states.len()).chain(loop_start.filter(|_| !stutters));
    for (taken, (step, at)) in (1..).zip(steps.iter().zip(arrivals)) {
        let fitting = lts.steps(state).filter_map(|(action, target)| {
            lts.local(target).filter(|target| has_number(target, at) && step_text(labels, action) == *step)
        });
        state = fitting.min().ok_or_else(|| format!("step {taken} (`{step}`) cannot be taken, or leads elsewhere"))?;
    }
    if (stutters || cause.is_some()) && lts.steps(state).len() > 0 {
        return Err("every step can be taken, but it does not end as recorded".into());
    }
    Ok(Trace::of_numbers(numbers, steps.clone(), *loop_start))
}
