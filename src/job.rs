//! What is asked for, and the way from there to a record.

use statemill_cluster::Worker;
use statemill_engine::{Goals, explore};
use statemill_language::{Diagnostic, Request};
use statemill_model::{Demand, Specification};

use crate::input::Input;
use crate::meter::{Meter, Phase};
use crate::plan::Plan;
use crate::{Record, Reductions, check, errors};

#[derive(Clone, Debug)]
pub enum Task {
    /// Count the whole state space.
    Explore,
    /// Decide the requested formulas and these named properties; with neither, the model's own.
    Check { only: Vec<String> },
}

/// Bad input or usage. All workers of a job get the same.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(diagnostic.to_string())
    }
}

/// Shared by the threads of a rank, which read and lower the model once between them.
pub struct Job {
    input: Input,
    task: Task,
    reductions: Reductions,
    warn: fn(&str),
}

impl Job {
    pub fn new(request: Request, task: Task, reductions: Reductions) -> Self {
        Self { input: Input::new(request), task, reductions, warn: |_| {} }
    }

    /// The leader will call `warn` for each warning about the input, before the search starts.
    pub fn with_warnings(self, warn: fn(&str)) -> Self {
        Self { warn, ..self }
    }

    /// Collective. Only the leader's record has traces.
    pub fn run(&self, worker: &mut Worker) -> Result<Record, Refusal> {
        let mut meter = Meter::start(worker);
        let program = self.input.agreed_program(worker, &format!("{:?} {:?}", self.task, self.reductions))?;
        if worker.is_leader() {
            program.warnings().iter().for_each(|warning| (self.warn)(&warning.to_string()));
        }
        let mut demands = Vec::new();
        loop {
            meter.begin(worker, Phase::Compile);
            let specification = self.input.lowered(program, &demands)?;
            let mut record = Record::about(&self.input.request, program.hash());
            record.left_out = self.reductions.unavailable();
            let outcome = match &self.task {
                Task::Explore => count(worker, &mut meter, &specification, &mut record),
                Task::Check { only } => {
                    let plan = Plan::new(&specification, &program.provenances(&specification), only)?;
                    check::run(worker, &mut meter, &specification.model, &plan, self.reductions, &mut record)
                }
            };
            match outcome {
                Ok(()) => {
                    meter.finish(worker, &mut record);
                    return Ok(record);
                }
                Err(more) => Input::add_demands(&mut demands, more),
            }
        }
    }
}

fn count(
    worker: &mut Worker,
    meter: &mut Meter,
    specification: &Specification,
    record: &mut Record,
) -> Result<(), Vec<Demand>> {
    let model = &specification.model;
    meter.begin(worker, Phase::Explore);
    let mut exploration = explore(worker, model, &Goals { whole_space: true, ..Goals::default() })?;
    meter.note_exploration(&exploration, record);
    meter.begin(worker, Phase::Check);
    let sightings = errors::in_order(&exploration.findings);
    let paths =
        exploration.space.paths_to(worker, &sightings.iter().map(|(_, sighting)| *sighting).collect::<Vec<_>>());
    record.errors =
        sightings.iter().zip(paths).map(|((cause, _), path)| errors::describe(model, *cause, path)).collect();
    Ok(())
}
