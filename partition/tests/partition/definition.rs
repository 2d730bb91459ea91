//! The equivalences as greatest fixpoints on pairs of states. Nothing here knows of signatures.

use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::Equivalence;

pub type Relation = Vec<Vec<bool>>;
type Steps = Vec<Vec<(Action, usize)>>;

const DIVERGES: Action = Action(u32::MAX);

pub fn equivalent_pairs(plain: &PlainGraph, equivalence: Equivalence, atoms: &[usize]) -> Relation {
    let states = 0..plain.states;
    let agree = |one: usize, other: usize| atoms.iter().all(|&atom| plain.atoms[atom][one] == plain.atoms[atom][other]);
    let mut related: Relation =
        states.clone().map(|one| states.clone().map(|other| agree(one, other)).collect()).collect();
    let mut steps: Steps = vec![Vec::new(); plain.states];
    plain.edges.iter().for_each(|&(from, action, to)| steps[from].push((action, to)));
    let silent: Vec<_> = states.clone().map(|state| silently_reached(&steps, state, &related[state])).collect();
    if equivalence == Equivalence::STUTTERING {
        // An endless path in a finite graph ends up on a cycle, all of whose states are equivalent.
        for &(from, action, to) in &plain.edges {
            if action == Action::INTERNAL && silent[to].contains(&from) {
                steps[from].push((DIVERGES, from));
            }
        }
    }
    let answers = |related: &Relation, one: usize, other: usize| {
        steps[one].iter().all(|&(action, next)| {
            let steps_alike = |from: usize| steps[from].iter().any(|&(label, to)| label == action && related[next][to]);
            match equivalence {
                Equivalence::STRONG => steps_alike(other),
                _ if action == Action::INTERNAL && related[next][other] => true,
                _ => silent[other].iter().any(|&via| related[one][via] && steps_alike(via)),
            }
        })
    };
    loop {
        let keeps = |one: usize, other: usize| {
            related[one][other] && answers(&related, one, other) && answers(&related, other, one)
        };
        let next: Relation =
            states.clone().map(|one| states.clone().map(|other| keeps(one, other)).collect()).collect();
        if next == related {
            return related;
        }
        related = next;
    }
}

/// The states that internal steps lead to from `start` without leaving `allowed`, and `start` itself.
fn silently_reached(steps: &Steps, start: usize, allowed: &[bool]) -> Vec<usize> {
    let (mut reached, mut next) = (vec![start], 0);
    while let Some(&state) = reached.get(next) {
        for &(action, to) in &steps[state] {
            if action == Action::INTERNAL && allowed[to] && !reached.contains(&to) {
                reached.push(to);
            }
        }
        next += 1;
    }
    reached
}
