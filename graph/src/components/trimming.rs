//! Peels off states that no open state of their region leads to. Each is a component of its own.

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
        Peel { search: self, degrees }.run(worker, lts, direction, &mut work);
    }
}

struct Count<'a> {
    regions: &'a NarrowVec,
    degrees: NarrowVec,
}

impl Flood<2> for Count<'_> {
    const PURPOSE: &'static str = "counting internal steps";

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

struct Peel<'a, 'graph> {
    search: &'a mut Search<'graph>,
    degrees: NarrowVec,
}

impl Flood<2> for Peel<'_, '_> {
    const PURPOSE: &'static str = "trimming states on no cycle";

    #[inline]
    fn depart(&mut self, state: LocalId) -> [u64; 2] {
        let region = self.search.regions.get(state.index());
        self.search.regions.set(state.index(), DONE);
        [0, region]
    }

    #[inline]
    fn arrive(&mut self, state: LocalId, [_, region]: [u64; 2]) -> bool {
        if self.search.regions.get(state.index()) != region {
            return false;
        }
        let degree = self.degrees.get(state.index()) - 1;
        self.degrees.set(state.index(), degree);
        degree == 0
    }
}
