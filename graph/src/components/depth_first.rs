//! The components of a graph that one worker holds whole: Tarjan's search, with one number for each state (Pearce,
//! *A space-efficient algorithm for finding strongly connected components*, 2016) and no recursion.
//!
//! That number is the state's region until the state is entered, and [`DONE`] once its component is known. In between it
//! is a rank above all regions, and the higher the earlier. Open states all have the region of the search's root, so an
//! edge costs one look-up.

use std::hint::select_unpredictable;

use statemill_cluster::Worker;

use super::DONE;
use crate::{Lists, NarrowVec, STEP_STATES, hear_stop};

/// On the way back, the row of the state so far up the path is loaded, and before that its start.
const AHEAD: usize = 4;

#[derive(Clone, Copy)]
struct Frame {
    state: u32,
    /// How many states were open once it was entered. It is a root if the rank that this gave it is never raised.
    depth: u32,
    next_edge: u32,
}

struct DepthFirst<'a, HasEdge> {
    edges: &'a Lists,
    has_edge: HasEdge,
    numbers: NarrowVec,
    /// A state's rank is at first this, less its depth.
    top: u64,
    region: u64,
    open: u32,
    path: Vec<Frame>,
    /// States that have left the path and wait for their root.
    waiting: Vec<u32>,
}

/// Calls `found` with each state that another stands for in its component, and that other. An edge counts if `has_edge`
/// says so of its position, and it stays in a region that is not [`DONE`]. The worker is alone.
pub(super) fn search(
    worker: &mut Worker,
    edges: &Lists,
    regions: NarrowVec,
    has_edge: impl Fn(usize) -> bool,
    mut found: impl FnMut(u32, u32),
) {
    let (states, (path, waiting)) = (edges.rows(), Default::default());
    let top = regions.iter().fold(DONE, u64::max) + states as u64 + 1;
    let mut search = DepthFirst { edges, has_edge, numbers: regions, top, region: DONE, open: 0, path, waiting };
    let mut frames = 0usize;
    // Most edges lead to later states, so from the last on, most searches are short and memory is read in order.
    for state in (0..states).rev() {
        search.region = search.numbers.get(state);
        let mut next = (search.region != DONE).then(|| search.enter(state));
        while let Some(frame) = next {
            next = search.advance(frame, &mut found);
            frames += 1;
            if frames.is_multiple_of(STEP_STATES) {
                hear_stop(worker);
                worker.report(Some(1.0 - state as f64 / states as f64), || "searching for internal cycles".into());
            }
        }
    }
}

impl<HasEdge: Fn(usize) -> bool> DepthFirst<'_, HasEdge> {
    #[inline(always)]
    fn enter(&mut self, state: usize) -> Frame {
        for &target in self.edges.row(state) {
            self.numbers.prefetch(target as usize);
            self.edges.prefetch_start(target as usize);
        }
        self.open += 1;
        self.numbers.set(state, self.top - u64::from(self.open));
        Frame { state: state as u32, depth: self.open, next_edge: 0 }
    }

    /// Goes through the edges that the frame has left, up to the first that leads somewhere new. Gives the next frame.
    #[inline(always)]
    fn advance(&mut self, frame: Frame, found: &mut impl FnMut(u32, u32)) -> Option<Frame> {
        let (state, row) = (frame.state as usize, self.edges.range(frame.state as usize));
        let (numbers, left) = (self.numbers.as_slice(), row.start + frame.next_edge as usize..row.end);
        let mut rank = numbers.get(state);
        for (edge, &target) in left.clone().zip(self.edges.items(left)) {
            let reached = select_unpredictable((self.has_edge)(edge), numbers.get(target as usize), DONE);
            if reached == self.region {
                self.numbers.set(state, rank);
                self.path.push(Frame { next_edge: (edge - row.start) as u32, ..frame });
                return Some(self.enter(target as usize));
            }
            rank = rank.max(reached);
        }
        if rank > self.top - u64::from(frame.depth) {
            self.numbers.set(state, rank);
            self.waiting.push(frame.state);
        } else {
            while let Some(member) = self.waiting.pop_if(|member| self.numbers.get(*member as usize) <= rank) {
                self.numbers.set(member as usize, DONE);
                found(member, frame.state);
            }
            self.numbers.set(state, DONE);
            self.open = frame.depth - 1;
        }
        if let Some(far) = self.path.len().checked_sub(2 * AHEAD) {
            self.edges.prefetch_start(self.path[far].state as usize);
            self.numbers.prefetch(self.path[far].state as usize);
            self.edges.prefetch_items(self.path[far + AHEAD].state as usize);
        }
        self.path.pop()
    }
}
