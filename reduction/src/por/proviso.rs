//! Chooses sticky nodes, so that every endless path has a step through one.
//!
//! What is bounded and rises for ever must also fall: tokens, the length of a queue, whether a process is at a point. So a move that
//! no remaining move can undo happens only so often. Such moves are struck out; when there is none, some are made sticky.

use rustc_hash::{FxHashMap, FxHashSet};
use statemill_model::{NodeId, VariableId};

use super::footprint::Resource;
use super::walk::Point;

/// What changes, and whether it rises.
pub(super) type Change = (Resource, bool);

pub(super) struct Move {
    pub node: NodeId,
    /// Where the process is before it, and the control value after it.
    pub edge: Option<(Point, i64)>,
    pub sure: Vec<Change>,
    /// The sure changes are among them.
    pub possible: Vec<Change>,
}

struct Remaining<'a> {
    moves: &'a [Move],
    is_left: Vec<bool>,
    /// How many of the moves that are left can make each change.
    makers: FxHashMap<Change, usize>,
    /// The moves that are on a cycle only together with each change.
    dependants: FxHashMap<Change, Vec<usize>>,
    by_node: FxHashMap<NodeId, Vec<usize>>,
    sticky: FxHashSet<NodeId>,
}

/// The moves of one process are neighbours.
pub(super) fn sticky(moves: &[Move]) -> FxHashSet<NodeId> {
    let mut remaining = Remaining::new(moves);
    let control = |at: usize| moves[at].edge.map(|((control, _), _)| control);
    let all: Vec<_> = (0..moves.len()).collect();
    // A loop that takes no message comes first: once it is cut, those that it feeds may need no cut.
    for with_takers in [false, true] {
        for process in all.chunk_by(|&one, &next| control(one) == control(next)) {
            let takes = |at: usize| moves[at].sure.iter().any(|&(what, rises)| !rises && what.part.is_none());
            let left = process.iter().copied().filter(|&at| remaining.is_left[at] && (with_takers || !takes(at)));
            back_edges(moves, left).into_iter().for_each(|at| remaining.cut(at));
        }
    }
    all.into_iter().for_each(|at| remaining.cut(at));
    remaining.sticky
}

impl<'a> Remaining<'a> {
    fn new(moves: &'a [Move]) -> Self {
        let (makers, dependants, by_node, sticky) = Default::default();
        let mut all = Self { moves, is_left: vec![true; moves.len()], makers, dependants, by_node, sticky };
        for (at, each) in moves.iter().enumerate() {
            each.possible.iter().for_each(|&change| *all.makers.entry(change).or_default() += 1);
            each.sure.iter().for_each(|&(what, rises)| all.dependants.entry((what, !rises)).or_default().push(at));
            all.by_node.entry(each.node).or_default().push(at);
        }
        let never_undone = all.dependants.iter().filter(|(change, _)| !all.makers.contains_key(change));
        all.strike_out(never_undone.flat_map(|(_, moves)| moves).copied().collect());
        all
    }

    fn cut(&mut self, at: usize) {
        if self.is_left[at] {
            self.sticky.insert(self.moves[at].node);
            self.strike_out(self.by_node[&self.moves[at].node].clone());
        }
    }

    fn strike_out(&mut self, mut open: Vec<usize>) {
        while let Some(at) = open.pop() {
            if !std::mem::take(&mut self.is_left[at]) {
                continue;
            }
            for change in &self.moves[at].possible {
                let makers = self.makers.get_mut(change).expect("it was counted");
                *makers -= 1;
                if *makers == 0 {
                    open.extend(self.dependants.get(change).into_iter().flatten());
                }
            }
        }
    }
}

/// Those of the moves that close a loop, in a depth-first search of their control points.
fn back_edges(moves: &[Move], chosen: impl Iterator<Item = usize>) -> Vec<usize> {
    let (mut leaving, mut roots) = (FxHashMap::<(VariableId, i64), Vec<_>>::default(), Vec::new());
    for (at, (from, to)) in chosen.filter_map(|at| Some((at, moves[at].edge?))) {
        leaving.entry(from).or_default().push((at, (from.0, to)));
        roots.push(from);
    }
    let (mut found, mut on_path) = (Vec::new(), FxHashSet::default());
    for root in roots {
        let mut path = vec![root];
        while let Some(&point) = path.last() {
            on_path.insert(point);
            match leaving.get_mut(&point).and_then(Vec::pop) {
                Some((at, to)) if on_path.contains(&to) => found.push(at),
                Some((_, to)) => path.push(to),
                None => _ = (on_path.remove(&point), path.pop()),
            }
        }
    }
    found
}
