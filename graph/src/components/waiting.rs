//! Peeling on a worker that is alone, with no lists of predecessors. A state is tried from the last to the first, as most
//! steps lead to later states. One that comes too early waits for one successor, and is tried again once that is peeled.

use std::hint::select_unpredictable;

use statemill_cluster::Worker;
use statemill_storage::prefetch;

use crate::{LocalId, Lts, NarrowSlice, NarrowVec, Near, Rows, STEP_STATES, Steps, Sweep, Worklist, hear_stop};

/// States are tried this many at a time, so that their cache misses overlap.
const BATCH: usize = 64;
/// A state with more steps picks at random which to wait for, and so is tried a logarithmic number of times.
const SHORT_ROW: usize = 8;

/// Each is a state counted from 1, or 0 for none.
type Links = [u32; 2];
/// The latest to wait for this state.
const LATEST: usize = 0;
/// The one that waited before this state, for the same successor.
const BEFORE: usize = 1;

struct Peeling {
    peeled: Vec<LocalId>,
    is_peeled: Vec<u64>,
    links: Vec<Links>,
    woken: Worklist,
    /// Links that are yet to be followed.
    waking: Vec<u32>,
}

/// See [`successors_first`](super::successors_first).
pub(super) fn peel_alone(worker: &mut Worker, lts: &Lts, regions: &NarrowVec) -> Vec<LocalId> {
    let mut peeling = Peeling {
        peeled: Vec::with_capacity(lts.len()),
        is_peeled: vec![0; lts.len().div_ceil(64)],
        links: vec![[0; 2]; lts.len()],
        woken: Worklist::new(lts.len(), Sweep::Descending),
        waking: Vec::new(),
    };
    let (mut untried, mut batch) = (lts.len() as u32, Vec::new());
    for batches in 1usize.. {
        if untried > 0 {
            let first = untried.saturating_sub(BATCH as u32);
            batch.clear();
            batch.extend((first..std::mem::replace(&mut untried, first)).rev().map(LocalId));
        } else {
            peeling.woken.pop_some(BATCH, &mut batch);
        }
        if batch.is_empty() {
            break;
        }
        match (lts.rows().plain(), regions.as_slice().narrow()) {
            (Some(rows), Some(regions)) => peeling.try_all(&batch, rows, regions),
            _ => peeling.try_all(&batch, lts.rows(), regions.as_slice()),
        }
        if batches.is_multiple_of(STEP_STATES / BATCH) {
            hear_stop(worker);
            let fraction = peeling.peeled.len() as f64 / lts.len() as f64;
            worker.report(Some(fraction), || "trimming states on no cycle".into());
        }
    }
    peeling.peeled
}

impl Peeling {
    /// Whether a state has to wait is hard to predict, so the two kinds are told apart without a branch.
    #[inline(always)]
    fn try_all(&mut self, batch: &[LocalId], rows: Rows, regions: NarrowSlice) {
        let (mut free, mut held) = ([LocalId(0); BATCH], [(LocalId(0), 0); BATCH]);
        let (mut free_count, mut held_count, is_peeled) = (0, 0, &mut self.is_peeled[..]);
        rows.visit(
            batch,
            |state| regions.prefetch(state.index()),
            #[inline(always)]
            |state| {
                let awaited = awaited(state, rows, regions, is_peeled);
                let is_free = awaited == u64::MAX;
                is_peeled[state.index() / 64] |= u64::from(is_free) << (state.index() % 64);
                (free[free_count], held[held_count]) = (state, (state, awaited as u32));
                free_count += usize::from(is_free);
                held_count += usize::from(!is_free);
                prefetch(
                    self.links.as_ptr().wrapping_add(select_unpredictable(is_free, state.0, awaited as u32) as usize),
                );
            },
        );
        for &(state, awaited) in &held[..held_count] {
            self.links[state.index()][BEFORE] =
                std::mem::replace(&mut self.links[awaited as usize][LATEST], state.0 + 1);
        }
        self.peeled.extend_from_slice(&free[..free_count]);
        self.wake(&free[..free_count]);
    }

    /// Follows all lists side by side.
    #[inline]
    fn wake(&mut self, peeled: &[LocalId]) {
        self.waking.clear();
        self.waking.extend(peeled.iter().map(|state| self.links[state.index()][LATEST]));
        let mut links = &mut self.waking[..];
        while !links.is_empty() {
            let mut kept = 0;
            for position in 0..links.len() {
                links[kept] = links[position];
                kept += usize::from(links[kept] != 0);
            }
            links = &mut links[..kept];
            for link in &mut *links {
                self.woken.insert(LocalId(*link - 1));
                *link = self.links[*link as usize - 1][BEFORE];
            }
        }
    }
}

/// In the low half, a successor in the state's region that is not peeled: of a short row the earliest. If there is none,
/// all bits are set.
#[inline(always)]
fn awaited(state: LocalId, rows: Rows, regions: NarrowSlice, is_peeled: &[u64]) -> u64 {
    let (region, mut least) = (regions.get(state.index()), u64::MAX);
    let scrambler: u64 = if rows.degree(state) > SHORT_ROW { 0x9e37_79b9 << 32 | 1 } else { 1 };
    rows.steps_in_fours(
        state,
        #[inline(always)]
        |steps| {
            for (action, target @ Near(number)) in steps {
                let is_inside =
                    Steps::Internal.include(state, action, target) & (regions.get(target.index()) == region);
                let is_open = is_peeled[target.index() / 64] >> (number % 64) & 1 == 0;
                let rank =
                    select_unpredictable(is_inside & is_open, u64::from(number).wrapping_mul(scrambler), u64::MAX);
                least = select_unpredictable(rank < least, rank, least);
            }
        },
    );
    least
}
