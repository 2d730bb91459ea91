//! Moves the states that are still open to the leader, which finds their components without further rounds.

use statemill_cluster::Worker;

use super::{DONE, Search, depth_first, targets};
use crate::{Action, Lists, LocalId, NarrowVec, Shares, StateId, look_up};

/// The edges of so many states are picked out at a time.
const BATCH: usize = 1024;

impl Search<'_> {
    /// For a worker that is alone.
    pub(super) fn finish_in_place(&mut self, worker: &mut Worker) {
        let (regions, actions) = (std::mem::take(&mut self.regions), self.lts.actions.as_slice());
        let found = |member: u32, root: u32| self.roots.set(member as usize, root.into());
        depth_first::search(worker, &self.lts.targets, regions, |edge| actions.get(edge) == Action::INTERNAL, found);
    }

    /// Whether every component is now known.
    pub(super) fn finish_if_small(&mut self, worker: &mut Worker, gather_limit: u64) -> bool {
        let lts = self.lts;
        self.regions = lts.with_ghosts(worker, std::mem::take(&mut self.regions));
        let length = |state| {
            lts.prefetch_ahead(state, |target| self.regions.prefetch(target.index()));
            targets(lts, &self.regions, state).map(|(_, is_within)| u32::from(is_within)).sum()
        };
        let lengths: Vec<u32> = self.open_states().map(length).collect();
        let own_edges: u64 = lengths.iter().map(|&length| u64::from(length)).sum();
        let [open, edges] = worker.sum([lengths.len() as u64, own_edges]);
        if edges == 0 || open + edges > gather_limit {
            return edges == 0;
        }

        let (states, edges) = (Shares::new(worker, lengths.len()), Shares::new(worker, own_edges as usize));
        let (mut ids, mut positions) = (NarrowVec::default(), NarrowVec::zeros(lts.len()));
        for state in self.open_states() {
            positions.set(state.index(), states.position(lts.numbering.global(LocalId(ids.len() as u32))).into());
            ids.push(lts.numbering.global(state).0);
        }
        let positions = lts.with_ghosts(worker, positions);
        let mut open_states = self.open_states();
        let batches = std::iter::from_fn(|| {
            let (mut kept, mut count, mut states) = (Vec::new(), 0, open_states.by_ref().take(BATCH).peekable());
            states.peek()?;
            for state in states {
                lts.prefetch_ahead(state, |target| {
                    [&self.regions, &positions].iter().for_each(|it| it.prefetch(target.index()))
                });
                if kept.len() < count + lts.steps(state).len() {
                    kept.resize(2 * (count + lts.steps(state).len()).max(BATCH), 0);
                }
                for (target, is_within) in targets(lts, &self.regions, state) {
                    kept[count] = positions.get(target.index()) as u32;
                    count += usize::from(is_within);
                }
            }
            kept.truncate(count);
            Some(kept)
        });
        let rows =
            Lists::new(states.concatenate(worker, lengths.into_iter()), edges.concatenate(worker, batches.flatten()));
        drop((open_states, positions));

        let mut roots = Vec::from_iter(0..rows.rows() as u32);
        worker.on_leader(|alone| {
            let one_region = vec![DONE as u32 + 1; rows.rows()].into();
            depth_first::search(alone, &rows, one_region, |_| true, |member, root| roots[member as usize] = root);
        });
        drop(rows);
        let roots = states.scatter(worker, |position| states.item(roots[position]).0);
        for (id, root) in ids.iter().zip(look_up(worker, &ids, &roots).iter()) {
            self.roots.set(lts.numbering.local(StateId(id)).index(), root);
        }
        true
    }
}
