//! Peels off states that no open state of their region leads to, or that lead to none. Each is a component of its own.

use statemill_cluster::Worker;

use super::{DONE, Search};
use crate::flood::{Direction, Flood};
use crate::{LocalId, NarrowVec};

impl Search<'_> {
    pub(super) fn trim(&mut self, worker: &mut Worker, direction: Direction) {
        let (lts, mut work) = (self.lts, direction.worklist(self.lts));
        let mut count = Count { regions: &self.regions, degrees: NarrowVec::zeros(lts.len()) };
        self.open_states().for_each(|state| work.insert(state));
        count.run(worker, lts, direction, &mut work);
        let degrees = count.degrees;
        self.open_states().filter(|state| degrees.get(state.index()) == 0).for_each(|state| work.insert(state));
        let mut peel = Peel { regions: &self.regions, degrees, peeled: Vec::new() };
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
}
