//! Each file in `models/` holds small models, each under a line `=== what it shows: outcome`.
//!
//! The counts and errors are those of SPIN 6.5.2 (`spin -o1 -o2 -o3`, `-DNOREDUCE`), except in `beyond_spin.txt`.
//! The outcome `fails: TEXT` is a runtime error whose message holds that text.

use crate::search::{Outcome, search};
use crate::with_file;

fn describe(outcome: Outcome) -> String {
    match outcome {
        Outcome::Searched { states, edges, assertion_fails, deadlocks } => {
            let mark = |found, text| if found { text } else { "" };
            let (assertion, deadlock) = (mark(assertion_fails, ", assertion"), mark(deadlocks, ", deadlock"));
            format!("{states} states, {edges} edges{assertion}{deadlock}")
        }
        Outcome::TooLarge => "too large".into(),
        Outcome::Failed(message) => format!("fails: {message}"),
    }
}

fn check(models: &str) {
    let cases: Vec<_> = models.split("=== ").skip(1).collect();
    assert!(!cases.is_empty());
    let differences = cases.into_iter().filter_map(|case| {
        let (head, text) = case.split_once('\n').unwrap();
        let (name, expected) = head.trim_end().split_once(": ").unwrap();
        let found = describe(with_file(text, search));
        let agrees = expected.strip_prefix("fails: ").map_or(found == expected, |cause| found.contains(cause));
        (!agrees).then(|| format!("{name}: expected {expected}, found {found}"))
    });
    let differences: Vec<_> = differences.collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn data() {
    check(include_str!("models/data.txt"));
}

#[test]
fn control() {
    check(include_str!("models/control.txt"));
}

#[test]
fn channels() {
    check(include_str!("models/channels.txt"));
}

#[test]
fn processes() {
    check(include_str!("models/processes.txt"));
}

#[test]
fn what_spin_refuses_or_gets_wrong() {
    check(include_str!("models/beyond_spin.txt"));
}
