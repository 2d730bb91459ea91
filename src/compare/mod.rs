//! Two inputs are equivalent if their initial states share a block when they are minimised side by side.

mod explanation;
mod union;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use statemill_aut::Hiding;
use statemill_chain::Chain;
use statemill_checkpoint::{Halt, Settings};
use statemill_cluster::Worker;
use statemill_graph::{Action, LocalId, StateId};
use statemill_language::{Format, Program, Request};
use statemill_partition::{Equivalence, Quotient};

use self::union::{joined, side_by_side};
use crate::budget;
use crate::input::Input;
use crate::launch::{Launch, identity, name_of};
use crate::lumping::{self, Side};
use crate::meter::{Meter, Phase};
use crate::minimize::refine;
use crate::record::{Compared, ModelError, QuotientSize};
use crate::system::System;
use crate::{Record, Refusal, overwriting};

/// Like a [`Job`](crate::Job), for two inputs.
pub struct Comparison {
    inputs: [Input; 2],
    equivalence: Equivalence,
    hiding: Hiding,
    record_file: Option<PathBuf>,
}

impl Comparison {
    pub fn new(requests: [Request; 2], equivalence: Equivalence, hiding: Hiding) -> Self {
        Self { inputs: requests.map(Input::new), equivalence, hiding, record_file: None }
    }

    /// Where the caller will write the record, which must be none of the inputs.
    pub fn with_record_file(self, record_file: Option<PathBuf>) -> Self {
        Self { record_file, ..self }
    }

    /// The leader will call `warn` for each warning about an input.
    pub fn with_warnings(mut self, warn: fn(&str)) -> Self {
        self.inputs.iter_mut().for_each(|input| input.warn = warn);
        self
    }

    /// Collective. Only the leader's record has the explanation.
    pub fn run(&self, worker: &mut Worker) -> Result<Record, Refusal> {
        self.run_with(worker, &Settings::default())
    }

    /// Like [`run`](Self::run), with checkpoints.
    pub fn run_with(&self, worker: &mut Worker, settings: &Settings) -> Result<Record, Refusal> {
        let meter = Meter::start(worker);
        let Self { inputs: [first, second], equivalence, hiding, record_file } = self;
        let options = format!("compare {equivalence:?} {hiding:?}");
        let programs = [first.agreed_program(worker, &options)?, second.agreed_program(worker, &options)?];
        let included = programs.iter().flat_map(|program| program.file_names()).map(Path::new);
        let inputs: Vec<_> = included.chain(self.inputs.iter().map(|input| input.request.path.as_path())).collect();
        overwriting::check(worker, &inputs, record_file.as_deref().as_slice())?;
        for (input, program) in self.inputs.iter().zip(programs) {
            program.warnings().iter().for_each(|warning| input.warn(worker, &warning.to_string()));
        }
        let identity = identity(hiding, [("command", "compare".into()), ("equivalence", name_of(*equivalence))]);
        let launch =
            Launch { settings, identity, inputs: &[(first, programs[0]), (second, programs[1])], outputs: &[] };
        let second_model = || Record::about(&second.request, programs[1].hash()).model;
        let mut record =
            launch.run(worker, meter, |worker, meter, record| self.carry_out(worker, meter, programs, record))?;
        record.compared.get_or_insert_with(|| Compared::undecided(second_model()));
        Ok(record)
    }

    fn carry_out(
        &self,
        worker: &mut Worker,
        meter: &mut Meter,
        programs: [&Program; 2],
        record: &mut Record,
    ) -> Result<(), Halt> {
        if self.has_prism_models()? {
            return self.compare_models(worker, meter, programs, record);
        }
        let mut load = |side: usize, scope: &str, record: &mut Record| {
            meter.checkpoints.enter(scope);
            let system = System::load(worker, meter, &self.inputs[side], programs[side], &self.hiding, record)?;
            record.errors.iter_mut().for_each(|error| name_input(error, &record.model.path));
            (record.depth, record.complete) = (None, false);
            Ok::<_, Halt>(system)
        };
        let mut second_record = Record::default();
        let systems = [load(0, "first", record)?, load(1, "second", &mut second_record)?];
        leave_sides(meter)?;
        record.errors.extend(second_record.errors);
        record.resumed_states += second_record.resumed_states;

        meter.begin(worker, Phase::Minimize);
        let (both, initial) = side_by_side(worker, systems);
        meter.note_file(&both.lts, record);
        record.complete = !record.met_limit();
        let mut compared = Compared::undecided(second_record.model);
        // A runtime error cuts off behaviour, and with it any verdict.
        if !worker.any(!record.errors.is_empty()) {
            // A misspelt pattern hides just what was to be compared, and the inputs would pass as equivalent.
            if let Some(pattern) = self.hiding.keeps_nothing(&both.labels) {
                let advice = "a pattern must match a whole label, without its quotes";
                return Err(Halt::Refused(format!("--keep `{pattern}` keeps no action of either input; {advice}")));
            }
            self.decide(worker, meter, both, initial, &mut compared, record)?;
        }
        record.compared = Some(compared);
        Ok(())
    }

