//! Rounds of branching refinement while blocks are few and all steps internal, as with a formula of two or three atoms.
//!
//! A signature is then one word, with a bit for each block that the state reaches by inert steps and one more (Blom and
//! Orzan, *Distributed branching bisimulation reduction of state spaces*, 2003). A round signs whole blocks in one sweep,
//! successors first. That is several times quicker than an inductive round, and needs no lists of predecessors.

mod census;
mod sweep;

use statemill_cluster::Worker;
use statemill_graph::{LocalId, Lts};

use self::census::Census;
use self::sweep::sweep;
use crate::partition::Partition;

/// A word has the number of the state's block in its lowest bits.
const BLOCK: u32 = 31;
/// The state is due, and has no signature yet.
const UNSIGNED: u32 = 1 << 5;
const DIVERGES: u32 = 1 << 6;
/// From here on there is a bit for each block.
const FIRST_EXIT: u32 = 7;
const MOST_BLOCKS: usize = (u32::BITS - FIRST_EXIT) as usize;

/// An inductive round and the lists of predecessors cost about as much as this many sweeps of all states.
const SWEEPS: u64 = 10;
/// A superstep costs about as much as signing this many states. Tests take fewer, to have many rounds on few states.
const SUPERSTEP_WORTH: u64 = if cfg!(debug_assertions) { 1 } else { 1024 };

pub(crate) enum Round {
    Split,
    Stable,
    /// The partition is as it was, and inductive signatures would do better from here.
    Declined,
}

#[derive(Clone, Copy)]
struct Block {
    size: u64,
    /// A bit for each block that its members reach, unless it is due.
    exits: u32,
    is_due: bool,
}

pub(crate) struct Masks<'a> {
    /// Complete.
    order: &'a [LocalId],
    divergence: bool,
    blocks: Vec<Block>,
    /// By state and ghost.
    words: Vec<u32>,
    /// How many more states may be signed.
    allowance: u64,
}

impl<'a> Masks<'a> {
    /// For a system without visible steps, unless it has too many blocks. Collective.
    pub fn new(
        worker: &mut Worker,
        lts: &Lts,
        partition: &Partition,
        order: &'a [LocalId],
        divergence: bool,
    ) -> Option<Self> {
        if partition.block_count > MOST_BLOCKS as u64 {
            return None;
        }
        let number = partition.block_numbers(worker, lts.numbering);
        let words = partition.blocks().iter().map(|block| number(block) as u32 | UNSIGNED).collect();
        let blocks = vec![Block { size: 0, exits: 0, is_due: true }; partition.block_count as usize];
        Some(Self { order, divergence, blocks, words, allowance: SWEEPS * lts.total_states })
    }

    /// Wherever it is abandoned, the partition is whole. Collective.
    pub fn round(&mut self, worker: &mut Worker, lts: &Lts, partition: &mut Partition) -> Round {
        if !self.blocks.iter().any(|block| block.is_due) {
            return Round::Stable;
        } else if self.blocks.len() > MOST_BLOCKS || self.allowance == 0 {
            return Round::Declined;
        }
        let mut census = Census::new();
        let supersteps = sweep(worker, lts, self.order, self.divergence, &mut self.words, &mut census);
        let Some(groups) = census.of_all(worker) else { return Round::Declined };
        let signed: u64 = groups.iter().map(|&(_, size)| size).sum();
        self.allowance = self.allowance.saturating_sub(signed.max(supersteps * SUPERSTEP_WORTH));

        let numbers = self.split(&groups);
        if self.blocks.len() as u64 == partition.block_count {
            return Round::Stable;
        }
        let mut renumbering = Census::new();
        numbers.into_iter().for_each(|(word, number)| renumbering.add(word, number.into()));
        let first_words =
            Vec::from_iter((0..).zip(&self.blocks).map(|(n, it)| n | if it.is_due { UNSIGNED } else { 0 }));
        let numbers = self.words.iter_mut().map(|word| {
            let number = renumbering.get(*word) as usize;
            *word = first_words[number];
            number
        });
        partition.replace_blocks(worker, lts, self.blocks.iter().map(|block| block.size), numbers);
        Round::Split
    }

    /// Makes a block of each group, and gives the new number for each word that a state now has.
    fn split(&mut self, groups: &[(u32, u64)]) -> Vec<(u32, u32)> {
        let clean = (0..).zip(&self.blocks).filter(|(_, block)| !block.is_due);
        let mut numbers = Vec::from_iter(clean.map(|(number, _)| (number, number)));
        let (mut named, mut split) = (0u32, 0u32);
        for &(word, size) in groups {
            let (old, bit) = (word & BLOCK, 1 << (word & BLOCK));
            // An inert step to another part of the block leads to a state that offers less.
            let offers_less = |&(other, _): &(u32, u64)| other & BLOCK == old && other != word && other & !word == 0;
            let block = Block { size, exits: word >> FIRST_EXIT, is_due: groups.iter().any(offers_less) };
            if named & bit == 0 {
                named |= bit;
                numbers.push((word, old));
                self.blocks[old as usize] = block;
            } else {
                split |= bit;
                numbers.push((word, self.blocks.len() as u32));
                self.blocks.push(block);
            }
        }
        self.blocks.iter_mut().for_each(|block| block.is_due |= block.exits & split != 0);
        numbers
    }
}
