//! The nodes of a product from which an endless path meets every mark again and again.
//!
//! This is Emerson and Lei's fixpoint with the counting of OWCTY, run backwards: remove the nodes that have no
//! successor left, remove those that cannot reach some mark, and repeat. No node on a fair cycle is ever removed.
//!
//! On a long chain of unfair cycles each round would remove only the last. So after a few rounds the nodes are also
//! split into classes that no cycle leaves, at random, and a mark counts only if it is reached within the class. Then
//! every class shrinks from its own end, and the expected number of rounds is logarithmic.

use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use statemill_cluster::Worker;
use statemill_graph::search::{Node, NodeSet};

use crate::automaton::Mark;
use crate::counters::Counters;
use crate::product::Product;

/// Most products are done by then, and splitting costs several passes and 8 bytes a node.
const PLAIN_ROUNDS: u32 = 6;
/// Doubles with each split, to keep up with the number of classes.
const FIRST_PIVOTS: f64 = 8.0;

/// `step` names the product in the journal.
pub(crate) fn fair_nodes(worker: &mut Worker, product: &Product, marks: &[Mark], step: &str) -> NodeSet {
    let shrink = |worker: &mut Worker| shrink(worker, product, marks, &format!("{step} live")).0;
    NodeSet(product.checker.once(worker, &format!("{step} fair"), shrink))
}

fn shrink(worker: &mut Worker, product: &Product, marks: &[Mark], step: &str) -> NodeSet {
    let mut live = Live::new(worker, product);
    let earlier = product.checker.recall(step).map(NodeSet);
    if let Some(earlier) = &earlier {
        live.remove(worker, &live.nodes.clone().without(earlier));
    }
    let mut classes = None;
    let mut marks_confirmed = 0;
    for (turn, &mark) in marks.iter().cycle().enumerate() {
        let round = (turn / marks.len()) as u32;
        if round >= PLAIN_ROUNDS && turn % marks.len() == 0 {
            classes.get_or_insert_with(|| Classes::one(product)).split(worker, &live, round - PLAIN_ROUNDS);
        }
        let reaching = match &classes {
            None => live.reaching(worker, mark),
            Some(classes) => classes.reaching(worker, &live, mark),
        };
        let doomed = live.nodes.clone().without(&reaching);
        let [removed, left] = worker.sum([doomed.count(), reaching.count()]);
        if left == 0 {
            return reaching;
        }
        marks_confirmed = if removed == 0 { marks_confirmed + 1 } else { 0 };
        if marks_confirmed == marks.len() {
            break;
        }
        worker.report(None, || format!("accepting cycles, round {}, {left} candidates", round + 1));
        live.remove(worker, &doomed);
        if removed > 0 {
            product.checker.keep(worker, step, &live.nodes.0);
        }
    }
    match (classes, earlier) {
        (None, None) => live.nodes,
        // Nodes that only lead to a fair cycle of another class were removed too, perhaps in an earlier launch.
        _ => product.ancestors(worker, &live.nodes, &product.all_nodes()).nodes,
    }
}

/// A set of nodes in which each has a successor.
struct Live<'a> {
    product: &'a Product<'a>,
    nodes: NodeSet,
    /// For each layer and state, how many edges lead to a live node of that layer.
    successors: Vec<Counters>,
    /// Where that is not 0.
    onward: NodeSet,
}

impl<'a> Live<'a> {
    fn new(worker: &mut Worker, product: &'a Product<'a>) -> Self {
        let all = product.all_nodes();
        let stuck = all.clone().without(&product.before(&all, None, &all));
        let successors = vec![product.degrees.successors.clone(); product.states.len()];
        let mut live = Self { product, nodes: all.clone(), successors, onward: all };
        live.remove(worker, &stuck);
        live
    }

