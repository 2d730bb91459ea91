//! Random walks before the search, which learn how many bits each variable is likely to need.
//!
//! They are seeded and limited by work done, not by time, so the layout does not depend on the number of workers.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use statemill_checkpoint::{Checkpoints, Halt};
use statemill_cluster::Worker;
use statemill_model::{Demand, Interpreter, Model, NodeId, StepEnd, VariableId};
use statemill_storage::hash_state;

use crate::extents::{Extents, variables_of_cells};

/// Independent series of walks, which are dealt to the workers.
const SERIES: usize = 4;
/// A series stops when it has found nothing new in this many steps, nor in the later half of all steps.
const PATIENCE: usize = 400;
/// Its walks are stuck when they have met no new state in this many more steps than they know states.
const REPEATS: usize = 8;
/// In cells and nodes looked at: about a hundredth of a second.
const WORK_LIMIT: usize = 1_000_000;
const WALK_LENGTH: usize = 1000;
/// Each walk keeps one bias for about this many steps.
const BIAS_LENGTH: u32 = 100;
/// Of the states that backtracking has yet to expand.
const MOST_OPEN_CELLS: usize = 1 << 18;

/// What a series does when its walks are stuck.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WhenStuck {
    Backtrack,
    Stop,
}

/// The name of a checkpoint's note.
const BACKTRACKS: &str = "sample backtracks";

/// To be called by all workers before a launch saves anything. What a checkpoint holds by name is lost if states are packed
/// otherwise. So a job keeps the way of sampling that it began with, and earlier releases always stopped.
pub fn note_sampling(checkpoints: &mut Checkpoints) {
    if !checkpoints.is_resumable() {
        checkpoints.note(BACKTRACKS, &true);
    }
}

impl WhenStuck {
    pub fn for_job(checkpoints: &mut Checkpoints) -> Result<Self, Halt> {
        note_sampling(checkpoints);
        Ok(if checkpoints.noted::<bool>(BACKTRACKS)?.is_some() { Self::Backtrack } else { Self::Stop })
    }
}

/// Collective. The extents that the walks came across, and what the model lacks room for.
pub(crate) fn sample<'m>(
    worker: &mut Worker,
    model: &'m Model,
    interpreter: &mut Interpreter<'m>,
    when_stuck: WhenStuck,
) -> (Extents, BTreeSet<Demand>) {
    let (mut extents, mut demands, mut found) = (Extents::initial(model), Vec::new(), Vec::new());
    for seed in (worker.id().index()..SERIES).step_by(worker.count()).filter(|_| !model.initial_states.is_empty()) {
        let mut series = Series::new(model, interpreter, extents.clone());
        let mut random = fastrand::Rng::with_seed(seed as u64);
        series.walk(&mut random);
        // Later ones are left to the search: they change the model, and with it the name of its checkpoints.
        demands.extend(series.demands.iter().map(|demand| demand.0));
        if when_stuck == WhenStuck::Backtrack {
            series.backtrack(&mut random);
        }
        found.extend(series.extents.to_words());
    }
    let demands: BTreeSet<_> = worker.all_gather(&demands).concat().into_iter().map(Demand).collect();
    for theirs in worker.all_gather(&found).concat().chunks(model.variables.len().max(1)) {
        extents.include_words(theirs);
    }
    (extents, demands)
}

struct Series<'a, 'm> {
    model: &'m Model,
    interpreter: &'a mut Interpreter<'m>,
    variables_of_cells: Vec<VariableId>,
    extents: Extents,
    demands: BTreeSet<Demand>,
    steps: usize,
    /// The steps taken when the extents last grew.
    steps_until_news: usize,
    work: usize,
}

impl<'a, 'm> Series<'a, 'm> {
    fn new(model: &'m Model, interpreter: &'a mut Interpreter<'m>, extents: Extents) -> Self {
        let (variables_of_cells, demands) = (variables_of_cells(model), BTreeSet::new());
        Self { model, interpreter, variables_of_cells, extents, demands, steps: 0, steps_until_news: 0, work: 0 }
    }

    fn is_over(&self) -> bool {
        self.work > WORK_LIMIT || self.steps > PATIENCE + 2 * self.steps_until_news
    }

    /// Until the series is over, or the walks are stuck.
    fn walk(&mut self, random: &mut fastrand::Rng) {
        let (mut state, mut next, mut remaining, mut bias) = (Vec::new(), Vec::new(), 0, 0);
        let (mut met, mut repeats) = (FxHashSet::default(), 0);
        while !self.is_over() && repeats <= met.len() + REPEATS {
            if remaining == 0 {
                state.clone_from(&self.model.initial_states[random.usize(..self.model.initial_states.len())]);
                remaining = WALK_LENGTH;
            }
            if random.u32(..BIAS_LENGTH) == 0 {
                bias = random.u64(..);
            }
            let mut total_weight = 0;
            self.expand(&state, |path, successor| {
                let weight = weight(path, bias);
                total_weight += weight;
                if random.u64(..total_weight) < weight {
                    successor.clone_into(&mut next);
                }
            });
            remaining = if total_weight == 0 { 0 } else { remaining - 1 };
            if total_weight > 0 {
                if self.extents.include_after(self.model, &self.variables_of_cells, &state, &next) {
                    self.steps_until_news = self.steps;
                }
                std::mem::swap(&mut state, &mut next);
                repeats = if met.insert(hash(&state)) { 0 } else { repeats + 1 };
            }
            self.steps += 1;
        }
    }

