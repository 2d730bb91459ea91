//! Peels off states that no open state of their region leads to, or that lead to none. Each is a component of its own.

use statemill_cluster::Worker;

use super::waiting::peel_alone;
use super::{DONE, Search};
use crate::flood::{Direction, Flood};
use crate::{LocalId, Lts, NarrowVec, Steps};

/// A superstep costs about as much as moving this many states and edges to the leader.
const SUPERSTEP_WORTH: u64 = 128;
const FEW_SUPERSTEPS: u64 = 8;

/// The local states that reach no cycle of internal steps inside their region, other than a self-loop. The workers'
/// lists are parts of one order, in which every state comes after those that such steps lead to.
///
/// `regions` labels each local state and ghost. The order is cut short if it takes so many supersteps that the leader
/// would do better alone, as it may with at most `gather_limit` states and edges. Collective.
pub fn successors_first(worker: &mut Worker, lts: &Lts, regions: &NarrowVec, gather_limit: u64) -> Vec<LocalId> {
    if worker.count() == 1 {
        return peel_alone(worker, lts, regions);
    }
    let (mut degrees, mut work) = (NarrowVec::zeros(lts.len()), Direction::Backward.worklist(lts));
    for state in lts.states() {
        lts.prefetch_ahead(state, |target| regions.prefetch(target.index()));
        let region = regions.get(state.index());
        let mut degree = 0;
        for (action, to) in lts.steps(state) {
            degree += u64::from(Steps::Internal.include(state, action, to) & (regions.get(to.index()) == region));
        }
        match degree {
            0 => work.insert(state),
            degree => degrees.set(state.index(), degree),
        }
    }
    let size = lts.total_states + lts.total_edges;
    let may_gather = size <= gather_limit;
    let most_supersteps = if may_gather { FEW_SUPERSTEPS + size / SUPERSTEP_WORTH } else { u64::MAX };
    let mut peel = Peel { regions, degrees, peeled: Vec::with_capacity(lts.len()), most_supersteps };
    peel.run(worker, lts, Direction::Backward, &mut work);
    peel.peeled
}

impl Search<'_> {
    pub(super) fn trim(&mut self, worker: &mut Worker, direction: Direction) {
        let (lts, mut work) = (self.lts, direction.worklist(self.lts));
        let mut count = Count { regions: &self.regions, degrees: NarrowVec::zeros(lts.len()) };
        self.open_states().for_each(|state| work.insert(state));
        count.run(worker, lts, direction, &mut work);
        let degrees = count.degrees;
        self.open_states().filter(|state| degrees.get(state.index()) == 0).for_each(|state| work.insert(state));
        let mut peel = Peel { regions: &self.regions, degrees, peeled: Vec::new(), most_supersteps: u64::MAX };
        peel.run(worker, lts, direction, &mut work);
        peel.peeled.into_iter().for_each(|state| self.regions.set(state.index(), DONE));
    }
}

struct Count<'a> {
    regions: &'a NarrowVec,
    degrees: NarrowVec,
}

impl Flood<2> for Count<'_> {
    const PURPOSE: Option<&'static str> = Some("counting internal steps");

    #[inline]
    fn depart(&mut self, state: LocalId) -> [u64; 2] {
        [0, self.regions.get(state.index())]
    }

    #[inline]
    fn arrive(&mut self, state: LocalId, [_, region]: [u64; 2]) -> bool {
        let state = state.index();
        self.degrees.set(state, self.degrees.get(state) + u64::from(self.regions.get(state) == region));
        false
    }
}

struct Peel<'a> {
    regions: &'a NarrowVec,
    degrees: NarrowVec,
    peeled: Vec<LocalId>,
    most_supersteps: u64,
}

impl Flood<2> for Peel<'_> {
    const PURPOSE: Option<&'static str> = Some("trimming states on no cycle");

    #[inline(always)]
    fn depart(&mut self, state: LocalId) -> [u64; 2] {
        self.peeled.push(state);
        [0, self.regions.get(state.index())]
    }

    #[inline(always)]
    fn arrive(&mut self, state: LocalId, [_, region]: [u64; 2]) -> bool {
        self.regions.get(state.index()) == region && self.degrees.decrement(state.index()) == 0
    }

    #[inline(always)]
    fn prefetch(&self, state: usize) {
        self.regions.prefetch(state);
        self.degrees.prefetch(state);
    }

    fn most_supersteps(&self) -> u64 {
        self.most_supersteps
    }
}
