//! The nodes of a product from which an endless path meets every mark and every duty of fairness again and again.
//!
//! This is Emerson and Lei's fixpoint with the counting of OWCTY, run backwards: remove the nodes that have no
//! successor left, remove those that cannot reach some mark, and repeat. No node on a fair cycle is ever removed.
//! Compassion removes only those of its triggers that cannot reach its response.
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
use crate::fairness::Duty;
use crate::product::Product;
use crate::steps::{sources_of, step_back};

/// Most products are done by then, and splitting costs several passes and 8 bytes a node.
const PLAIN_ROUNDS: u32 = 6;
/// Doubles with each split, to keep up with the number of classes.
const FIRST_PIVOTS: f64 = 8.0;

/// What a cycle has to meet.
#[derive(Clone, Copy)]
enum Aim<'a> {
    Mark(Mark),
    Duty(&'a Duty),
}

/// `step` names the product in the journal.
pub(crate) fn fair_nodes(worker: &mut Worker, product: &Product, marks: &[Mark], step: &str) -> NodeSet {
    fair_nodes_within(worker, product, marks, &product.all_nodes(), step)
}

/// Those whose path never leaves `within`.
pub(crate) fn fair_nodes_within(
    worker: &mut Worker,
    product: &Product,
    marks: &[Mark],
    within: &NodeSet,
    step: &str,
) -> NodeSet {
    let find = |worker: &mut Worker| {
        let step = format!("{step} live");
        let earlier = product.checker.recall(&step).map(NodeSet);
        let (live, has_split) = shrink(worker, product, marks, earlier.as_ref().unwrap_or(within), Some(&step));
        // Nodes that only lead to a fair cycle may have been removed too, perhaps in an earlier launch.
        let is_whole = !has_split && earlier.is_none() && !has_compassion(worker, product);
        if is_whole { live.0 } else { product.ancestors(worker, &live, within).nodes.0 }
    };
    NodeSet(product.checker.once(worker, &format!("{step} fair"), find))
}

/// Under compassion, a part of `fair` with all its fair cycles, in which each component that leads to no other is fair
/// as a whole. It chooses a counterexample, so chance plays no part in it.
pub(crate) fn compassionate_core(
    worker: &mut Worker,
    product: &Product,
    marks: &[Mark],
    fair: &NodeSet,
) -> Option<NodeSet> {
    has_compassion(worker, product).then(|| shrink(worker, product, marks, fair, None).0)
}

fn has_compassion(worker: &mut Worker, product: &Product) -> bool {
    product.checker.duties(worker).iter().any(|duty| duty.triggers.is_some())
}