    /// Walks get stuck in a small model, but also in a large one with many dead ends near its start. A depth-first search
    /// finds a way into that. If it comes to an end instead, the model is too small for widening to cost anything, and
    /// nothing is taken from it.
    fn backtrack(&mut self, random: &mut fastrand::Rng) {
        if self.is_over() {
            return;
        }
        let (of_walks, mut met) = (self.extents.clone(), FxHashSet::default());
        let mut open = Vec::from_iter(random.choice(&self.model.initial_states).cloned());
        while !self.is_over() {
            let Some(state) = open.pop() else {
                self.extents = of_walks;
                return;
            };
            if self.extents.include(self.model, &state) {
                self.steps_until_news = self.steps;
            }
            let (older, mut hashed_cells) = (open.len(), 0);
            self.expand(&state, |_, successor| {
                hashed_cells += successor.len();
                if open.len() * successor.len() < MOST_OPEN_CELLS && met.insert(hash(successor)) {
                    open.push(successor.to_vec());
                }
            });
            random.shuffle(&mut open[older..]);
            self.work += hashed_cells / 4;
            self.steps += 1;
        }
    }

    /// Calls `found` with the nodes of each step that ends in a state, and with that state.
    fn expand(&mut self, state: &[i64], mut found: impl FnMut(&[NodeId], &[i64])) {
        let entered_before = self.interpreter.nodes_entered();
        self.interpreter.steps(state, |step| {
            if self.extents.include_overwritten(self.model, &self.variables_of_cells, step.overwritten) {
                self.steps_until_news = self.steps;
            }
            match step.end {
                StepEnd::State(successor) => found(step.path, successor),
                StepEnd::Outgrown(demand) => drop(self.demands.insert(demand)),
                StepEnd::Fault(_) => {}
            }
        });
        self.work += state.len() / 2 + self.interpreter.nodes_entered() - entered_before;
    }
}

fn hash(state: &[i64]) -> u64 {
    hash_state(bytemuck::cast_slice(state))
}

/// A bias favours some processes and transitions over others. Even walks rarely fill a queue or drain a place.
fn weight(path: &[NodeId], bias: u64) -> u64 {
    1 << path.iter().take(4).map(|node| hash_state(&[bias, u64::from(node.0)]) % 6).sum::<u64>()
}

#[cfg(test)]
mod tests {
    use statemill_checkpoint::Drill;
    use statemill_cluster::{TEST_LAYOUTS, simulate};
    use statemill_model::{BinaryOp, Cell, Expr, ModelBuilder, Statement, Variable};

    use super::*;

    /// A counter that counts up to `last`, if it takes the one right step of eight each time. The others end it.
    fn mortal_counter(last: i64) -> Model {
        let mut builder = ModelBuilder::default();
        let count = Cell::scalar(builder.variable(Variable::scalar("count", -1, last)));
        let with = |op, number| Expr::binary(op, count.load(), Expr::Const(number));
        let assign = |value| vec![Statement::Assign(count.clone(), value)];
        let is_alive = Expr::all([with(BinaryOp::GreaterOrEqual, 0), with(BinaryOp::Less, last)]);
        let is_turn = |rule| Expr::binary(BinaryOp::Equal, with(BinaryOp::Remainder, 8), Expr::Const(rule));
        let effects = (0..8).map(|rule| Expr::conditional(is_turn(rule), with(BinaryOp::Add, 1), Expr::Const(-1)));
        let rules =
            Vec::from_iter(effects.map(|next| builder.rule(None, is_alive.clone(), assign(next), NodeId::DONE)));
        let root = builder.each(rules);
        builder.finish(root, Expr::TRUE)
    }

    #[test]
    fn backtracking_gets_past_dead_ends_and_leaves_a_small_model_as_it_was() {
        for (ranks, threads) in TEST_LAYOUTS {
            simulate(ranks, threads, |worker| {
                let mut bits = |last, when_stuck| {
                    let model = mortal_counter(last);
                    sample(worker, &model, &mut Interpreter::new(&model), when_stuck).0.0[0].bits
                };
                let of_walks = bits(1 << 20, WhenStuck::Stop);
                assert!(of_walks < 7 && bits(1 << 20, WhenStuck::Backtrack) >= 10);
                assert_eq!(bits(100, WhenStuck::Backtrack), of_walks);
            });
        }
    }

    #[test]
    fn a_job_samples_as_its_first_launch_did() {
        for is_of_earlier_release in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            simulate(1, 1, |worker| {
                for launch in 0..3 {
                    let drill = Drill { due_every: 1, stop_at_save: None };
                    let mut checkpoints = Checkpoints::drill(worker, folder.path(), drill).unwrap();
                    for _ in 0..2 {
                        if launch > 0 || !is_of_earlier_release {
                            let stops = WhenStuck::for_job(&mut checkpoints).unwrap() == WhenStuck::Stop;
                            assert_eq!(stops, is_of_earlier_release);
                        }
                        checkpoints.save_notes(worker).unwrap();
                    }
                }
            });
        }
    }
}
