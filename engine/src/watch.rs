//! Looks at each state as it is expanded, for what the goals ask about.
//!
//! A worker keeps the least state of the current level for each kind of event, and the level's end settles on the
//! least of all. So findings do not depend on the number of workers.
//!
//! A state that is expanded in a lull is neither inspected nor judged, so `expand_unremarkable` has to refuse every
//! state in which those two would do anything.

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use statemill_cluster::Worker;
use statemill_model::{Expr, Model};

use crate::stepper::{Expansion, Stepper};
use crate::{Findings, Goals, ProbeFindings, Sighting};

/// Events are numbered: these three, then a fault and a violation for each probe.
const ASSERTION: usize = 0;
const DEADLOCK: usize = 1;
const FAULT: usize = 2;

fn probe_fault(probe: usize) -> usize {
    3 + 2 * probe
}

fn probe_violation(probe: usize) -> usize {
    4 + 2 * probe
}

/// Probes are numbered: the invariants, the maxima, the atoms, then the condition for a valid end.
pub(crate) fn probes(model: &Model, goals: &Goals) -> Vec<Expr> {
    let atoms = goals.atoms.iter().flatten();
    goals.invariants.iter().chain(&goals.maxima).chain(atoms).chain([&model.valid_end]).cloned().collect()
}

/// What a worker has seen, for a checkpoint.
#[derive(Serialize, Deserialize)]
pub(crate) struct Seen {
    settled: Vec<Option<Sighting>>,
    candidates: Vec<Option<Vec<u64>>>,
    largest: Vec<i64>,
}

pub(crate) struct Watch<'g> {
    goals: &'g Goals,
    /// The probes to evaluate in every state.
    open_probes: Vec<usize>,
    first_atom: usize,
    valid_end: usize,
    settled: Vec<Option<Sighting>>,
    candidates: Vec<Option<Vec<u64>>>,
    has_candidates: bool,
    largest: Vec<i64>,
    atoms: Vec<FixedBitSet>,
}

impl<'g> Watch<'g> {
    pub fn new(goals: &'g Goals) -> Self {
        let first_atom = goals.invariants.len() + goals.maxima.len();
        let atoms = goals.atoms.as_ref().map_or(0, Vec::len);
        let valid_end = first_atom + atoms;
        Self {
            goals,
            open_probes: (0..valid_end).collect(),
            first_atom,
            valid_end,
            settled: vec![None; probe_fault(valid_end)],
            candidates: vec![None; probe_fault(valid_end)],
            has_candidates: false,
            largest: vec![i64::MIN; goals.maxima.len()],
            atoms: vec![FixedBitSet::new(); atoms],
        }
    }

    pub fn seen(&self) -> Seen {
        Seen { settled: self.settled.clone(), candidates: self.candidates.clone(), largest: self.largest.clone() }
    }

    /// Takes over what a worker of an earlier launch had seen.
    pub fn include(&mut self, seen: &Seen) {
        self.settled.clone_from(&seen.settled);
        self.close_probes();
        self.largest.iter_mut().zip(&seen.largest).for_each(|(own, &other)| *own = other.max(*own));
        for (event, candidate) in seen.candidates.iter().enumerate() {
            candidate.iter().for_each(|state| self.offer(event, state.clone()));
        }
    }

    pub fn has_sightings(&self) -> bool {
        self.settled.iter().any(Option::is_some)
    }

    pub fn has_atoms(&self) -> bool {
        !self.atoms.is_empty()
    }

    pub fn has_candidates(&self) -> bool {
        self.has_candidates
    }

    pub fn seeks_assertion(&self) -> bool {
        self.seeks(ASSERTION)
    }

    fn seeks(&self, error: usize) -> bool {
        let is_safe_so_far = self.settled[..=FAULT].iter().all(Option::is_none);
        self.settled[error].is_none() && (self.goals.whole_space || (self.goals.safety && is_safe_so_far))
    }

    pub fn is_satisfied(&self) -> bool {
        let is_curious = self.seeks(DEADLOCK) || !self.open_probes.is_empty() || self.goals.atoms.is_some();
        !self.goals.whole_space && (self.settled[FAULT].is_some() || !is_curious)
    }

    /// Makes room for the atoms of states numbered below `states`.
    pub fn reserve(&mut self, states: usize) {
        for atom in self.atoms.iter_mut().filter(|atom| atom.len() < states) {
            atom.grow(states.max(2 * atom.len()));
        }
    }

    /// Evaluates the open probes in the state that the stepper has loaded. Only atoms need its `number`.
    #[inline(always)]
    pub fn inspect(&mut self, stepper: &mut Stepper<'_>, number: u32) {
        for position in 0..self.open_probes.len() {
            let probe = self.open_probes[position];
            match stepper.probe(probe) {
                None => self.note(probe_fault(probe), stepper.state()),
                Some(value) if probe >= self.first_atom => {
                    self.atoms[probe - self.first_atom].set(number as usize, value != 0);
                }
                Some(value) => match probe.checked_sub(self.goals.invariants.len()) {
                    Some(maximum) => self.largest[maximum] = self.largest[maximum].max(value),
                    None if value == 0 => self.note(probe_violation(probe), stepper.state()),
                    None => {}
                },
            }
        }
    }

