//! Peeling with no lists of predecessors. A state that comes too early waits for one successor, and is tried again once
//! that is peeled.
//!
//! States are tried in sweeps from the last to the first, as most steps lead to later states. One that has waited for an
//! earlier state is left to the next sweep. That keeps neighbours together in the order, which later passes follow too.
//! A search gives a level about the same numbers at all workers, so their states are compared by number.

use std::hint::select_unpredictable;

use statemill_cluster::Worker;
use statemill_storage::prefetch;

use crate::{Courier, LocalId, Lts, Near, Rows, STEP_STATES, Steps, Sweep, Worklist, hear_stop};

/// States are tried this many at a time, so that their cache misses overlap.
const BATCH: usize = if cfg!(debug_assertions) { 64 } else { 256 };
/// A state with more steps picks at random which to wait for, and so is tried a logarithmic number of times.
const SHORT_ROW: usize = 8;
/// A superstep costs about as much as moving this many states and edges to the leader.
const SUPERSTEP_WORTH: u64 = 128;
const FEW_SUPERSTEPS: u64 = 8;
/// A state is tried in vain if another worker peels its successor in the same superstep, so those are short. Tests take
/// shorter ones, to have several in a sweep.
const STEP_TRIES: usize = if cfg!(debug_assertions) { BATCH } else { STEP_STATES / 2 };
/// A sweep is thin when a superstep has fewer states than this for each worker.
const THIN_STEP: u64 = STEP_TRIES as u64 / 32;

/// Lists of the states that wait. Each link is a state counted from 1, or 0 for none.
struct Links {
    /// Two for each state, and then one for each ghost, which never waits.
    links: Vec<u32>,
    states: usize,
}

impl Links {
    /// Where the link to the latest that waits for this state or ghost is.
    #[inline(always)]
    fn place_of_latest(&self, near: Near) -> usize {
        near.index() + near.index().min(self.states)
    }

    #[inline(always)]
    fn latest(&self, awaited: Near) -> u32 {
        self.links[self.place_of_latest(awaited)]
    }

    /// The one that waited before this state, for the same successor.
    #[inline(always)]
    fn before(&self, state: LocalId) -> u32 {
        self.links[2 * state.index() + 1]
    }

    #[inline(always)]
    fn add(&mut self, state: LocalId, awaited: Near) {
        let latest = self.place_of_latest(awaited);
        self.links[2 * state.index() + 1] = std::mem::replace(&mut self.links[latest], state.0 + 1);
    }

    #[inline(always)]
    fn prefetch(&self, near: Near) {
        prefetch(self.links.as_ptr().wrapping_add(self.place_of_latest(near)));
    }
}

/// Names a region. The default one names none.
pub trait Label: Copy + Default + Eq {}

impl Label for u8 {}
impl Label for u64 {}

struct Peeling<L> {
    peeled: Vec<LocalId>,
    /// By state and ghost. One that is peeled is in no region.
    regions: Vec<L>,
    links: Links,
    /// The states to try in this sweep and in the next.
    sweeps: [Worklist; 2],
    /// Links that are yet to be followed, each with the number that the awaited state has at its owner.
    waking: Vec<[u32; 2]>,
}

/// The local states that reach no cycle of internal steps inside their region, other than a self-loop. The workers'
/// lists are parts of one order, in which every state comes after those that such steps lead to.
///
/// `regions` labels each local state and ghost, and `known` is the start of such a list. The order is cut short if it
/// takes so many supersteps that the leader would do better alone, as it may with at most `gather_limit` states and
/// edges. Collective.
pub fn successors_first<L: Label>(
    worker: &mut Worker,
    lts: &Lts,
    mut regions: Vec<L>,
    mut known: Vec<LocalId>,
    gather_limit: u64,
) -> Vec<LocalId> {
    debug_assert!(regions.len() == lts.near_len() && !regions.contains(&L::default()));
    known.reserve_exact(lts.len() - known.len());
    known.iter().for_each(|state| regions[state.index()] = L::default());
    let untried = Worklist::of(&regions[..lts.len()], |&region| region != L::default(), Sweep::Descending);
    let mut peeling = Peeling {
        peeled: known,
        regions,
        links: Links { links: vec![0; lts.len() + lts.near_len()], states: lts.len() },
        sweeps: [untried, Worklist::new(lts.len(), Sweep::Descending)],
        waking: Vec::new(),
    };
    let size = lts.total_states + lts.total_edges;
    let may_gather = worker.count() > 1 && size <= gather_limit;
    let most_supersteps = if may_gather { FEW_SUPERSTEPS + size / SUPERSTEP_WORTH } else { u64::MAX };
    let (mut batch, mut ghosts, mut told, mut is_thin) = (Vec::new(), Vec::new(), 0, false);
    for _ in 0..most_supersteps {
        let tried = peeling.step(lts, &mut batch, is_thin);
        let mut arrive = |[halves]: [u64; 1]| ghosts.push((Near(halves as u32), LocalId((halves >> 32) as u32)));
        let mut courier = Courier::new(worker);
        for states in peeling.peeled[std::mem::replace(&mut told, peeling.peeled.len())..].chunks(BATCH) {
            lts.prefetch_watchers(states);
            for &state in states {
                for (watcher, ghost) in lts.watchers(state) {
                    courier.post(watcher, [u64::from(state.0) << 32 | u64::from(ghost.0)], &mut arrive);
                }
            }
        }
        let is_busy = courier.has_sent() || !peeling.sweeps.iter().all(Worklist::is_empty);
        let [busy, tried] = courier.finish([is_busy.into(), tried as u64], arrive);
        if busy == 0 {
            break;
        }
        ghosts.iter().for_each(|(ghost, _)| peeling.regions[ghost.index()] = L::default());
        peeling.wake(ghosts.drain(..));
        is_thin = tried < THIN_STEP * worker.count() as u64;
        hear_stop(worker);
        let fraction = peeling.peeled.len() as f64 / lts.len().max(1) as f64;
        worker.report(Some(fraction), || "trimming states on no cycle".into());
    }
    peeling.peeled
}

