//! Saved partitions and fixpoints find their states by name, and names follow from how a search packs states. Another
//! version that searches afresh may pack them otherwise, and the same names might then stand for other states.

use statemill_checkpoint::{Checkpoints, Halt};
use statemill_engine::Exploration;
use statemill_partition::discard_partitions;
use statemill_storage::hash_state;

use crate::journal::discard_fixpoints;

/// How one or more searches have named their states.
#[derive(Clone, Copy)]
pub(crate) struct Naming {
    layout: u64,
    /// It decides for a checkpoint that has no note of the layout.
    is_inherited: bool,
}

impl Naming {
    pub fn of(exploration: &Exploration) -> Self {
        Self { layout: exploration.space.layout_fingerprint(), is_inherited: exploration.is_inherited }
    }

    /// Of a system that has the states of both.
    pub fn beside(self, second: Self) -> Self {
        Self {
            layout: hash_state(&[self.layout, second.layout]),
            is_inherited: self.is_inherited && second.is_inherited,
        }
    }

    /// Drops what the present scope has saved by name, unless the states were named alike then. All workers call it.
    pub fn keep_if_alike(self, checkpoints: &mut Checkpoints) -> Result<(), Halt> {
        let note = checkpoints.scoped("layout");
        let is_alike = checkpoints.noted::<u64>(&note)?.map(|earlier| earlier == self.layout);
        if !is_alike.unwrap_or(self.is_inherited) {
            discard_fixpoints(checkpoints);
        }
        // In doubt a partition is kept: it is checked against the names, and refined until it is stable.
        if is_alike == Some(false) {
            discard_partitions(checkpoints);
        }
        checkpoints.note(&note, &self.layout);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use statemill_checkpoint::Drill;

    use super::*;

    #[test]
    fn what_is_saved_by_name_outlives_a_search_only_if_it_packs_states_as_before() {
        let sections =
            ["formula", "partition weak", "partition branching with divergence", "partition strong of a chain"];
        // The layout that they were saved under, if that was noted; whether the search is inherited; the outcome.
        let cases = [(Some(7), false, true), (Some(8), false, false), (None, true, true), (None, false, false)];
        for (earlier, is_inherited, is_kept) in cases {
            let folder = tempfile::tempdir().unwrap();
            statemill_cluster::simulate(1, 1, |worker| {
                let drill = Drill { due_every: 1, stop_at_save: None };
                let mut checkpoints = Checkpoints::drill(worker, folder.path(), drill).unwrap();
                if let Some(layout) = earlier {
                    Naming { layout, is_inherited: false }.keep_if_alike(&mut checkpoints).unwrap();
                }
                sections.iter().for_each(|section| _ = checkpoints.save(worker, section, |_| Ok(0)).unwrap());
                Naming { layout: 7, is_inherited }.keep_if_alike(&mut checkpoints).unwrap();
                for section in sections {
                    let is_kept = is_kept || earlier.is_none() && section != "formula";
                    assert_eq!(checkpoints.saved::<u8>(section).unwrap().is_some(), is_kept, "{section}, {earlier:?}");
                }
            });
        }
    }
}
