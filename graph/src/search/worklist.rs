//! The nodes that a flood has yet to leave: a bit for each, so its size is fixed and each operation takes a few steps.
//!
//! Nodes come out in sweeps from the last state to the first. That reads the edge lists in order, and since states
//! are numbered as they were found, a backward flood gets most of its way in one sweep.

use super::{Layer, Node, NodeSet};
use crate::LocalId;

pub struct Worklist {
    /// The first has a bit for each node, and each further one a bit for each word of the one before that is not 0.
    tiers: Vec<Vec<u64>>,
    state_bits: u32,
    /// Where the sweep is.
    cursor: usize,
}

impl Worklist {
    pub(super) fn new(seeds: &NodeSet, states: usize) -> Self {
        let state_bits = states.next_power_of_two().ilog2();
        let mut words = (seeds.0.len() << state_bits).div_ceil(64).max(1);
        let mut tiers = vec![vec![0; words]];
        while words > 1 {
            words = words.div_ceil(64);
            tiers.push(vec![0; words]);
        }
        let mut worklist = Self { tiers, state_bits, cursor: 0 };
        seeds.nodes().for_each(|node| worklist.insert(node));
        worklist
    }

    #[inline]
    pub fn insert(&mut self, node: Node) {
        let mut index = node.layer.index() << self.state_bits | node.state.index();
        for tier in &mut self.tiers {
            let before = tier[index / 64];
            tier[index / 64] = before | 1 << (index % 64);
            if before != 0 {
                break;
            }
            index /= 64;
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.tiers[self.tiers.len() - 1][0] == 0
    }

    /// Removes the nodes of the sweep's next word.
    #[inline]
    pub(super) fn take_some(&mut self) -> Option<impl Iterator<Item = Node> + use<>> {
        if self.is_empty() {
            return None;
        }
        self.cursor = self.next_word();
        let mut bits = std::mem::take(&mut self.tiers[0][self.cursor]);
        let mut index = self.cursor;
        for tier in &mut self.tiers[1..] {
            tier[index / 64] &= !(1 << (index % 64));
            index /= 64;
            if tier[index] != 0 {
                break;
            }
        }
        let (first, state_bits) = (self.cursor * 64, self.state_bits);
        Some(std::iter::from_fn(move || {
            let bit = bits.checked_ilog2()?;
            bits ^= 1 << bit;
            let index = first + bit as usize;
            Some(Layer((index >> state_bits) as u32).at(LocalId((index & ((1 << state_bits) - 1)) as u32)))
        }))
    }

    /// The last word that is not 0 before the cursor, or else the last of all.
    #[inline]
    fn next_word(&self) -> usize {
        let descend = |word: usize, tiers: &[Vec<u64>]| {
            tiers.iter().skip(1).rev().fold(word, |word, tier| word * 64 + tier[word].ilog2() as usize)
        };
        let mut index = self.cursor;
        for (height, tier) in self.tiers.iter().enumerate().skip(1) {
            if let Some(bit) = (tier[index / 64] & ((1 << (index % 64)) - 1)).checked_ilog2() {
                return descend(index / 64 * 64 + bit as usize, &self.tiers[..height]);
            }
            index /= 64;
        }
        descend(0, &self.tiers)
    }
}
