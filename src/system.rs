//! Any input as a labelled transition system: a file as it is read, a model as it is explored.

use fixedbitset::FixedBitSet;
use statemill_aut::{AutFile, Hiding, LabelCollector, Labels};
use statemill_chain::Entry;
use statemill_checkpoint::Halt;
use statemill_cluster::Worker;
use statemill_engine::{Exploration, Goals, explore_resumably};
use statemill_graph::{Action, Lts, LtsBuilder};
use statemill_language::{Format, Program};
use statemill_model::{Expr, Model};

use crate::input::{Input, Setback};
use crate::meter::{Meter, Phase};
use crate::naming::Naming;
use crate::record::Cause;
use crate::reductions::Subject;
use crate::{Record, Refusal, errors};

const LABELS_LISTED: usize = 5;
const COMPARED_CHARACTERS: usize = 200;

/// The reachable part of an input. A state's name is its number in the file; for a model, in the file that
/// `explore -o` writes.
pub(crate) struct System {
    pub lts: Lts,
    pub labels: Labels,
}

/// What can be seen of a system.
#[derive(Clone, Copy)]
pub(crate) enum Observed<'a> {
    Actions(&'a Hiding),
    /// These conditions on states; every step is internal, unless the system has rates.
    Atoms(&'a [Expr]),
}

impl System {
    /// Collective. The record has the input's sizes, and a runtime error if one is reachable.
    pub fn load(
        worker: &mut Worker,
        meter: &mut Meter,
        input: &Input,
        program: &Program,
        hiding: &Hiding,
        record: &mut Record,
    ) -> Result<Self, Halt> {
        input.attempt(worker, meter, program, record, |worker, meter, specification, record| {
            Self::of(worker, meter, input, &specification.model, Observed::Actions(hiding), &[Cause::Error], record)
        })
    }

    /// Collective. A model's errors of the `reported` causes go into the record.
    pub fn of(
        worker: &mut Worker,
        meter: &mut Meter,
        input: &Input,
        model: &Model,
        observed: Observed,
        reported: &[Cause],
        record: &mut Record,
    ) -> Result<Self, Setback> {
        if input.request.format != Format::Aut {
            return Self::explore(worker, meter, model, observed, reported, record);
        }
        Ok(match observed {
            Observed::Actions(hiding) => Self::read(worker, meter, input, model, hiding, record)?,
            Observed::Atoms(atoms) => {
                let mut system = Self::read(worker, meter, input, model, &Hiding::default(), record)?;
                let atoms = system.where_hold(model, atoms);
                if system.labels.has_rates() {
                    system.lts.atoms = atoms;
                    return Ok(system);
                }
                Self { lts: system.unlabelled(worker, atoms), labels: system.labels }
            }
        })
    }

    /// The file must have the labels that `atoms` names: a misspelt one could make a property hold.
    pub fn read(
        worker: &mut Worker,
        meter: &mut Meter,
        input: &Input,
        atoms: &Model,
        hiding: &Hiding,
        record: &mut Record,
    ) -> Result<Self, Refusal> {
        meter.begin(worker, Phase::Explore);
        let AutFile { lts, labels, checksum } = statemill_aut::read(worker, &input.request.path, hiding)?;
        record.model.hash = hash_of_file(checksum);
        let note = meter.checkpoints.scoped("checksum");
        let earlier = meter.checkpoints.noted::<String>(&note)?;
        if let Some(earlier) = &earlier {
            input.check_unchanged(&meter.checkpoints, earlier, &record.model.hash)?;
        }
        for label in named_labels(atoms).filter(|label| labels.action(label.as_bytes()).is_none()) {
            let cause = format!("{}: no transition has the label {label:?}", input.request.path.display());
            // A job that was accepted once is carried through.
            if earlier.is_none() {
                return Err(Refusal(format!("{cause}{}", nearest(&labels, label))));
            }
            input.warn(worker, &cause);
        }
        meter.checkpoints.note(&note, &record.model.hash);
        let lts = lts.reachable_part(worker);
        meter.note_file(&lts, record);
        Ok(Self { lts, labels })
    }

    fn explore(
        worker: &mut Worker,
        meter: &mut Meter,
        model: &Model,
        observed: Observed,
        reported: &[Cause],
        record: &mut Record,
    ) -> Result<Self, Setback> {
        meter.begin(worker, Phase::Explore);
        let whole =
            crate::budget::for_search(worker, Goals { whole_space: true, atoms: Some(Vec::new()), ..Goals::default() });
        let goals = |atoms: &[Expr]| Goals { atoms: Some(atoms.to_vec()), ..whole.clone() };
        let (mut exploration, (labels, actions)) = match observed {
            Observed::Atoms(atoms) => {
                let exploration = explore_resumably(worker, model, &goals(atoms), None, &mut meter.checkpoints)?;
                (exploration, (Labels::default(), vec![Action::INTERNAL]))
            }
            Observed::Actions(hiding) => {
                let mut labels = LabelCollector::new(worker, hiding);
                let mut number = |label: &str| {
                    let action = model.markov.as_ref().map(|_| label.parse::<Entry>().expect("it is an entry").action);
                    let label =
                        action.as_deref().map_or(label, |action| if action.is_empty() { "tau" } else { action });
                    labels.provisional(label.as_bytes()).expect("labels fit 32 bits")
                };
                let exploration =
                    explore_resumably(worker, model, &goals(&[]), Some(&mut number), &mut meter.checkpoints)?;
                (exploration, labels.agree(worker))
            }
        };
        note_search(worker, meter, model, &mut exploration, reported, record)?;

        let Exploration { graph, space, .. } = exploration;
        let names = space.names(worker);
        drop(space);
        let mut graph = graph.expect("a complete search gives the graph");
        graph.rename_actions(&actions);
        Ok(Self { lts: Lts::instead_of_graph(worker, graph, names), labels })
    }

    /// For each condition on the atoms of a file, this worker's states where it holds.
    pub fn where_hold(&self, atoms: &Model, conditions: &[Expr]) -> Vec<FixedBitSet> {
        let mut cells_of_action = vec![Vec::new(); self.labels.actions().len()];
        for (cell, label) in (1..).zip(named_labels(atoms)) {
            if let Some(action) = self.labels.action(label.as_bytes()) {
                cells_of_action[action.0 as usize].push(cell);
            }
        }
        let mut sets = vec![FixedBitSet::with_capacity(self.lts.len()); conditions.len()];
        let mut cells = vec![0; atoms.state_cells()];
        for state in self.lts.states() {
            cells.fill(0);
            cells[0] = i64::from(self.lts.steps(state).len() == 0);
            let enabled = self.lts.steps(state).flat_map(|(action, _)| &cells_of_action[action.0 as usize]);
            enabled.for_each(|&cell| cells[cell] = 1);
            for (set, condition) in sets.iter_mut().zip(conditions) {
                set.set(state.index(), atoms.holds(condition, &cells).expect("a condition on flags cannot fault"));
            }
        }
        sets
    }

    /// Collective. The same states with these atoms, and every step internal.
    pub fn unlabelled(&self, worker: &mut Worker, atoms: Vec<FixedBitSet>) -> Lts {
        let (lts, mut edges) = (&self.lts, LtsBuilder::default());
        for state in lts.states() {
            lts.steps(state).for_each(|(_, target)| edges.add_edge(state, Action::INTERNAL, lts.id(target)));
        }
        edges.finish(worker, lts.names.clone(), lts.initial.clone(), atoms)
    }
}

/// Collective. Gives the record the sizes of a whole search, and its errors of the `reported` causes.
pub(crate) fn note_search(
    worker: &mut Worker,
    meter: &mut Meter,
    model: &Model,
    exploration: &mut Exploration,
    reported: &[Cause],
    record: &mut Record,
) -> Result<(), Halt> {
    meter.note_exploration(exploration, record);
    let naming = Naming::of(exploration);
    naming.keep_if_alike(&mut meter.checkpoints)?;
    meter.naming = Some(meter.naming.map_or(naming, |first| first.beside(naming)));
    if let Some(fault) = exploration.findings.atoms.iter().find_map(|atom| atom.fault.as_ref()) {
        let cause = format!("a property cannot be evaluated in a state {} steps from the start", fault.level);
        return Err(Refusal(format!("{cause}; `statemill check` shows the way there")).into());
    }
    record.errors = errors::traced(worker, &Subject::unreduced(model), exploration, reported);
    Ok(())
}

/// In the order of their cells, which follow the one for a deadlock.
fn named_labels(atoms: &Model) -> impl Iterator<Item = &str> {
    atoms.variables.iter().skip(1).map(|variable| &variable.name[..])
}

fn nearest(labels: &Labels, wanted: &str) -> String {
    let start = |text: &str| String::from_iter(text.chars().take(COMPARED_CHARACTERS));
    let wanted = start(wanted);
    let scored = |action| (strsim::jaro_winkler(&wanted, &start(&labels.text(action))), action);
    let mut scores: Vec<_> = labels.actions().skip(1).map(scored).collect();
    scores.sort_by(|one, other| other.0.total_cmp(&one.0));
    let names = scores.iter().take(LABELS_LISTED).map(|&(_, action)| format!("{:?}", start(&labels.text(action))));
    names.reduce(|list, name| format!("{list}, {name}")).map_or(String::new(), |list| format!("; the nearest: {list}"))
}

pub(crate) fn hash_of_file(checksum: u64) -> String {
    format!("{checksum:016x}")
}
