//! Random and chosen models for slicing.

mod programs;

use statemill_reduction::{Horizon, Reduction, Safeguards, reduce};

use self::programs::Sample;
use crate::agreement::{Case, HORIZONS, seeds};

fn sliced_states(case: &Case, horizon: Horizon, safety: bool, seed: u64, text: &str) -> usize {
    let outcome = case.try_out(&case.observation(horizon, safety), &[Reduction::Slice], Safeguards::ALL, seed);
    outcome.unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{:?}\n{text}", case.conditions))
}

/// The shares of the seeds that lose states with the values alone, and further ones by merging.
fn shares_reduced(file_name: &str, count: u64, sample: fn(u64) -> Sample) -> [f64; 2] {
    let mut reduced = [0, 0];
    for seed in seeds(count) {
        let Sample { text, conditions } = sample(seed);
        let Some(case) = Case::new(file_name, &text, &conditions) else { continue };
        let [merged, trimmed] =
            [Horizon::Ctl, Horizon::Steps].map(|horizon| sliced_states(&case, horizon, seed % 4 > 0, seed, &text));
        let observation = case.observation(HORIZONS[seed as usize % 3], true);
        if let Err(fault) = case.try_out(&observation, &Reduction::ALL, Safeguards::ALL, seed) {
            panic!("seed {seed}: {fault}\n{conditions:?}\n{text}");
        }
        reduced[0] += u32::from(trimmed < case.space.states.len());
        reduced[1] += u32::from(merged < trimmed);
    }
    reduced.map(|reduced| f64::from(reduced) / seeds(count).end as f64)
}

#[test]
fn random_programs_keep_what_is_observed() {
    let shares = shares_reduced("m.pml", 250, programs::program);
    assert!(shares.iter().all(|&share| share > 0.3), "{shares:?}");
}

#[test]
fn random_nets_keep_what_is_observed() {
    let [share, _] = shares_reduced("m.pnml", 100, programs::net);
    assert!(share > 0.1, "{share}");
}

/// The states of the source, with fewer values, and with merged steps too. Every horizon is checked.
fn states(text: &str, conditions: &[&str]) -> [usize; 3] {
    let case = Case::new("m.pml", text, conditions).unwrap();
    let [merged, _, _, trimmed] = HORIZONS.map(|horizon| sliced_states(&case, horizon, true, 0, text));
    [case.space.states.len(), trimmed, merged]
}

#[test]
fn a_counter_goes_unless_it_is_observed() {
    let text = "byte n; active proctype P() { do :: n++ od }";
    assert_eq!(states(text, &[]), [256, 1, 1]);
    assert_eq!(states(text, &["n < 9"]), [256, 256, 256]);
}

#[test]
fn an_unread_field_goes() {
    let text = "chan c = [2] of { bit, bit };
        active proctype S() { do :: c!1,0 :: c!1,1 od }
        active proctype R() { bit b; do :: c?1,b od }";
    assert_eq!(states(text, &[]), [14, 3, 3]);
}

#[test]
fn a_dead_variable_is_reset() {
    let text = "byte g; active proctype P() { byte x; do :: if :: x = 1 :: x = 2 :: x = 3 fi; g = x; g = 0 od }";
    assert_eq!(states(text, &["g < 3"]), [10, 7, 7]);
}

#[test]
fn local_steps_merge_but_a_loop_of_them_stays() {
    let text = "bit g; active proctype P() { byte x; g = 1; x = 1; x++; x++; do :: x = 3 - x; x = 3 - x od }";
    assert_eq!(states(text, &["g"]), [6, 6, 2]);
}

#[test]
fn faults_of_dropped_stores_stay() {
    for statement in ["a[i] = 1", "w = a[i]", "w = 1 / (i - 2)", "d_step { i < 3; a[i] = 1 }"] {
        let text = format!("byte a[2], w; active proctype P() {{ byte i; skip; i = 2; {statement} }}");
        assert_eq!(states(&text, &[]), [3, 3, 2], "{statement}");
    }
}

/// Merging the `skip` would make the receiver ready whenever `g` is 1, and hide the failure.
#[test]
fn a_sender_can_tell_when_a_receiver_is_not_ready() {
    let receiver = "chan r = [0] of { bit }; byte g; active proctype R() { g = 1; skip; end: r?_ }";
    let senders = [
        "g == 1; if :: r!1 :: else -> assert(false) fi }",
        "atomic { g == 1; g = 2; r!1 } } active proctype W() { end: g == 2 -> assert(!R[0]@end) }",
    ];
    for sender in senders {
        let [source, _, merged] = states(&format!("{receiver} active proctype S() {{ {sender}"), &["g == 2"]);
        assert_eq!(source, merged);
    }
}

#[test]
fn a_started_process_has_its_own_data() {
    let text = "byte g; proctype P(byte p) { byte x; g = 1; x = p; x++; g = x } init { run P(g + 1) }";
    assert_eq!(states(text, &["g == 2"]), [8, 8, 6]);
}

#[test]
fn copies_of_a_process_stay_alike() {
    let text = "byte owner = 9, turns; bit busy[2];
        active [2] proctype P() {
            byte seen = 9, i;
            do
            :: seen = owner; turns = 1;
               if :: seen == _pid -> i = 1; i++ :: else -> i = 0 fi;
               busy[_pid] = i > 0; atomic { !busy[_pid] -> owner = _pid }
            od
        }";
    let case = Case::new("m.pml", text, &[] as &[&str]).unwrap();
    let (observation, both) = (case.observation(Horizon::Ctl, true), [Reduction::Slice, Reduction::Symmetry]);
    let reduced = reduce(&case.model, &observation, &both, Safeguards::ALL);
    assert_eq!(reduced.applied, both, "{:?}", reduced.left_out);
    case.try_out(&observation, &both, Safeguards::ALL, 0).unwrap();
}

#[test]
fn a_step_that_others_can_tell_is_not_merged() {
    let programs = [
        "chan r = [0] of { bit }; active proctype R() { g = 1; if :: r?_ -> assert(false) :: skip fi }
            active proctype S() { end: r!1 }",
        "active proctype P() { g = 1; skip; end: g == 5 } active proctype Q() { g == 1; assert(!enabled(0)) }",
        "active proctype P() { g = 1; skip; L: g = 0 } active proctype Q() { end: g == 1; assert(P[0]@L || !g) }",
        "active proctype P() provided (g != 1) { g = 1; skip; end: false }",
    ];
    for program in programs {
        let [source, _, merged] = states(&format!("byte g; {program}"), &["g == 1"]);
        assert_eq!(source, merged, "{program}");
    }
}

#[test]
fn a_store_to_one_element_leaves_the_others_live() {
    let text = "bit g; active proctype P() { byte a[2]; a[0] = 1; g = 1; a[g] = 2; assert(a[0] == 1) }";
    assert_eq!(states(text, &["g"]), [6, 6, 6]);
}