/// What is left, and whether it was split into classes. Without a step in the journal it never is.
fn shrink(
    worker: &mut Worker,
    product: &Product,
    marks: &[Mark],
    within: &NodeSet,
    step: Option<&str>,
) -> (NodeSet, bool) {
    let duties = product.checker.duties(worker);
    let aims: Vec<_> = marks.iter().copied().map(Aim::Mark).chain(duties.iter().map(Aim::Duty)).collect();
    let mut live = Live::new(worker, product, within);
    let mut classes = None;
    let mut aims_confirmed = 0;
    for (turn, &aim) in aims.iter().cycle().enumerate() {
        let round = (turn / aims.len()) as u32;
        if step.is_some() && round >= PLAIN_ROUNDS && turn % aims.len() == 0 {
            classes.get_or_insert_with(|| Classes::one(product)).split(worker, &live, round - PLAIN_ROUNDS);
        }
        let reaching = match &classes {
            None => live.reaching(worker, aim),
            Some(classes) => classes.reaching(worker, &live, aim),
        };
        let mut doomed = live.nodes.clone().without(&reaching);
        if let Aim::Duty(Duty { triggers: Some(triggers), .. }) = aim {
            doomed.0.iter_mut().for_each(|layer| layer.intersect_with(triggers));
        }
        let [removed, left] = worker.sum([doomed.count(), live.nodes.count() - doomed.count()]);
        if left == 0 {
            return (product.no_nodes(), false);
        }
        aims_confirmed = if removed == 0 { aims_confirmed + 1 } else { 0 };
        if aims_confirmed == aims.len() {
            break;
        }
        worker.report(None, || format!("accepting cycles, round {}, {left} candidates", round + 1));
        live.remove(worker, &doomed);
        if let Some(step) = step.filter(|_| removed > 0) {
            product.checker.keep(worker, step, &live.nodes.0);
        }
    }
    (live.nodes, classes.is_some())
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
    fn new(worker: &mut Worker, product: &'a Product<'a>, within: &NodeSet) -> Self {
        let all = product.all_nodes();
        let stuck = all.clone().without(&product.before(&all, None, within));
        let successors = vec![product.degrees.successors.clone(); product.states.len()];
        let mut live = Self { product, nodes: all.clone(), successors, onward: all };
        live.remove(worker, &stuck);
        live
    }

    /// Removes live nodes, and then all that are left without a successor.
    fn remove(&mut self, worker: &mut Worker, doomed: &NodeSet) {
        let Self { product, nodes, successors, onward } = self;
        *nodes = nodes.clone().without(doomed);
        product.backward(worker).flood(worker, doomed, |reached, worklist| {
            if !successors[reached.layer.index()].decrement(reached.state) {
                return;
            }
            onward.remove(reached);
            for (node, transition) in product.possible_sources(reached) {
                if nodes.contains(node)
                    && product.reader.allows(transition, node.state)
                    && !product.can_move(node, None, onward)
                {
                    nodes.remove(node);
                    worklist.insert(node);
                }
            }
        });
    }

    /// The nodes with a path to a step that meets the aim.
    fn reaching(&self, worker: &mut Worker, aim: Aim) -> NodeSet {
        let meeting = match aim {
            Aim::Mark(mark) => self.product.before(&self.onward, Some(mark), &self.nodes),
            Aim::Duty(duty) => {
                let mut meeting = self.nodes.clone();
                meeting.0.iter_mut().for_each(|layer| layer.intersect_with(&duty.states));
                if let Some(actions) = &duty.steps {
                    let onward = sources_of(worker, self.product.checker.graph, &self.nodes, actions);
                    meeting.add(&self.product.before(&onward, None, &self.nodes));
                }
                meeting
            }
        };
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
        product.backward(worker).flood_carrying(worker, &pivots, cargo, |reached, [class, number], worklist| {
            for (node, transition) in product.possible_sources(reached) {
                if live.nodes.contains(node)
                    && self.has(node, class)
                    && (number as u32) < least.of(node).get()
                    && product.reader.allows(transition, node.state)
                {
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
    fn reaching(&self, worker: &mut Worker, live: &Live, aim: Aim) -> NodeSet {
        let product = live.product;
        let cargo = |node| [self.of(node).get().into()];
        let mut found = product.no_nodes();
        let mut arrive = |reached: Node, class: u64, mark: Option<Mark>| {
            for (node, transition) in product.possible_sources(reached) {
                if live.nodes.contains(node)
                    && self.has(node, class)
                    && product.reader.allows(transition, node.state)
                    && product.reader.meets(transition, mark, node.state)
                {
                    found.insert(node);
                }
            }
        };
        product.backward(worker).flood_carrying(worker, &live.nodes, cargo, |reached, [class], _| match aim {
            Aim::Mark(mark) => arrive(reached, class, Some(mark)),
            Aim::Duty(duty) if duty.is_met_in(reached.state) => arrive(reached, class, None),
            Aim::Duty(_) => {}
        });
        if let Aim::Duty(Duty { steps: Some(actions), .. }) = aim {
            let (graph, class) = (product.checker.graph, |node| self.of(node).get());
            step_back(worker, graph, &live.nodes, actions, class, |reached, class| arrive(reached, class.into(), None));
        }
        product.backward(worker).flood_carrying(worker, &found.clone(), cargo, |reached, [class], worklist| {
            for (node, transition) in product.possible_sources(reached) {
                if live.nodes.contains(node)
                    && self.has(node, class)
                    && product.reader.allows(transition, node.state)
                    && found.insert(node)
                {
                    worklist.insert(node);
                }
            }
        });
        found
    }
}
