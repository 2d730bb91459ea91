//! A model's states on one worker, each expanded when it is asked for. They are numbered as they are met, which
//! depends on neither the layout nor the moment of compiling.

use rustc_hash::FxHashMap;
use statemill_cluster::Worker;
use statemill_graph::Action;
use statemill_model::{Demand, Expr, Model, Valuation};
use statemill_storage::{AnyWidth, StateTable};

use crate::Execution;
use crate::sampling::WhenStuck;
use crate::shard::States;
use crate::stepper::{Stepper, Tags};

/// Why a state cannot be expanded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A step or an atom faults.
    Fault,
    Outgrown(Vec<Demand>),
}

pub struct Unfolding<'m> {
    alone: Worker,
    stepper: Stepper<'m>,
    states: States,
    /// By the word in a successor's record, of which a label may have several.
    actions: FxHashMap<u64, Action>,
    numbers: FxHashMap<String, Action>,
    /// Of each action so far.
    pub labels: Vec<String>,
    /// Of the state last expanded: the truth of each atom, and the action and target of each step.
    pub truths: Vec<bool>,
    pub steps: Vec<(Action, u32)>,
}

impl<'m> Unfolding<'m> {
    /// Collective, but each worker gets one of its own, with no states yet. Unless it `is_labelled`, every step is internal.
    pub fn new(
        worker: &mut Worker,
        model: &'m Model,
        atoms: &[Expr],
        is_labelled: bool,
        execution: Execution,
    ) -> Result<Self, Vec<Demand>> {
        let tags = if is_labelled { Tags::SourceAndAction } else { Tags::None };
        let stepper = Stepper::new(worker, model, atoms.to_vec(), tags, execution, WhenStuck::Backtrack);
        if !stepper.demands.is_empty() {
            return Err(stepper.demands.into_iter().collect());
        }
        let table = StateTable::new(stepper.layout.words());
        Ok(Self {
            alone: worker.alone(),
            stepper,
            states: States::Table(table),
            actions: FxHashMap::from_iter([(0, Action::INTERNAL)]),
            numbers: FxHashMap::default(),
            labels: vec![String::new()],
            truths: vec![false; atoms.len()],
            steps: Vec::new(),
        })
    }

    /// Adds one of the model's initial states.
    pub fn start_at(&mut self, state: &[i64]) {
        table_of(&mut self.states).insert(&self.stepper.pack(state));
    }

    pub fn states(&self) -> usize {
        self.states.len()
    }

    /// The length of a packed state.
    pub fn words(&self) -> usize {
        self.states.words()
    }

    pub fn bytes(&mut self) -> usize {
        table_of(&mut self.states).bytes_with(0)
    }

    pub fn valuation(&self, state: u32) -> Valuation {
        let (mut packed, mut cells) = (vec![0; self.words()], Vec::new());
        self.states.read(state, &mut packed);
        self.stepper.layout.unpack(&packed, &mut cells);
        cells
    }

    pub fn expand(&mut self, state: u32) -> Result<(), Obstacle> {
        let Self { alone, stepper, states, actions, numbers, labels, truths, steps } = self;
        let faults = loop {
            stepper.compile_alone_if_due(alone);
            stepper.load(AnyWidth(states.words()), states, state, 0);
            for (atom, truth) in truths.iter_mut().enumerate() {
                *truth = stepper.probe(atom).ok_or(Obstacle::Fault)? != 0;
            }
            let expansion = stepper.expand();
            if !expansion.needs_room {
                break expansion.faults;
            }
            widen(stepper, states);
        };
        let (stride, mut words) = (stepper.record_words(), Vec::new());
        steps.clear();
        stepper.drain(|records| {
            for record in records.chunks_exact(stride) {
                let (successor, tags) = record.split_at(states.words());
                words.extend(tags.last());
                steps.push((Action::INTERNAL, table_of(states).insert(successor)));
            }
        });
        for ((action, _), word) in steps.iter_mut().zip(words) {
            *action = *actions.entry(word).or_insert_with(|| {
                let model = stepper.layout.model();
                *numbers.entry(model.label(&stepper.announcements.announced(model, word))).or_insert_with_key(|label| {
                    labels.push(label.clone());
                    Action(labels.len() as u32 - 1)
                })
            });
        }
        if stepper.wants_room() {
            widen(stepper, states);
        }
        match (faults, stepper.demands.is_empty()) {
            (_, false) => Err(Obstacle::Outgrown(stepper.demands.iter().copied().collect())),
            (true, _) => Err(Obstacle::Fault),
            _ => Ok(()),
        }
    }
}

fn widen(stepper: &mut Stepper<'_>, states: &mut States) {
    stepper.widen();
    if stepper.layout.words() > states.words() {
        table_of(states).widen(stepper.layout.words());
    }
}

fn table_of(states: &mut States) -> &mut StateTable {
    let States::Table(table) = states else { unreachable!("nothing is spilled") };
    table
}
