//! The components of a graph that one worker holds whole: Tarjan's search, with one number for each state (Pearce,
//! *A space-efficient algorithm for finding strongly connected components*, 2016) and no recursion.

use statemill_cluster::Worker;

use crate::Lists;

const UNSEEN: u32 = 0;
/// The rank of a state whose component is known, which never lowers an open state's.
const CLOSED: u32 = u32::MAX;

struct Frame {
    state: u32,
    /// The rank that the state was given on entry. It is a root if that is never lowered.
    entry_rank: u32,
    next_edge: u32,
}

struct DepthFirst<'a> {
    edges: &'a Lists,
    ranks: Vec<u32>,
    roots: Vec<u32>,
    open: u32,
    path: Vec<Frame>,
    /// States that have left the path and wait for their root.
    waiting: Vec<u32>,
}

/// For each state, the member that stands for its component.
pub(super) fn roots(worker: &Worker, edges: &Lists) -> Vec<u32> {
    let states = edges.rows();
    let (ranks, roots) = (vec![UNSEEN; states], vec![0; states]);
    let mut search = DepthFirst { edges, ranks, roots, open: 0, path: Vec::new(), waiting: Vec::new() };
    // Most edges lead to later states, so from the last on, most searches are short and memory is read in order.
    for state in (0..states).rev() {
        if search.ranks[state] == UNSEEN {
            worker.report(Some(1.0 - state as f64 / states as f64), || "searching for internal cycles".into());
            search.enter(state as u32);
            while let Some(frame) = search.path.pop() {
                search.advance(frame);
            }
        }
    }
    search.roots
}

impl DepthFirst<'_> {
    #[inline]
    fn enter(&mut self, state: u32) {
        self.open += 1;
        self.ranks[state as usize] = self.open;
        self.path.push(Frame { state, entry_rank: self.open, next_edge: 0 });
    }

    /// Goes through the edges that the frame has left, up to the first that leads somewhere new.
    #[inline]
    fn advance(&mut self, frame: Frame) {
        let state = frame.state as usize;
        let mut rank = self.ranks[state];
        for (next_edge, &target) in (frame.next_edge..).zip(&self.edges.row(state)[frame.next_edge as usize..]) {
            if self.ranks[target as usize] == UNSEEN {
                self.ranks[state] = rank;
                self.path.push(Frame { next_edge, ..frame });
                return self.enter(target);
            }
            rank = rank.min(self.ranks[target as usize]);
        }
        if rank < frame.entry_rank {
            self.ranks[state] = rank;
            return self.waiting.push(frame.state);
        }
        while let Some(member) = self.waiting.pop_if(|member| self.ranks[*member as usize] >= rank) {
            (self.ranks[member as usize], self.roots[member as usize]) = (CLOSED, frame.state);
        }
        (self.ranks[state], self.roots[state]) = (CLOSED, frame.state);
        self.open = rank - 1;
    }
}
