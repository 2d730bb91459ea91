//! The number of reduced states against the number of orbits, found by trying every permutation.

use std::collections::BTreeSet;

use fastrand::Rng;
use statemill_reduction::{Horizon, Reduction, Safeguards};

use super::generator::{Transition, pnml};
use crate::agreement::Case;

fn reduced_states(case: &Case) -> usize {
    case.try_out(&case.observation(Horizon::Ctl, true), &[Reduction::Symmetry], Safeguards::ALL, 0).unwrap()
}

fn permutations(count: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |shorter, next| {
        let insertions = |rest: Vec<usize>| (0..=next).map(move |at| [&rest[..at], &[next], &rest[at..]].concat());
        shorter.into_iter().flat_map(insertions).collect()
    })
}

fn rotations(count: usize) -> Vec<Vec<usize>> {
    (0..count).map(|by| (0..count).map(|copy| (copy + by) % count).collect()).collect()
}

/// `seen` gives the state as it looks when the copies are read in the given order.
fn orbits(case: &Case, group: &[Vec<usize>], seen: impl Fn(&[i64], &[usize]) -> Vec<i64>) -> usize {
    BTreeSet::from_iter(case.space.states.iter().map(|state| group.iter().map(|order| seen(state, order)).min())).len()
}

fn cell(case: &Case, name: &str) -> usize {
    case.model.cells(case.model.variable_ids().find(|&id| case.model.variable(id).name == name).unwrap()).start
}

fn program(text: &str) -> Case {
    Case::new("m.pml", text, &[] as &[&str]).unwrap()
}

#[test]
fn clients_of_a_semaphore_leave_one_state_an_orbit() {
    for clients in 2..=4 {
        let case = program(&format!(
            "byte sem = 2, inside; active [{clients}] proctype P() {{
                do :: skip; atomic {{ sem > 0 -> sem-- }}; inside++; assert(inside <= 2); inside--; sem++ od }}"
        ));
        let controls: Vec<_> = (0..clients).map(|pid| cell(&case, &format!("P[{pid}]@"))).collect();
        let seen = |state: &[i64], order: &[usize]| order.iter().map(|&pid| state[controls[pid]]).collect();
        assert_eq!(reduced_states(&case), orbits(&case, &permutations(clients), seen));
    }
}

#[test]
fn arrays_by_pid_and_a_variable_that_holds_one_leave_one_state_an_orbit() {
    let case = program(
        "byte last = 9; bit wants[3]; active [3] proctype P() {
            do :: wants[_pid] = 1; last = _pid; if :: last != _pid -> wants[last] = 0 :: else fi od }",
    );
    let (last, wants) = (cell(&case, "last"), cell(&case, "wants"));
    let controls: Vec<_> = (0..3).map(|pid| cell(&case, &format!("P[{pid}]@"))).collect();
    let seen = |state: &[i64], order: &[usize]| {
        let block = |&pid: &usize| [state[controls[pid]], state[wants + pid], i64::from(state[last] == pid as i64)];
        order.iter().flat_map(block).collect()
    };
    assert_eq!(reduced_states(&case), orbits(&case, &permutations(3), seen));
}

#[test]
fn copies_that_terminate_are_sorted_unless_that_shows() {
    let text = "byte sem = 1; active [4] proctype P() { atomic { sem > 0 -> sem-- }; sem++ }";
    // Up to four have finished; one of the others may be inside.
    assert_eq!(reduced_states(&program(text)), 5 + 4);
    let counting = program(&text.replace("sem++", "sem++; assert(_nr_pr > 1)"));
    assert_eq!(reduced_states(&counting), counting.space.states.len());
}

#[test]
fn a_removed_copy_does_not_seem_to_name_pid_0() {
    let case = program("active [3] proctype P() { byte me = 9; me = _pid; me = 9 }");
    // Three copies, each at one of three points.
    assert_eq!(reduced_states(&case), 10);
}

#[test]
fn copies_that_init_starts_in_one_step_take_one_state_more() {
    for body in ["do :: atomic { sem > 0 -> sem-- }; skip; sem++ od", "atomic { sem > 0 -> sem-- }; sem++"] {
        let active = program(&format!("byte sem = 2; active [3] proctype P() {{ {body} }}"));
        let init = "init { atomic { run P(); run P(); run P() } }";
        let started = program(&format!("byte sem = 2; proctype P() {{ {body} }} {init}"));
        assert_eq!(reduced_states(&started), reduced_states(&active) + 1);
    }
}

fn net(marking: &[usize], transitions: &[Transition], seed: u64) -> Case {
    Case::new("m.pnml", &pnml(marking, transitions, &mut Rng::with_seed(seed)), &[] as &[&str]).unwrap()
}

#[test]
fn rings_leave_one_state_an_orbit() {
    for (count, both_ways) in (3..=7).flat_map(|count| [(count, false), (count, true)]) {
        let ways = if both_ways { vec![1, count - 1] } else { vec![1] };
        let moves = ways.iter().flat_map(|by| (0..count).map(move |place| [vec![place], vec![(place + by) % count]]));
        let case = net(&vec![1; count], &Vec::from_iter(moves), count as u64);
        let mut group = rotations(count);
        group.extend(rotations(count).into_iter().filter(|_| both_ways).map(|it| it.into_iter().rev().collect()));
        let places: Vec<_> = (0..count).map(|place| cell(&case, &format!("p{place}"))).collect();
        let seen = |state: &[i64], order: &[usize]| order.iter().map(|&place| state[places[place]]).collect();
        assert_eq!(reduced_states(&case), orbits(&case, &group, seen), "{count} places, both ways: {both_ways}");
    }
}

/// Every pattern of 0 and 1 is sorted, which shows that the network sorts anything.
#[test]
fn voters_are_counted_in_whatever_order_the_net_is_written() {
    for voters in 2..=11 {
        let votes: Vec<_> = (0..voters).map(|voter| [vec![voter], vec![voters + voter]]).collect();
        let case = net(&[vec![1; voters], vec![0; voters]].concat(), &votes, voters as u64);
        assert_eq!(reduced_states(&case), voters + 1);
    }
}
