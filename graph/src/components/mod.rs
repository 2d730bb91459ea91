//! Strongly connected components of the internal edges that stay inside a region.
//!
//! Workers alternate trimming and colouring (Orzan, *On Distributed Verification and Verified Distribution*, 2004),
//! which split regions without ever splitting a component. The leader finishes a small remainder depth first.

mod colouring;
mod depth_first;
mod remainder;
mod trimming;

use statemill_cluster::Worker;

use crate::flood::Direction;
use crate::{LocalId, Lts, NarrowVec, Near, Steps};

/// The region of a state whose component is known.
const DONE: u64 = 0;

/// For each local state, the [`StateId`](crate::StateId) of the member that stands for its component.
///
/// `regions` labels each local state and ghost; an edge between different labels does not count. Once the states that
/// are left have at most `gather_limit` states and edges between them, the leader finishes alone. Collective.
pub fn components(worker: &mut Worker, lts: &Lts, regions: &NarrowVec, gather_limit: u64) -> NarrowVec {
    let gather_limit = if worker.count() == 1 { u64::MAX } else { gather_limit };
    let mut search = Search::new(lts, regions);
    for pass in 0.. {
        let direction = if pass % 2 == 0 { Direction::Backward } else { Direction::Forward };
        if search.finish_if_small(worker, gather_limit) {
            break;
        }
        search.trim(worker, direction);
        if search.finish_if_small(worker, gather_limit) {
            break;
        }
        search.colour(worker, direction, pass);
        search.collect_roots(worker, direction.reversed());
    }
    search.roots
}

struct Search<'a> {
    lts: &'a Lts,
    /// The same for all states of a component.
    regions: NarrowVec,
    roots: NarrowVec,
}

impl<'a> Search<'a> {
    fn new(lts: &'a Lts, labels: &NarrowVec) -> Self {
        let region = |state: LocalId| {
            if steps_within(lts, labels, state).next().is_some() { labels.get(state.index()) + 1 } else { DONE }
        };
        let roots = lts.states().map(|state| lts.numbering.global(state).0).collect();
        Self { lts, regions: lts.states().map(region).collect(), roots }
    }

    fn open_states(&self) -> impl Iterator<Item = LocalId> {
        self.lts.states().filter(|state| self.regions.get(state.index()) != DONE)
    }
}

/// The targets of the state's internal steps that stay in its region.
#[inline(always)]
fn steps_within(lts: &Lts, regions: &NarrowVec, state: LocalId) -> impl Iterator<Item = Near> {
    let region = regions.get(state.index());
    let internal = lts.steps(state).filter(move |&(action, target)| Steps::Internal.include(state, action, target));
    internal.map(|(_, target)| target).filter(move |target| regions.get(target.index()) == region)
}
