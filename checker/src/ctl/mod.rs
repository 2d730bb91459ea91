//! CTL over maximal paths: label the states from the atoms up, then follow the labels for a path that shows why.

mod explain;
mod labelling;

use statemill_cluster::Worker;
use statemill_model::Formula;

use crate::{Checker, Verdict};
use labelling::Labelling;

pub(crate) fn check(worker: &mut Worker, checker: &Checker, formula: &Formula<usize>) -> Verdict {
    let mut labelling = Labelling::new(checker);
    let claim = labelling.label(worker, formula);
    let initial = &checker.graph.initial;
    let failing = labelling.filter(!claim, initial);
    let [failures, initial_states] = worker.sum([failing.len() as u64, initial.len() as u64]);
    let path = if failures > 0 {
        labelling.explain(worker, !claim, failing)
    } else if initial_states == 1 {
        labelling.explain(worker, claim, initial.clone())
    } else {
        None
    };
    Verdict { holds: failures == 0, path }
}
