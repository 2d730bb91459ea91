//! The partition of every level at once. States share a block of level k + 1 if they share one of level k, and their
//! moves name the same blocks of level k.
//!
//! The largest part of a block keeps its number, and the others become its children. So a round signs only the states
//! near those that changed, and a state has at most log₂ n blocks in all.

use std::ops::Range;

use rustc_hash::FxHashMap;
use statemill_graph::LocalId;

use super::Unexplained;
use super::moves::{Move, Observer, Shape};

/// A move, with blocks for its states.
pub(super) type Observation = (Shape, u32, u32);

struct Block {
    parent: u32,
    /// The first level that has this block.
    level: u32,
    /// Its part of `order`.
    members: Range<u32>,
}

pub(super) struct Levels {
    blocks: Vec<Block>,
    latest: Vec<u32>,
    order: Vec<LocalId>,
    positions: Vec<u32>,
}

impl Levels {
    /// Of the last level, only the parting of `pair` is recorded.
    pub fn until_parted(observer: &mut Observer, pair: [LocalId; 2]) -> Result<Self, Unexplained> {
        let states = observer.lts.len() as u32;
        let mut levels = Self {
            blocks: vec![Block { parent: 0, level: 0, members: 0..states }],
            latest: vec![0; states as usize],
            order: observer.lts.states().collect(),
            positions: (0..states).collect(),
        };
        let (mut affected, mut level) = (levels.order.clone(), 0);
        loop {
            assert!(!affected.is_empty(), "the states of a quotient are not equivalent");
            if pair.iter().any(|state| affected.contains(state))
                && levels.signature(observer, pair[0], level)? != levels.signature(observer, pair[1], level)?
            {
                let (parent, position) = (levels.latest[pair[1].index()], levels.positions[pair[1].index()]);
                levels.add_block(Block { parent, level: level + 1, members: position..position + 1 });
                return Ok(levels);
            }
            let changed = levels.refine(observer, &affected, level)?;
            affected = observer.affected(changed)?;
            level += 1;
        }
    }

    pub fn block(&self, state: LocalId, level: u32) -> u32 {
        let mut block = self.latest[state.index()];
        while self.blocks[block as usize].level > level {
            block = self.blocks[block as usize].parent;
        }
        block
    }

    /// The first level at which the states are in different blocks.
    pub fn parting(&self, pair: [LocalId; 2]) -> Option<u32> {
        let ([mut one, mut other], mut level) = (pair.map(|state| self.latest[state.index()]), None);
        while one != other {
            let younger = &self.blocks[one.max(other) as usize];
            (one, other, level) = (one.min(other), younger.parent, Some(younger.level));
        }
        level
    }

    /// In order, each with one of the moves that show it.
    pub fn observations(
        &self,
        observer: &mut Observer,
        state: LocalId,
        level: u32,
    ) -> Result<Vec<(Observation, Move)>, Unexplained> {
        let block = |state| self.block(state, level);
        let observe = |step: Move| ((step.shape, block(step.via), block(step.to)), step);
        let mut observations: Vec<_> = observer.moves(state, block)?.into_iter().map(observe).collect();
        observations.sort_unstable_by_key(|entry| entry.0);
        observations.dedup_by_key(|entry| entry.0);
        Ok(observations)
    }

    fn signature(&self, observer: &mut Observer, state: LocalId, level: u32) -> Result<Vec<Observation>, Unexplained> {
        Ok(self.observations(observer, state, level)?.iter().map(|entry| entry.0).collect())
    }

    /// Makes the level after `level`, and gives the states that are in a new block.
    fn refine(
        &mut self,
        observer: &mut Observer,
        affected: &[LocalId],
        level: u32,
    ) -> Result<Vec<LocalId>, Unexplained> {
        let mut groups = FxHashMap::<_, Vec<LocalId>>::default();
        for &state in affected {
            let signature = self.signature(observer, state, level)?;
            let is_new = |block: u32| self.blocks[block as usize].level == level;
            // Without a new block in it, the signature is still that of the states that are not affected.
            if signature.iter().any(|&(_, via, to)| is_new(via) || is_new(to)) {
                groups.entry((self.latest[state.index()], signature)).or_default().push(state);
            }
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        let mut changed = Vec::new();
        for siblings in groups.chunk_by(|one, other| one.0.0 == other.0.0) {
            let parent = siblings[0].0.0;
            let mut parts: Vec<_> = siblings.iter().map(|(_, group)| self.carve(parent, group)).collect();
            parts.push(self.blocks[parent as usize].members.clone());
            let largest = (0..parts.len()).max_by_key(|&part| parts[part].len()).expect("there are parts");
            self.blocks[parent as usize].members = parts.remove(largest);
            for members in parts.into_iter().filter(|part| !part.is_empty()) {
                changed.extend(members.clone().map(|position| self.order[position as usize]));
                self.add_block(Block { parent, level: level + 1, members });
            }
        }
        Ok(changed)
    }

    /// Moves the group to the end of the block's members, and cuts it off.
    fn carve(&mut self, block: u32, group: &[LocalId]) -> Range<u32> {
        let members = &mut self.blocks[block as usize].members;
        let end = members.end;
        for state in group {
            members.end -= 1;
            let (position, last) = (self.positions[state.index()], self.order[members.end as usize]);
            self.order.swap(position as usize, members.end as usize);
            self.positions.swap(state.index(), last.index());
        }
        members.end..end
    }

    fn add_block(&mut self, block: Block) {
        for position in block.members.clone() {
            self.latest[self.order[position as usize].index()] = self.blocks.len() as u32;
        }
        self.blocks.push(block);
    }
}
