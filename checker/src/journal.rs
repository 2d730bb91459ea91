//! Where the sets of states that a formula's fixpoints have reached are kept, so that a later launch goes on from them.

use fixedbitset::FixedBitSet;
use statemill_cluster::Worker;

use crate::Checker;

/// Steps have their names within one formula on one graph. All workers keep and recall the same steps.
pub trait Journal {
    fn recall(&self, step: &str) -> Option<Vec<FixedBitSet>>;

    /// Collective. Replaces what was kept of this step.
    fn keep(&self, worker: &mut Worker, step: &str, sets: &[FixedBitSet]);
}

impl Checker<'_> {
    pub(crate) fn recall(&self, step: &str) -> Option<Vec<FixedBitSet>> {
        self.journal?.recall(step)
    }

    pub(crate) fn keep(&self, worker: &mut Worker, step: &str, sets: &[FixedBitSet]) {
        self.journal.into_iter().for_each(|journal| journal.keep(worker, step, sets));
    }

    /// What `compute` gives, now or in an earlier launch.
    pub(crate) fn once(
        &self,
        worker: &mut Worker,
        step: &str,
        compute: impl FnOnce(&mut Worker) -> Vec<FixedBitSet>,
    ) -> Vec<FixedBitSet> {
        self.recall(step).unwrap_or_else(|| {
            let sets = compute(worker);
            self.keep(worker, step, &sets);
            sets
        })
    }
}
