//! Random graphs in which many states are equivalent, or nearly so.

use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;

/// Several copies of each state, with edges to some copies of its successors and a few edges that spoil the likeness.
/// Blocks are then large, and split late.
fn inflated(random: &mut fastrand::Rng, small: &PlainGraph, copies: usize) -> PlainGraph {
    let states = small.states * copies;
    let mut edges = Vec::new();
    for copy in 0..copies {
        for &(from, action, to) in &small.edges {
            for _ in 0..random.usize(1..=2) {
                edges.push((from * copies + copy, action, to * copies + random.usize(..copies)));
            }
        }
    }
    for _ in 0..random.usize(..3) {
        edges.push((random.usize(..states), Action::INTERNAL, random.usize(..states)));
    }
    let atoms = small.atoms.iter().map(|holds| (0..states).map(|state| holds[state / copies]).collect()).collect();
    PlainGraph { states, initial: vec![0], edges, atoms }
}

/// Adds shortcuts past internal steps, and internal steps before states. Each of these changes is a law of some of the
/// equivalences and not of the others.
fn rewritten(random: &mut fastrand::Rng, plain: &PlainGraph) -> PlainGraph {
    let mut plain = plain.clone();
    for _ in 0..random.usize(1..=3) {
        let Some((from, first, via)) = random.choice(plain.edges.clone()) else { break };
        let onward: Vec<_> = plain.edges.iter().copied().filter(|edge| edge.0 == via).collect();
        match random.choice(onward) {
            Some((_, second, to)) if first == Action::INTERNAL && random.bool() => plain.edges.push((from, second, to)),
            Some((_, Action::INTERNAL, to)) => plain.edges.push((from, first, to)),
            _ => {
                plain.edges.extend([(from, first, plain.states), (plain.states, Action::INTERNAL, via)]);
                plain.atoms.iter_mut().for_each(|holds| holds.push(holds[via]));
                plain.states += 1;
            }
        }
    }
    plain
}

/// At most 63 states, three atoms and five actions.
pub fn graph(random: &mut fastrand::Rng) -> PlainGraph {
    let actions = random.u32(1..=4);
    match random.u8(..4) {
        0 => PlainGraph::random(random, 40, 3, actions),
        1 => {
            let small = PlainGraph::random(random, 7, 3, actions);
            inflated(random, &small, 9)
        }
        _ => {
            let small = PlainGraph::random(random, 12, 3, actions + 1);
            side_by_side(&small, &rewritten(random, &small))
        }
    }
}

pub fn side_by_side(one: &PlainGraph, other: &PlainGraph) -> PlainGraph {
    let mut both = one.clone();
    both.states += other.states;
    both.edges.extend(other.edges.iter().map(|&(from, action, to)| (one.states + from, action, one.states + to)));
    both.atoms.iter_mut().zip(&other.atoms).for_each(|(holds, more)| holds.extend(more));
    both
}
