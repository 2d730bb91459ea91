//! Changes the edges of a system in place.

use std::sync::Arc;

use statemill_cluster::Worker;

use super::{Lts, Near};
use crate::Action;

impl Lts {
    /// `rewrite` may reorder, relabel and drop the edges of each state, but not add any. Collective.
    pub fn rewrite_rows(&mut self, worker: &mut Worker, mut rewrite: impl FnMut(&mut Vec<(Action, Near)>)) {
        self.forget_sources();
        let (states, (starts, targets)) = (self.names.len(), Arc::make_mut(&mut self.targets).parts_mut());
        let (mut kept, mut row) = (0, Vec::new());
        for state in 0..states {
            let edges = starts.get(state) as usize..starts.get(state + 1) as usize;
            row.clear();
            row.extend(edges.clone().map(|edge| (self.actions.get(edge), Near(targets[edge]))));
            rewrite(&mut row);
            assert!(row.len() <= edges.len(), "a row is rewritten in place");
            starts.set(state, kept as u64);
            for &(action, target) in &row {
                targets[kept] = target.0;
                self.actions.set(kept, action);
                kept += 1;
            }
        }
        starts.set(states, kept as u64);
        targets.truncate(kept);
        targets.shrink_to_fit();
        self.actions.resize(kept);
        self.seal();
        [self.total_edges] = worker.sum([kept as u64]);
    }

    /// Leaves each edge once. Collective.
    pub fn remove_repeats(&mut self, worker: &mut Worker) {
        let mut words = Vec::new();
        self.rewrite_rows(worker, |row| {
            words.clear();
            words.extend(row.drain(..).map(|(action, target)| u64::from(action.0) << 32 | u64::from(target.0)));
            let length = crate::sort_distinct(&mut words);
            row.extend(words[..length].iter().map(|&edge| (Action((edge >> 32) as u32), Near(edge as u32))));
        });
    }
}
