//! Gives ghosts the values that their states have at their owners.

use std::cell::RefCell;

use statemill_cluster::Worker;

use super::Lts;
use crate::{Courier, LocalId, NarrowVec};

/// Values in one record. Tests take fewer, to have several.
const STRETCH: usize = if cfg!(debug_assertions) { 1 << 4 } else { 1 << 10 };

impl Lts {
    /// Extends a value for each local state by the values of the ghosts. Collective.
    pub fn with_ghosts(&self, worker: &mut Worker, mut values: NarrowVec) -> NarrowVec {
        values.resize(self.near_len());
        if self.halo.directory.is_full() {
            self.copy_around_ring(worker, &mut values);
            return values;
        }
        let values = RefCell::new(values);
        let value = |state: LocalId| values.borrow().get(state.index());
        self.tell_watchers(worker, value, |ghost, value| values.borrow_mut().set(ghost, value));
        values.into_inner()
    }

    /// For a full halo, in which values travel in stretches: the first ghost, the length, then the values.
    fn copy_around_ring(&self, worker: &mut Worker, values: &mut NarrowVec) {
        let receive = |values: &mut NarrowVec, mut words: &[u64]| {
            while let [ghost, length, ref rest @ ..] = *words {
                let stretch;
                (stretch, words) = rest.split_at(length as usize);
                values.set_all(ghost as usize, stretch);
            }
        };
        for first in (0..self.len()).step_by(STRETCH) {
            let states = first..self.len().min(first + STRETCH);
            for (watcher, ghost) in self.watchers(LocalId(first as u32)) {
                worker.send_with(watcher, |outbox| {
                    outbox.extend([ghost.0.into(), states.len() as u64]);
                    values.append_to(states.clone(), outbox);
                });
                worker.poll(|words| receive(values, words));
            }
        }
        worker.finish([], |words| receive(values, words));
    }

    /// Calls `learn` with each ghost and the value that its state has at its owner. Collective.
    fn tell_watchers(&self, worker: &mut Worker, value: impl Fn(LocalId) -> u64, mut learn: impl FnMut(usize, u64)) {
        if worker.count() == 1 {
            return;
        }
        let mut learn = |[ghost, value]: [u64; 2]| learn(ghost as usize, value);
        let mut courier = Courier::new(worker);
        for state in self.states() {
            let value = value(state);
            self.watchers(state)
                .for_each(|(watcher, ghost)| courier.post(watcher, [ghost.0.into(), value], &mut learn));
        }
        courier.finish([], learn);
    }
}
