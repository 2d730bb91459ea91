//! Takes edges from the workers at one of their ends to those at the other, and makes rows of them there.

use std::borrow::Cow;

use statemill_cluster::Worker;

use crate::adjacency::RowFiller;
use crate::chunk::{Chunk, Edge};
use crate::dealer::Dealer;
use crate::lists::Lengths;
use crate::{Action, Adjacency, GraphBuilder, LocalId, Numbering, StateId, hear_stop};

/// A worker's edges, each with one end at its own states.
pub(crate) enum Held<'a> {
    Rows(Cow<'a, Adjacency>),
    /// As they came from a search they are nearly in the order of their sources, so those are visited in order too.
    Unsorted(Vec<Chunk>),
}

impl Held<'_> {
    /// Collective. The rows of this worker's `states` states in the other direction. If they would be paged, the edges are
    /// sorted on disk first, and the rows written in order.
    pub fn reversed(self, worker: &mut Worker, states: usize) -> Adjacency {
        self.reversed_by(worker, states, GraphBuilder::for_rows())
    }

    pub(crate) fn reversed_by(self, worker: &mut Worker, states: usize, mut sorter: GraphBuilder) -> Adjacency {
        // A worker has about as many edges in one direction as in the other.
        if !worker.any(sorter.overflow_of_rows(states, self.len()).is_some()) {
            return self.reversed_directly(worker, states);
        }
        self.send::<2>(worker, |records| {
            records.iter().map(unpacked).for_each(|(end, action, row)| sorter.add_edge(end, action, row));
        });
        sorter.into_rows(states)
    }

    /// Like [`reversed`](Self::reversed), but never sorts. That is quicker where the ends of an edge are mostly near each
    /// other, as in a breadth-first numbering.
    pub fn reversed_directly(self, worker: &mut Worker, states: usize) -> Adjacency {
        if worker.count() == 1
            && let Self::Rows(rows) = self
        {
            return Adjacency::transposed(rows, || hear_stop(worker));
        }
        let last = Numbering::new(worker).global(LocalId(states.saturating_sub(1) as u32));
        let is_wide = worker.any(self.has_actions() || last.0 >> 32 != 0);
        let mut rows = RowFiller::new(self.count_at_other_ends(worker, states));
        match is_wide {
            false => self.send::<1>(worker, |records| rows.add_all(records.len(), |at| unpacked(&records[at]))),
            true => self.send::<2>(worker, |records| rows.add_all(records.len(), |at| unpacked(&records[at]))),
        }
        rows.finish()
    }

    fn len(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.edge_count(),
            Self::Unsorted(chunks) => chunks.iter().map(Chunk::len).sum(),
        }
    }

    fn has_actions(&self) -> bool {
        match self {
            Self::Rows(rows) => rows.actions.largest() != Action::INTERNAL,
            Self::Unsorted(chunks) => chunks.iter().any(Chunk::has_actions),
        }
    }

    /// Rows are not told apart here, which saves a mispredicted branch for each.
    fn count_at_other_ends(&self, worker: &mut Worker, states: usize) -> Lengths {
        let (numbering, mut lengths) = (Numbering::new(worker), Lengths::new(states));
        let mut dealer = Dealer::new(worker, |ends: &[[u64; 1]]| lengths.count_all(ends, |&[end]| end as u32));
        let record = |end: StateId| (numbering.owner(end), [numbering.local(end).0.into()]);
        match self {
            Self::Rows(rows) => dealer.deal((0..rows.edge_count()).map(|edge| record(rows.neighbour(edge)))),
            Self::Unsorted(chunks) => {
                chunks.iter().for_each(|chunk| dealer.deal(chunk.edges().map(|edge| record(edge.0))))
            }
        }
        dealer.finish();
        lengths
    }

    /// Chunks are freed on the way.
    fn send<const WORDS: usize>(self, worker: &mut Worker, receive: impl FnMut(&[[u64; WORDS]])) {
        let (numbering, mut dealer) = (Numbering::new(worker), Dealer::new(worker, receive));
        let record = |(end, action, row): Edge| {
            (numbering.owner(end), packed((numbering.global(row), action, numbering.local(end))))
        };
        match self {
            Self::Rows(rows) => {
                for row in (0..rows.rows.rows() as u32).map(LocalId) {
                    dealer.deal(rows.edges(row).map(|edge| record((rows.neighbour(edge), rows.action(edge), row))));
                }
            }
            Self::Unsorted(chunks) => chunks.into_iter().for_each(|chunk| dealer.deal(chunk.edges().map(record))),
        }
        dealer.finish();
    }
}

/// One word does for an internal edge with a narrow id.
#[inline(always)]
fn packed<const WORDS: usize>((end, action, row): Edge) -> [u64; WORDS] {
    let words = [end.0 << 32 | u64::from(row.0), end.0 >> 32 << 32 | u64::from(action.0)];
    std::array::from_fn(|word| words[word])
}

#[inline(always)]
fn unpacked<const WORDS: usize>(record: &[u64; WORDS]) -> Edge {
    let (low, high) = (record[0], record.get(1).copied().unwrap_or(0));
    (StateId(high >> 32 << 32 | low >> 32), Action(high as u32), LocalId(low as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_words_hold_any_edge() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let edge = (StateId(random.u64(..)), Action(random.u32(..)), LocalId(random.u32(..)));
            assert_eq!(unpacked(&packed::<2>(edge)), edge);
        }
    }
}
