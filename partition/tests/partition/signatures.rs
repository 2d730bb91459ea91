//! Branching bisimulation by signatures that are made from scratch in every round. It respects all atoms.

use std::collections::{BTreeMap, BTreeSet};

use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;

const TAU: Action = Action::INTERNAL;

/// Equal keys get one number, in the order in which they first come.
fn numbered<Key: Ord>(keys: impl Iterator<Item = Key>) -> Vec<usize> {
    let mut numbers = BTreeMap::new();
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.map(number).collect()
}

/// For each state, whether it has an endless inert path. `sources` has the inert steps.
fn divergent(sources: &[Vec<usize>]) -> Vec<bool> {
    let mut ways = vec![0; sources.len()];
    sources.iter().flatten().for_each(|&source| ways[source] += 1);
    let mut ends = Vec::from_iter((0..ways.len()).filter(|&state| ways[state] == 0));
    while let Some(end) = ends.pop() {
        for &source in &sources[end] {
            ways[source] -= 1;
            ends.extend((ways[source] == 0).then_some(source));
        }
    }
    ways.into_iter().map(|ways| ways > 0).collect()
}

/// The block of each state, and the edges between blocks.
pub fn naive(plain: &PlainGraph, divergence: bool) -> (Vec<usize>, Vec<(usize, Action, usize)>) {
    let mut blocks =
        numbered((0..plain.states).map(|state| Vec::from_iter(plain.atoms.iter().map(|atom| atom[state]))));
    loop {
        let (mut sources, mut open) = (vec![Vec::new(); plain.states], Vec::new());
        for &(from, action, to) in &plain.edges {
            if action == TAU && blocks[from] == blocks[to] {
                sources[to].push(from);
            } else {
                open.push((from, (action, blocks[to])));
            }
        }
        let looping = divergent(&sources).into_iter().enumerate().filter(|&(_, loops)| loops && divergence);
        open.extend(looping.map(|(state, _)| (state, (TAU, blocks[state]))));
        let mut offers = vec![BTreeSet::new(); plain.states];
        while let Some((state, offer)) = open.pop() {
            if offers[state].insert(offer) {
                open.extend(sources[state].iter().map(|&source| (source, offer)));
            }
        }
        let refined = numbered(blocks.iter().zip(&offers));
        if refined == blocks {
            let edges =
                blocks.iter().zip(&offers).flat_map(|(&from, all)| all.iter().map(move |to| (from, to.0, to.1)));
            return (refined, Vec::from_iter(BTreeSet::from_iter(edges)));
        }
        blocks = refined;
    }
}
