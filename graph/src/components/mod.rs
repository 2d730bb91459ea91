//! Strongly connected components of the internal edges that stay inside a region.
//!
//! Workers alternate trimming and colouring (Orzan, *On Distributed Verification and Verified Distribution*, 2004),
//! which split regions without ever splitting a component. The leader finishes a small remainder depth first.

mod colouring;
mod depth_first;
mod remainder;
mod trimming;
mod waiting;

use statemill_cluster::Worker;

pub use self::waiting::{Label, successors_first};
use crate::flood::Direction;
use crate::{LocalId, Lts, NarrowVec, Near, Steps};

/// The region of a state whose component is known.
const DONE: u64 = 0;

/// For each local state, the [`StateId`](crate::StateId) of the member that stands for its component.
///
/// `regions` labels each local state and ghost; an edge between different labels does not count. Once the states that
/// are left have at most `gather_limit` states and edges between them, the leader finishes alone. Collective.
pub fn components(worker: &mut Worker, lts: &Lts, regions: &NarrowVec, gather_limit: u64) -> NarrowVec {
    let region = |state: LocalId| {
        if targets(lts, regions, state).any(|(_, is_within)| is_within) { regions.get(state.index()) + 1 } else { DONE }
    };
    Search::new(lts, lts.states().map(region).collect()).run(worker, Direction::Backward, gather_limit)
}

/// Like [`components`], once [`successors_first`] has found states that reach no cycle.
pub fn components_besides(
    worker: &mut Worker,
    lts: &Lts,
    regions: &NarrowVec,
    acyclic: &[LocalId],
    gather_limit: u64,
) -> NarrowVec {
    let mut regions: NarrowVec = regions.iter().take(lts.len()).map(|label| label + 1).collect();
    acyclic.iter().for_each(|state| regions.set(state.index(), DONE));
    Search::new(lts, regions).run(worker, Direction::Forward, gather_limit)
}

struct Search<'a> {
    lts: &'a Lts,
    /// The same for all states of a component.
    regions: NarrowVec,
    /// An open state stands for itself.
    roots: NarrowVec,
}

impl<'a> Search<'a> {
    fn new(lts: &'a Lts, regions: NarrowVec) -> Self {
        Self { lts, regions, roots: lts.states().map(|state| lts.numbering.global(state).0).collect() }
    }

    fn run(mut self, worker: &mut Worker, mut direction: Direction, gather_limit: u64) -> NarrowVec {
        if worker.count() == 1 {
            self.finish_in_place(worker);
            return self.roots;
        }
        for pass in 0.. {
            if self.finish_if_small(worker, gather_limit) {
                break;
            }
            self.trim(worker, direction);
            if self.finish_if_small(worker, gather_limit) {
                break;
            }
            self.colour(worker, direction, pass);
            direction = direction.reversed();
            self.collect_roots(worker, direction);
        }
        self.roots
    }

    fn open_states(&self) -> impl DoubleEndedIterator<Item = LocalId> {
        self.lts.states().filter(|state| self.regions.get(state.index()) != DONE)
    }
}

/// The target of each of the state's steps, and whether that step is internal and stays in the region.
#[inline(always)]
fn targets(lts: &Lts, regions: &NarrowVec, state: LocalId) -> impl Iterator<Item = (Near, bool)> {
    let (region, regions) = (regions.get(state.index()), regions.as_slice());
    let is_within =
        move |action, to: Near| Steps::Internal.include(state, action, to) & (regions.get(to.index()) == region);
    lts.steps(state).map(move |(action, target)| (target, is_within(action, target)))
}