    /// Removes live nodes, and then all that are left without a successor.
    fn remove(&mut self, worker: &mut Worker, doomed: &NodeSet) {
        let Self { product, nodes, successors, onward } = self;
        *nodes = nodes.clone().without(doomed);
        product.backward().flood(worker, doomed, |reached, worklist| {
            if !successors[reached.layer.index()].decrement(reached.state) {
                return;
            }
            onward.remove(reached);
            for node in product.moves_into(reached).map(|step| step.from.at(reached.state)) {
                if nodes.contains(node) && !product.moves(node, None).any(|to| onward.contains(to.at(node.state))) {
                    nodes.remove(node);
                    worklist.insert(node);
                }
            }
        });
    }

    /// The nodes with a path to a step that meets the mark.
    fn reaching(&self, worker: &mut Worker, mark: Mark) -> NodeSet {
        let meeting = self.product.before(&self.onward, Some(mark), &self.nodes);
        if worker.any(meeting != self.nodes) {
            self.product.ancestors(worker, &meeting, &self.nodes).nodes
        } else {
            meeting
        }
    }
}

/// A number for each layer and state, the same all along any cycle of live nodes.
struct Classes(Vec<Vec<Cell<u32>>>);

impl Classes {
    const NO_PIVOT: u32 = u32::MAX;

    fn one(product: &Product) -> Self {
        Self(vec![vec![Cell::new(Self::NO_PIVOT); product.checker.graph.len()]; product.states.len()])
    }

    #[inline]
    fn of(&self, node: Node) -> &Cell<u32> {
        &self.0[node.layer.index()][node.state.index()]
    }

    /// Gives random numbers to a few pivots, and to each node the least that it can reach within its class. Two
    /// classes that get the same number by chance are merely split later.
    fn split(&mut self, worker: &mut Worker, live: &Live, splits_before: u32) {
        let product = live.product;
        let [count] = worker.sum([live.nodes.count()]);
        let share = FIRST_PIVOTS * f64::from(splits_before).exp2() / count as f64;
        let threshold = (share * u64::MAX as f64) as u64;
        let (least, mut pivots) = (Self::one(product), product.no_nodes());
        for node in live.nodes.nodes() {
            let random = BuildHasherDefault::<DefaultHasher>::new().hash_one((splits_before, worker.id(), node));
            if random <= threshold {
                least.of(node).set(random as u32);
                pivots.insert(node);
            }
        }
        let cargo = |node| [self.of(node).get().into(), least.of(node).get().into()];
        product.backward().flood_carrying(worker, &pivots, cargo, |reached, [class, number], worklist| {
            for node in product.moves_into(reached).map(|step| step.from.at(reached.state)) {
                if live.nodes.contains(node) && self.has(node, class) && (number as u32) < least.of(node).get() {
                    least.of(node).set(number as u32);
                    worklist.insert(node);
                }
            }
        });
        for node in live.nodes.nodes().filter(|&node| least.of(node).get() != Self::NO_PIVOT) {
            self.of(node).set(least.of(node).get());
        }
    }

    #[inline]
    fn has(&self, node: Node, class: u64) -> bool {
        u64::from(self.of(node).get()) == class
    }

    /// Like [`Live::reaching`], by steps that stay in a class.
    fn reaching(&self, worker: &mut Worker, live: &Live, mark: Mark) -> NodeSet {
        let product = live.product;
        let cargo = |node| [self.of(node).get().into()];
        let mut found = product.no_nodes();
        product.backward().flood_carrying(worker, &live.nodes, cargo, |reached, [class], _| {
            for step in product.moves_into(reached) {
                let node = step.from.at(reached.state);
                if live.nodes.contains(node)
                    && self.has(node, class)
                    && product.reader.meets(step.transition, Some(mark), node.state)
                {
                    found.insert(node);
                }
            }
        });
        product.backward().flood_carrying(worker, &found.clone(), cargo, |reached, [class], worklist| {
            for node in product.moves_into(reached).map(|step| step.from.at(reached.state)) {
                if live.nodes.contains(node) && self.has(node, class) && found.insert(node) {
                    worklist.insert(node);
                }
            }
        });
        found
    }
}
