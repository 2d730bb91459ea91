//! An array of which each worker has a part, and moving it to the leader and back.

use statemill_cluster::{Worker, WorkerId};

use crate::{Courier, LocalId, NarrowVec, Numbering, StateId};

/// Items in one record.
const PIECE: usize = 2048;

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

    /// The whole array on the leader, and nothing elsewhere. Collective.
    pub fn concatenate(&self, worker: &mut Worker, own: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut whole = Vec::new();
        if worker.is_leader() {
            whole.reserve_exact(self.total());
            own.for_each(|item| whole.push(item));
            whole.resize(self.total(), 0);
        } else {
            let (mut start, mut piece) = (self.starts[worker.id().index()], Vec::new());
            let mut send = |piece: &mut Vec<u32>| {
                worker.send_with(WorkerId::LEADER, |outbox| {
                    outbox.extend([start as u64, piece.len() as u64]);
                    outbox
                        .extend(piece.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[pair.len() - 1]) << 32));
                });
                start += piece.drain(..).len();
                worker.poll(|_| {});
            };
            own.for_each(|item| {
                piece.push(item);
                if piece.len() == PIECE {
                    send(&mut piece);
                }
            });
            send(&mut piece);
        }
        worker.finish([], |mut batch| {
            while let [start, length, ref rest @ ..] = *batch {
                let words;
                (words, batch) = rest.split_at(length.div_ceil(2) as usize);
                for (position, item) in whole[start as usize..][..length as usize].iter_mut().enumerate() {
                    *item = (words[position / 2] >> (32 * (position % 2))) as u32;
                }
            }
        });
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
