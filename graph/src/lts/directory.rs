//! The [`StateId`] of each of a worker's states and ghosts. Most phases need none of a ghost, so those are packed until one
//! is asked for.

use std::cell::OnceCell;
use std::sync::Arc;

use super::Near;
use crate::{LocalId, NarrowVec, Numbering, Shares, StateId};

/// In the place of a gap: the ghost is the next of the far ones.
const FAR: u8 = 0;

/// Ghosts in their order. One mostly comes soon after the one before at the same owner, and then takes a byte.
#[derive(Debug, Default)]
struct Packed {
    gaps: Vec<u8>,
    far: NarrowVec,
}

#[derive(Clone, Debug)]
enum Ghosts {
    /// The states of all workers in a ring, which is numbered from this worker's first.
    Full(Shares),
    Partial(Arc<Packed>, OnceCell<NarrowVec>),
}

#[derive(Debug)]
pub(crate) struct Directory {
    numbering: Numbering,
    states: usize,
    ghosts: Ghosts,
}

impl Directory {
    pub(super) fn of_ring(numbering: Numbering, ring: Shares) -> Self {
        Self { numbering, states: ring.length(numbering.me()), ghosts: Ghosts::Full(ring) }
    }

    pub(super) fn of_ghosts(numbering: Numbering, states: usize, ghosts: &NarrowVec) -> Self {
        let (mut packed, mut before) = (Packed { gaps: Vec::with_capacity(ghosts.len()), ..Packed::default() }, None);
        for ghost in ghosts.iter().map(StateId) {
            let neighbour = before.replace(ghost).filter(|&before| numbering.owner(before) == numbering.owner(ghost));
            let gap = neighbour.and_then(|before| numbering.local(ghost).0.checked_sub(numbering.local(before).0));
            let gap = gap.and_then(|gap| u8::try_from(gap).ok()).unwrap_or(FAR);
            packed.gaps.push(gap);
            if gap == FAR {
                packed.far.push(ghost.0);
            }
        }
        statemill_storage::memory::seal(&packed.gaps);
        packed.far.seal();
        Self { numbering, states, ghosts: Ghosts::Partial(packed.into(), OnceCell::new()) }
    }

    /// The same, in next to no memory of its own.
    pub(super) fn packed_copy(&self) -> Self {
        let ghosts = match &self.ghosts {
            Ghosts::Partial(packed, _) => Ghosts::Partial(packed.clone(), OnceCell::new()),
            full => full.clone(),
        };
        Self { ghosts, ..*self }
    }

    pub(super) fn is_full(&self) -> bool {
        matches!(self.ghosts, Ghosts::Full(_))
    }

    #[inline]
    pub(super) fn near_len(&self) -> usize {
        match &self.ghosts {
            Ghosts::Full(ring) => ring.total(),
            Ghosts::Partial(packed, _) => self.states + packed.gaps.len(),
        }
    }

    #[inline]
    pub(crate) fn id(&self, near: Near) -> StateId {
        match (&self.ghosts, near.index().checked_sub(self.states)) {
            (Ghosts::Full(ring), _) => ring.item_from_own(near.0),
            (_, None) => self.numbering.global(LocalId(near.0)),
            (Ghosts::Partial(packed, ids), Some(ghost)) => StateId(ids.get_or_init(|| self.unpack(packed)).get(ghost)),
        }
    }

    #[cold]
    fn unpack(&self, packed: &Packed) -> NarrowVec {
        let (numbering, mut far, mut ghost) = (self.numbering, packed.far.iter(), StateId(0));
        let next = |&gap: &u8| {
            ghost = match gap {
                FAR => StateId(far.next().expect("each has been listed")),
                _ => numbering.global_at(numbering.owner(ghost), LocalId(numbering.local(ghost).0 + u32::from(gap))),
            };
            ghost.0
        };
        packed.gaps.iter().map(next).collect()
    }
}

#[cfg(test)]
mod tests {
    use statemill_cluster::{WorkerId, simulate};

    use super::*;
    use crate::actions::Actions;
    use crate::adjacency::NumberedRows;
    use crate::{Action, Adjacency, Lists};

    #[test]
    fn edges_to_ghosts_get_their_whole_ids_back() {
        simulate(1, 3, |worker| {
            let (numbering, mut random) = (Numbering::new(worker), fastrand::Rng::with_seed(worker.id().0.into()));
            let mut ghosts = NarrowVec::default();
            for (owner, mut local) in (0..).map(WorkerId).zip([5, u32::MAX - 1_000_000, 0]) {
                for _ in 0..1000 {
                    ghosts.push(numbering.global_at(owner, LocalId(local)).0);
                    local += random.choice([1, 2, 254, 255, 256, 257, 900]).unwrap();
                }
            }
            let directory = Directory::of_ghosts(numbering, 7, &ghosts).packed_copy();
            let states = (0..7).map(|state| numbering.global(LocalId(state)).0);
            let nears = Vec::from_iter(0..directory.near_len() as u32);
            let (actions, rows) =
                (Actions::new(nears.len(), Action::INTERNAL), Lists::new([nears.len() as u32], nears));
            let edges = Adjacency::of_numbered(NumberedRows { rows: rows.into(), actions, directory });
            assert!(edges.neighbours(LocalId(0)).map(|id| id.0).eq(states.chain(ghosts.iter())));
        });
    }
}
