//! Passes values along the edges of an [`Lts`], from worker to worker, until no state has anything left to pass on.
//!
//! A record goes once to each ghost, however many edges lead there. A [`Graph`](crate::Graph) has no ghosts, and its
//! [flood](crate::search::Edges::flood) sends one along each edge, in any layer.

use statemill_cluster::Worker;

use crate::{Action, Courier, Lists, LocalId, Lts, Near, Steps, Sweep, Worklist, hear_stop};

/// A superstep ends after this many states. Otherwise one worker would flood its whole shard
/// while the others, having run dry once, wait for the next step.
pub const STEP_STATES: usize = 1 << 13;
/// States leave the worklist this many at a time, so that their cache misses overlap.
const BATCH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub(crate) fn reversed(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }

    pub fn worklist(self, lts: &Lts) -> Worklist {
        Worklist::new(lts.len(), if self == Self::Forward { Sweep::Ascending } else { Sweep::Descending })
    }
}

/// What a flood computes. A record is a number, then `N - 1` values. Forwards the number is the state that it has
/// reached; backwards, the state or ghost that it has left.
pub trait Flood<const N: usize> {
    /// What the flood is for, if it is to report its progress.
    const PURPOSE: Option<&str>;
    const STEPS: Steps = Steps::Internal;

    /// Called some time after `state` has left the worklist.
    fn depart(&mut self, state: LocalId) -> [u64; N];

    /// Called for each edge followed. Says whether `state` is to join the worklist.
    fn arrive(&mut self, state: LocalId, record: [u64; N]) -> bool;

    /// Starts loading what is read of a state or ghost.
    fn prefetch(&self, _state: usize) {}

    /// Empties all workers' worklists.
    #[inline]
    fn run(&mut self, worker: &mut Worker, lts: &Lts, direction: Direction, work: &mut Worklist) {
        // The lists are not made for a flood that never gets going.
        let sources = || (direction == Direction::Backward).then(|| lts.sources_with_loops(Self::STEPS));
        let (mut batch, mut arrivals) = (Vec::new(), Vec::new());
        for step in 1u64.. {
            let mut courier = Courier::new(worker);
            let mut taken = 0;
            while taken < STEP_STATES && !work.is_empty() {
                work.pop_some(BATCH, &mut batch);
                taken += batch.len();
                let sources = sources();
                if batch.len() > 1 {
                    batch.iter().for_each(|state| self.prefetch(state.index()));
                    sources.inspect(|_| lts.prefetch_watchers(&batch));
                    match sources {
                        Some(sources) => sources.prefetch(&batch, |source| self.prefetch(source as usize)),
                        None => lts.prefetch_steps(&batch, |target| self.prefetch(target.index())),
                    }
                }
                for &state in &batch {
                    let mut record = self.depart(state);
                    if sources.is_some() {
                        record[0] = state.0.into();
                        deliver(self, sources, work, record);
                    }
                    let mut post = |(to, number): (_, u32)| {
                        record[0] = number.into();
                        courier.post(to, record, |record| arrive(self, sources, work, &mut arrivals, record));
                    };
                    if sources.is_some() {
                        lts.watchers(state).for_each(|(watcher, ghost)| post((watcher, ghost.0)));
                    } else {
                        let is_followed = |&(action, target): &(Action, _)| Self::STEPS.include(state, action, target);
                        for target in lts.steps(state).filter(is_followed).map(|(_, target)| lts.id(target)) {
                            post((lts.numbering.owner(target), lts.numbering.local(target).0));
                        }
                    }
                }
                deliver_all(self, sources, work, &mut arrivals);
            }
            let busy = courier.has_sent() || !work.is_empty();
            if courier.finish([busy.into()], |record| arrive(self, sources(), work, &mut arrivals, record)) == [0] {
                return;
            }
            if !arrivals.is_empty() {
                deliver_all(self, sources(), work, &mut arrivals);
            }
            hear_stop(worker);
            if let Some(purpose) = Self::PURPOSE {
                worker.report(None, || format!("{purpose}, step {step}"));
            }
        }
    }
}

/// Records are delivered a batch at a time, so that their cache misses overlap.
#[inline(always)]
fn arrive<const N: usize, F: Flood<N> + ?Sized>(
    flood: &mut F,
    sources: Option<&Lists>,
    work: &mut Worklist,
    arrivals: &mut Vec<[u64; N]>,
    record: [u64; N],
) {
    arrivals.push(record);
    if arrivals.len() == BATCH {
        deliver_all(flood, sources, work, arrivals);
    }
}

#[inline(never)]
fn deliver_all<const N: usize, F: Flood<N> + ?Sized>(
    flood: &mut F,
    sources: Option<&Lists>,
    work: &mut Worklist,
    arrivals: &mut Vec<[u64; N]>,
) {
    let mut named = [Near(0); BATCH];
    for (near, record) in named.iter_mut().zip(&*arrivals) {
        *near = Near(record[0] as u32);
        flood.prefetch(near.index());
    }
    if let Some(sources) = sources {
        sources.prefetch(&named[..arrivals.len()], |source| flood.prefetch(source as usize));
    }
    arrivals.drain(..).for_each(|record| deliver(flood, sources, work, record));
}

#[inline(always)]
fn deliver<const N: usize, F: Flood<N> + ?Sized>(
    flood: &mut F,
    sources: Option<&Lists>,
    work: &mut Worklist,
    record: [u64; N],
) {
    let named = [record[0] as u32];
    for &state in sources.map_or(&named[..], |sources| sources.row(record[0] as usize)) {
        let is_left_out = F::STEPS == Steps::Internal && sources.is_some() && [state] == named;
        if !is_left_out && flood.arrive(LocalId(state), record) {
            work.insert(LocalId(state));
        }
    }
}
