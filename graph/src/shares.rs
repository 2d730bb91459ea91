//! An array of which each worker has a part, and moving it to the leader and back.

use std::hint::select_unpredictable;

use statemill_cluster::{Worker, WorkerId};

use crate::{Courier, LocalId, NarrowVec, Numbering, StateId};

/// Items in one record.
const PIECE: usize = 2048;

#[derive(Clone, Debug)]
pub struct Shares {
    numbering: Numbering,
    /// Where each worker's part starts, and where the last ends.
    starts: Vec<usize>,
}

impl Shares {
    /// Collective.
    pub fn new(worker: &mut Worker, own_length: usize) -> Self {
        let mut starts = vec![0];
        for length in worker.all_gather(&[own_length as u64]) {
            starts.push(starts[starts.len() - 1] + length[0] as usize);
        }
        Self { numbering: Numbering::new(worker), starts }
    }

    pub fn total(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// Where an item, named like a state, lies in the whole array, which must have fewer than 2³² of them.
    #[inline]
    pub fn position(&self, item: StateId) -> u32 {
        self.starts[self.numbering.owner(item).index()] as u32 + self.numbering.local(item).0
    }

    /// The item at a position.
    #[inline]
    pub fn item(&self, position: u32) -> StateId {
        let owner = self.starts.partition_point(|&start| start <= position as usize) - 1;
        self.numbering.global_at(WorkerId(owner as u32), LocalId(position - self.starts[owner] as u32))
    }

    pub(crate) fn length(&self, owner: WorkerId) -> usize {
        self.starts[owner.index() + 1] - self.starts[owner.index()]
    }

    /// Like [`position`](Self::position), if the array is a ring that is numbered from the part of `first`.
    #[inline]
    pub(crate) fn position_from(&self, first: WorkerId, item: StateId) -> u32 {
        let (position, is_behind) = self.position(item).overflowing_sub(self.starts[first.index()] as u32);
        position.wrapping_add(select_unpredictable(is_behind, self.total() as u32, 0))
    }

    /// The item at such a position, from this worker's part.
    #[inline]
    pub(crate) fn item_from_own(&self, position: u32) -> StateId {
        let position = position as usize + self.starts[self.numbering.me().index()];
        self.item((position - select_unpredictable(position >= self.total(), self.total(), 0)) as u32)
    }

    /// The whole array on the leader, and nothing elsewhere. Collective.
    pub fn concatenate(&self, worker: &mut Worker, own: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut whole = vec![0; if worker.is_leader() { self.total() } else { 0 }];
        let (mut start, mut piece) = (self.starts[worker.id().index()], Vec::new());
        // The leader too receives between its pieces, or the others would have to wait until it has made them all.
        let mut hand_over = |piece: &mut Vec<u32>| {
            if worker.is_leader() {
                whole[start..start + piece.len()].copy_from_slice(piece);
            } else {
                worker.send_with(WorkerId::LEADER, |outbox| {
                    outbox.extend([start as u64, piece.len() as u64]);
                    outbox
                        .extend(piece.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[pair.len() - 1]) << 32));
                });
            }
            start += piece.drain(..).len();
            worker.poll(|pieces| place(pieces, &mut whole));
        };
        own.for_each(|item| {
            piece.push(item);
            if piece.len() == PIECE {
                hand_over(&mut piece);
            }
        });
        hand_over(&mut piece);
        worker.finish([], |pieces| place(pieces, &mut whole));
        whole
    }

    /// This worker's part of an array whose items the leader knows. Collective.
    pub fn scatter(&self, worker: &mut Worker, item: impl Fn(usize) -> u64) -> NarrowVec {
        let me = worker.id().index();
        let mut own = NarrowVec::zeros(self.starts[me + 1] - self.starts[me]);
        let mut record = |[position, item]: [u64; 2]| own.set(position as usize, item);
        let receivers = worker.all().zip(self.starts.windows(2)).filter(|_| me == WorkerId::LEADER.index());
        let mut courier = Courier::new(worker);
        for (owner, part) in receivers {
            (part[0]..part[1]).for_each(|at| courier.post(owner, [(at - part[0]) as u64, item(at)], &mut record));
        }
        courier.finish([], record);
        own
    }
}

/// Each piece is its start, its length, then its items in pairs.
fn place(mut pieces: &[u64], whole: &mut [u32]) {
    while let [start, length, ref rest @ ..] = *pieces {
        let words;
        (words, pieces) = rest.split_at(length.div_ceil(2) as usize);
        for (position, item) in whole[start as usize..][..length as usize].iter_mut().enumerate() {
            *item = (words[position / 2] >> (32 * (position % 2))) as u32;
        }
    }
}