impl<L: Label> Peeling<L> {
    /// Tries the latest states of the sweep, and gives their number. If the sweep `is_thin`, the next one joins it.
    fn step(&mut self, lts: &Lts, batch: &mut Vec<LocalId>, is_thin: bool) -> usize {
        let mut tried = 0;
        self.sweeps[0].rewind();
        while tried < STEP_TRIES {
            let [this, next] = &mut self.sweeps;
            if is_thin && (tried == 0 || this.is_empty()) {
                this.take_all(next);
            }
            this.pop_some(BATCH, batch);
            if batch.is_empty() {
                break;
            }
            tried += batch.len();
            match lts.rows().plain() {
                Some(rows) => self.try_all(batch, rows),
                None => self.try_all(batch, lts.rows()),
            }
        }
        tried
    }

    /// Whether a state has to wait is hard to predict, so the two kinds are told apart without a branch.
    #[inline(always)]
    fn try_all(&mut self, batch: &[LocalId], rows: Rows) {
        let (mut free, mut held) = ([LocalId(0); BATCH], [(LocalId(0), 0); BATCH]);
        let (mut free_count, mut held_count, regions) = (0, 0, &mut self.regions[..]);
        let (first_region, links) = (regions.as_ptr(), &self.links);
        rows.visit(
            batch,
            |state| prefetch(first_region.wrapping_add(state.index())),
            #[inline(always)]
            |state| {
                let awaited = awaited(state, rows, regions);
                let is_free = awaited == u64::MAX;
                regions[state.index()] = select_unpredictable(is_free, L::default(), regions[state.index()]);
                (free[free_count], held[held_count]) = (state, (state, awaited as u32));
                free_count += usize::from(is_free);
                held_count += usize::from(!is_free);
                links.prefetch(state.into());
                links.prefetch(Near(select_unpredictable(is_free, state.0, awaited as u32)));
            },
        );
        held[..held_count].iter().for_each(|&(state, awaited)| self.links.add(state, Near(awaited)));
        self.peeled.extend_from_slice(&free[..free_count]);
        self.wake(free[..free_count].iter().map(|&state| (state.into(), state)));
    }

    /// Follows all lists side by side. Each state or ghost comes with its number at its owner.
    #[inline]
    fn wake(&mut self, peeled: impl Iterator<Item = (Near, LocalId)>) {
        self.waking.clear();
        self.waking.extend(peeled.map(|(near, number)| [self.links.latest(near), number.0]));
        let mut links = &mut self.waking[..];
        while !links.is_empty() {
            let mut kept = 0;
            for position in 0..links.len() {
                links[kept] = links[position];
                kept += usize::from(links[kept][0] != 0);
            }
            links = &mut links[..kept];
            for [link, awaited] in &mut *links {
                let state = LocalId(*link - 1);
                self.sweeps[usize::from(state.0 > *awaited)].insert(state);
                *link = self.links.before(state);
            }
        }
    }
}

/// In the low half, a successor in the state's region that is not peeled: of a short row the earliest. If there is none,
/// all bits are set.
#[inline(always)]
fn awaited(state: LocalId, rows: Rows, regions: &[impl Label]) -> u64 {
    let (region, mut least) = (regions[state.index()], u64::MAX);
    let scrambler: u64 = if rows.degree(state) > SHORT_ROW { 0x9e37_79b9 << 32 | 1 } else { 1 };
    rows.steps_in_fours(
        state,
        #[inline(always)]
        |steps| {
            for (action, target @ Near(number)) in steps {
                let is_open = Steps::Internal.include(state, action, target) & (regions[target.index()] == region);
                let rank = select_unpredictable(is_open, u64::from(number).wrapping_mul(scrambler), u64::MAX);
                least = select_unpredictable(rank < least, rank, least);
            }
        },
    );
    least
}
