//! The components of a graph that one worker holds whole: Tarjan's search, with one number for each state (Pearce,
//! *A space-efficient algorithm for finding strongly connected components*, 2016) and no recursion.

use statemill_cluster::Worker;

use super::Components;
use crate::{Action, Adjacency, LocalId, NarrowVec};

const UNSEEN: u32 = 0;

struct Frame {
    state: u32,
    /// The rank that the state was given on entry. It is a root if that is never lowered.
    entry_rank: u32,
    next_edge: usize,
}

struct DepthFirst<'a> {
    edges: &'a Adjacency,
    regions: &'a NarrowVec,
    /// Open states count up from 1. Components count down from the top, so they never lower an open state's rank.
    ranks: Vec<u32>,
    open: u32,
    components: u32,
    path: Vec<Frame>,
    /// States that have left the path and wait for their root.
    waiting: Vec<u32>,
}

pub(super) fn search(worker: &Worker, edges: &Adjacency, regions: &NarrowVec) -> Components {
    let states = regions.len();
    let ranks = vec![UNSEEN; states];
    let mut search =
        DepthFirst { edges, regions, ranks, open: 0, components: 0, path: Vec::new(), waiting: Vec::new() };
    for state in 0..states {
        if search.ranks[state] == UNSEEN {
            search.enter(state as u32);
            while let Some(frame) = search.path.pop() {
                search.advance(frame);
                worker.report(None, || format!("searching for internal cycles, {} components", search.components));
            }
        }
    }
    search.ranks.iter_mut().for_each(|rank| *rank = u32::MAX - *rank);
    Components { of_state: search.ranks.into(), owned: search.components as usize }
}

impl DepthFirst<'_> {
    #[inline]
    fn enter(&mut self, state: u32) {
        self.open += 1;
        self.ranks[state as usize] = self.open;
        self.path.push(Frame { state, entry_rank: self.open, next_edge: self.edges.edges(LocalId(state)).start });
    }

    /// Goes through the edges that the frame has left, up to the first that leads somewhere new.
    #[inline]
    fn advance(&mut self, frame: Frame) {
        let state = frame.state as usize;
        let (region, mut rank) = (self.regions.get(state), self.ranks[state]);
        for edge in frame.next_edge..self.edges.edges(LocalId(frame.state)).end {
            let neighbour = self.edges.neighbour(edge).0 as usize;
            if self.edges.action(edge) != Action::INTERNAL || self.regions.get(neighbour) != region {
                continue;
            }
            if self.ranks[neighbour] == UNSEEN {
                self.ranks[state] = rank;
                self.path.push(Frame { next_edge: edge, ..frame });
                return self.enter(neighbour as u32);
            }
            rank = rank.min(self.ranks[neighbour]);
        }
        if rank < frame.entry_rank {
            self.ranks[state] = rank;
            return self.waiting.push(frame.state);
        }
        let component = u32::MAX - self.components;
        while let Some(member) = self.waiting.pop_if(|member| self.ranks[*member as usize] >= rank) {
            self.ranks[member as usize] = component;
        }
        self.ranks[state] = component;
        self.open = rank - 1;
        self.components += 1;
    }
}