    #[inline(always)]
    pub fn judge(&mut self, expansion: Expansion, stepper: &mut Stepper<'_>) {
        if !expansion.has_steps || expansion.fails_assertion || expansion.faults {
            self.judge_closely(expansion, stepper);
        }
    }

    #[inline(never)]
    fn judge_closely(&mut self, expansion: Expansion, stepper: &mut Stepper<'_>) {
        if expansion.fails_assertion && self.seeks(ASSERTION) {
            self.note(ASSERTION, stepper.state());
        }
        if expansion.faults {
            self.note(FAULT, stepper.state());
        }
        if !expansion.has_steps && self.seeks(DEADLOCK) && stepper.probe(self.valid_end).unwrap_or(0) == 0 {
            self.note(DEADLOCK, stepper.state());
        }
    }

    /// Expands the loaded state natively, and says whether that was done and there is nothing to inspect or judge in it.
    /// Then there is nothing in any later level either, as the watch only ever seeks less. If not, some of its
    /// successors may be held all the same.
    #[inline(always)]
    pub fn expand_unremarkable(&self, stepper: &mut Stepper<'_>) -> bool {
        let is_known = |probe: usize, value| match probe.checked_sub(self.goals.invariants.len()) {
            Some(maximum) => self.largest.get(maximum).is_some_and(|&largest| value <= largest),
            None => value != 0,
        };
        if !self.open_probes.iter().all(|&probe| stepper.probe_natively(probe).is_some_and(|it| is_known(probe, it))) {
            return false;
        }
        let Some(steps) = stepper.expand_natively() else { return false };
        let may_be_deadlock =
            !steps.has_successors && self.seeks(DEADLOCK) && stepper.probe_natively(self.valid_end).unwrap_or(0) == 0;
        !(may_be_deadlock || steps.may_fail_assertion && self.seeks(ASSERTION))
    }

    #[cold]
    fn note(&mut self, event: usize, state: &[u64]) {
        if self.settled[event].is_none() {
            self.offer(event, state.to_vec());
        }
    }

    fn offer(&mut self, event: usize, state: Vec<u64>) {
        let least = self.candidates[event].get_or_insert_with(|| state.clone());
        least.resize(state.len(), 0);
        *least = state.min(std::mem::take(least));
        self.has_candidates = true;
    }

    /// Agrees with the other workers on the events of a level whose states have `words` words.
    pub fn settle(&mut self, worker: &mut Worker, level: usize, words: usize) {
        let mut offers = Vec::new();
        for (event, candidate) in self.candidates.iter_mut().enumerate() {
            if let Some(mut state) = candidate.take() {
                state.resize(words, 0);
                offers.push(event as u64);
                offers.append(&mut state);
            }
        }
        self.has_candidates = false;
        for offer in worker.all_gather(&offers).concat().chunks_exact(1 + words) {
            let (settled, state) = (&mut self.settled[offer[0] as usize], &offer[1..]);
            if settled.as_ref().is_none_or(|least| state < &least.state[..]) {
                *settled = Some(Sighting { level, state: state.to_vec() });
            }
        }
        self.close_probes();
    }

    fn close_probes(&mut self) {
        let is_open =
            |probe| self.settled[probe_fault(probe)].is_none() && self.settled[probe_violation(probe)].is_none();
        self.open_probes.retain(|&probe| is_open(probe));
    }

    /// The findings, and for each atom which of this worker's `states` states it holds in.
    pub fn finish(mut self, worker: &mut Worker, states: usize) -> (Findings, Vec<FixedBitSet>) {
        let everyones_largest = worker.all_gather_values(&self.largest);
        let mut findings_of = |probe: usize| ProbeFindings {
            fault: self.settled[probe_fault(probe)].take(),
            violation: self.settled[probe_violation(probe)].take(),
            largest: (probe.checked_sub(self.goals.invariants.len()))
                .and_then(|maximum| everyones_largest.iter().filter_map(|largest| largest.get(maximum).copied()).max()),
        };
        let findings = Findings {
            invariants: (0..self.goals.invariants.len()).map(&mut findings_of).collect(),
            maxima: (self.goals.invariants.len()..self.first_atom).map(&mut findings_of).collect(),
            atoms: (self.first_atom..self.valid_end).map(&mut findings_of).collect(),
            assertion: self.settled[ASSERTION].take(),
            deadlock: self.settled[DEADLOCK].take(),
            fault: self.settled[FAULT].take(),
        };
        let trimmed =
            |atom: &FixedBitSet| FixedBitSet::with_capacity_and_blocks(states, atom.as_slice().iter().copied());
        (findings, self.atoms.iter().map(trimmed).collect())
    }
}