    fn decide(
        &self,
        worker: &mut Worker,
        meter: &mut Meter,
        System { lts, labels }: System,
        initial: [Vec<LocalId>; 2],
        compared: &mut Compared,
        record: &mut Record,
    ) -> Result<(), Halt> {
        if labels.has_rates() {
            return self.decide_chain(worker, meter, labels.chain(lts), initial, compared, record);
        }
        let options = budget::for_refinement(worker, self.equivalence, []);
        let quotient = refine(worker, meter, lts, &options, record)?;
        record.quotient = Some(QuotientSize::of(&quotient, self.equivalence));
        let blocks = initial_blocks(worker, &quotient, initial);
        compared.equivalent = Some(blocks[0] == blocks[1]);
        match (&blocks[0][..], &blocks[1][..]) {
            (one, other) if one == other => {}
            (&[one], &[other]) => {
                meter.begin(worker, Phase::Check);
                explanation::add(worker, &quotient.lts, &labels, [one, other], self.equivalence, compared);
            }
            _ => compared.unexplained = Some("an input has several initial states that differ".into()),
        }
        Ok(())
    }

    fn has_prism_models(&self) -> Result<bool, Refusal> {
        match self.inputs.each_ref().map(|input| input.request.format == Format::Prism) {
            [true, true] => lumping::check_options(self.equivalence, &self.hiding).map(|()| true),
            [false, false] if self.inputs.iter().all(|input| input.request.formulas.is_empty()) => Ok(false),
            [false, false] => Err(Refusal("--pctl: only PRISM models are compared by properties".into())),
            _ => Err(Refusal("a PRISM model can be compared only with another PRISM model".into())),
        }
    }

    fn compare_models(
        &self,
        worker: &mut Worker,
        meter: &mut Meter,
        programs: [&Program; 2],
        record: &mut Record,
    ) -> Result<(), Halt> {
        let (mut second_record, mut sides) = (Record::default(), Vec::new());
        for (side, (scope, record)) in [("first", &mut *record), ("second", &mut second_record)].into_iter().enumerate()
        {
            meter.checkpoints.enter(scope);
            let explored = self.inputs[side].attempt(
                worker,
                meter,
                programs[side],
                record,
                |worker, meter, specification, record| {
                    Side::explore(worker, meter, specification, sides.first(), record)
                },
            )?;
            sides.push(explored);
            (record.depth, record.complete) = (None, false);
        }
        leave_sides(meter)?;
        meter.begin(worker, Phase::Minimize);
        let [first, second] = [(); 2].map(|()| sides.remove(0).chain);
        let length = first.table.len() as u32;
        let actions =
            [0..length, length..length + second.table.len() as u32].map(|numbers| numbers.map(Action).collect());
        let (lts, initial) = joined(worker, [first.lts, second.lts], actions);
        record.states += second_record.states;
        record.transitions += second_record.transitions;
        record.resumed_states += second_record.resumed_states;
        record.complete = true;
        let mut compared = Compared::undecided(second_record.model);
        let chain = Chain::new(first.kind, lts, [first.table, second.table].concat());
        self.decide_chain(worker, meter, chain, initial, &mut compared, record)?;
        record.compared = Some(compared);
        Ok(())
    }

    fn decide_chain(
        &self,
        worker: &mut Worker,
        meter: &mut Meter,
        chain: Chain,
        initial: [Vec<LocalId>; 2],
        compared: &mut Compared,
        record: &mut Record,
    ) -> Result<(), Halt> {
        let quotient = lumping::refine(worker, meter, chain, self.equivalence, record)?;
        let [one, other] = initial_blocks(worker, &quotient, initial);
        compared.equivalent = Some(one == other);
        compared.unexplained = (one != other).then(|| "no formula is made for Markov models".into());
        Ok(())
    }
}

/// Collective. For each side, the blocks of its initial states in order.
fn initial_blocks<System>(
    worker: &mut Worker,
    quotient: &Quotient<System>,
    initial: [Vec<LocalId>; 2],
) -> [Vec<StateId>; 2] {
    initial.map(|states| {
        let own: Vec<_> = states.into_iter().map(|state| quotient.block(state).0).collect();
        Vec::from_iter(worker.all_gather(&own).into_iter().flatten().map(StateId).collect::<BTreeSet<_>>())
    })
}

/// A trace would be replayed on the record's first model, whichever it belongs to.
fn name_input(error: &mut ModelError, path: &str) {
    error.message = format!("{path}: {}; `statemill explore` shows the way there", error.message);
    error.trace = None;
}

/// What is saved from here on is of both systems.
fn leave_sides(meter: &mut Meter) -> Result<(), Halt> {
    meter.checkpoints.enter("");
    meter.naming.map_or(Ok(()), |naming| naming.keep_if_alike(&mut meter.checkpoints))
}
