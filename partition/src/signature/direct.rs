//! Strong bisimulation: a state's own steps. A state is dirty when a successor has moved, to a block so new that no
//! clean state leads there.

use statemill_cluster::Worker;
use statemill_graph::{LocalId, Lts, Near, Steps, Sweep, Worklist};

use super::{Signer, Words, is_upheaval};
use crate::grouping::Grouping;
use crate::partition::Partition;

pub(crate) struct Direct {
    words: Words,
    dirty: Worklist,
    all_are_dirty: bool,
}

impl Direct {
    pub fn new(worker: &Worker, lts: &Lts) -> Self {
        Self { words: Words::new(worker, lts), dirty: Worklist::new(lts.len(), Sweep::Ascending), all_are_dirty: true }
    }
}

impl Signer for Direct {
    fn sign(&mut self, worker: &mut Worker, lts: &Lts, partition: &Partition, grouping: &mut Grouping) {
        let (words, blocks) = (self.words, partition.blocks());
        let sign = |state: LocalId, signature: &mut Vec<u64>| {
            signature.push(blocks.get(state.index()));
            signature.extend(lts.steps(state).map(|(action, target)| words.step(action, blocks.get(target.index()))));
        };
        if self.all_are_dirty {
            grouping.group_all(worker, partition.unsettled(), sign);
        } else {
            grouping.group_all(worker, std::iter::from_fn(|| self.dirty.pop()), sign);
        }
    }

    fn note_moves(&mut self, lts: &Lts, partition: &Partition, moving: &[Near], total: u64) {
        self.all_are_dirty = is_upheaval(lts, total);
        if !self.all_are_dirty {
            let sources = lts.sources(Steps::All);
            for source in moving.iter().flat_map(|target| sources.row(target.index())).copied().map(LocalId) {
                if !partition.is_settled(source) {
                    self.dirty.insert(source);
                }
            }
        }
    }
}
