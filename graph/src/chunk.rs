//! Edges in the order of their arrival, waiting to be sorted into rows.
//!
//! Chunks are given back one by one as the rows fill, so edges are not held twice over.

use crate::actions::Actions;
use crate::lists::Lengths;
use crate::{Action, LocalId, StateId};

pub(crate) const CHUNK_EDGES: usize = if cfg!(test) { 8 } else { 1 << 19 };
const CHUNKS_OF_A_SIZE: usize = if cfg!(test) { 4 } else { 128 };

/// How many edges the chunk after so many takes. Later ones are larger, as a process can have only so many mappings.
pub(crate) fn edges_of_chunk(earlier: usize) -> usize {
    CHUNK_EDGES << (earlier / CHUNKS_OF_A_SIZE)
}

/// The other end of an edge, its action, and the state in whose row it belongs.
pub(crate) type Edge = (StateId, Action, LocalId);

#[derive(Debug, Default)]
pub(crate) struct Chunk {
    /// The row, and the low half of the other end.
    pairs: Vec<[u32; 2]>,
    /// Ends after the last that is not 0.
    high_halves: Vec<u32>,
    /// As long as there is room.
    actions: Actions,
    room: usize,
}

impl Chunk {
    #[inline]
    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.len() == self.room
    }

    /// Makes room for so many edges in all.
    pub fn grow(&mut self, room: usize) {
        self.pairs.reserve_exact(room - self.len());
        self.actions.resize(room);
        self.room = room;
    }

    /// It must not be full.
    #[inline(always)]
    pub fn push(&mut self, (end, action, row): Edge) {
        let position = self.len();
        self.pairs.push([row.0, end.0 as u32]);
        if action != Action::INTERNAL || end.0 >> 32 != 0 {
            self.complete(position, action, (end.0 >> 32) as u32);
        }
    }

    #[inline(never)]
    fn complete(&mut self, position: usize, action: Action, high_half: u32) {
        self.actions.set(position, action);
        if high_half != 0 {
            self.high_halves.resize(position, 0);
            self.high_halves.push(high_half);
        }
    }

    #[inline(always)]
    pub fn edge(&self, position: usize) -> Edge {
        let ([row, low], high) = (self.pairs[position], self.high_halves.get(position).copied().unwrap_or(0));
        (StateId(u64::from(high) << 32 | u64::from(low)), self.actions.get(position), LocalId(row))
    }

    /// If not, all its edges are internal.
    pub fn has_actions(&self) -> bool {
        self.actions.largest() != Action::INTERNAL
    }

    /// The row and the other end of each edge, if all are internal and narrow.
    pub fn plain_pairs(&self) -> Option<&[[u32; 2]]> {
        (!self.has_actions() && self.high_halves.is_empty()).then_some(&self.pairs)
    }

    /// Keeps its room.
    pub fn clear(&mut self) {
        self.pairs.clear();
        self.high_halves.clear();
        self.actions = Actions::new(self.room, self.actions.largest());
    }

    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge> {
        (0..self.len()).map(|position| self.edge(position))
    }

    pub fn relabel(&mut self, relabel: impl Fn(Action) -> Action) {
        self.actions = Actions::of(self.len(), |position| relabel(self.actions.get(position)));
        self.actions.resize(self.room);
    }

    pub fn seal(&self) {
        self.actions.seal();
    }

    pub fn count_rows(&self, lengths: &mut Lengths) {
        lengths.count_all(&self.pairs, |&[row, _]| row);
    }
}
