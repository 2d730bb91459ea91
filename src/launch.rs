//! One launch of a job: it resumes what an earlier one left, and ends with a result or a stop.

use std::path::Path;

use serde::{Deserialize, Serialize};
use statemill_aut::Hiding;
use statemill_checkpoint::{Checkpoints, Halt, Identity, Reason, Settings};
use statemill_cluster::Worker;
use statemill_language::{Format, Program};
use statemill_storage::WholeFile;

use crate::headway::Headway;
use crate::input::Input;
use crate::meter::Meter;
use crate::record::{StopReason, Stopped};
use crate::stored_trace::WithTraces;
use crate::system::hash_of_file;
use crate::{Equivalence, Record, Refusal, Verdict};

pub(crate) struct Launch<'a> {
    pub settings: &'a Settings,
    pub identity: Identity,
    pub inputs: &'a [(&'a Input, &'a Program)],
    /// The files that the job writes, apart from the record.
    pub outputs: &'a [&'a Path],
}

/// What a finished run leaves in place of its checkpoint.
#[derive(Serialize, Deserialize)]
struct Finished {
    /// Without its traces, which are far smaller as `traces` has them.
    record: Record,
    traces: Vec<Option<String>>,
    outputs: Vec<Option<Stamp>>,
}

/// A file's length, and when it was written.
type Stamp = (u64, Option<std::time::SystemTime>);

impl Launch<'_> {
    /// Collective. After a stop, the record is what `work` had made of it, so that must never claim too much.
    pub fn run(
        mut self,
        worker: &mut Worker,
        mut meter: Meter,
        work: impl FnOnce(&mut Worker, &mut Meter, &mut Record) -> Result<(), Halt>,
    ) -> Result<Record, Refusal> {
        let mut identity = std::mem::take(&mut self.identity);
        for (&(input, program), side) in self.inputs.iter().zip(["", "second "]) {
            identity.extend(input.identity(program).map(|(aspect, value)| (format!("{side}{aspect}"), value)));
        }
        let mut checkpoints = Checkpoints::open(worker, self.settings, identity)?;
        self.outputs.iter().filter(|_| worker.is_leader()).for_each(|path| WholeFile::remove_leftovers(path));
        if let Some(record) = self.earlier_result(worker, &mut checkpoints)? {
            return Ok(record);
        }
        statemill_engine::note_sampling(&mut checkpoints);
        let [resumed_states, _] = explored(&checkpoints)?;
        let headway = Headway::begin(&mut checkpoints)?;
        meter.resume(checkpoints)?;
        let mut record = Record::about(&self.inputs[0].0.request, self.inputs[0].1.hash());
        let flag = meter.checkpoints.stop_flag();
        let outcome = worker.abandonable(&flag, |worker| work(worker, &mut meter, &mut record));
        worker.verify_paged();
        if let Err(halt) = outcome.unwrap_or_else(|| Err(meter.checkpoints.halt(worker))) {
            let is_interrupted = matches!(halt, Halt::Stopped(_));
            note_stop(halt, &meter.checkpoints, &mut record)?;
            if let Some(stopped) = record.stopped.as_mut().filter(|_| is_interrupted) {
                headway.judge(worker, &meter.checkpoints, stopped);
            }
            // A search that is stopped gives no counts.
            if record.states == 0 {
                ([record.states, record.transitions], record.resumed_states) =
                    (explored(&meter.checkpoints)?, resumed_states);
            }
        }
        if self.inputs.iter().any(|(input, _)| input.request.format == Format::Prism) {
            crate::errors::refuse_any(worker, &record)?;
        }
        let mut checkpoints = meter.finish(worker, &mut record);
        if record.stopped.is_none() {
            checkpoints.finish(worker, || {
                let mut record = record.clone();
                let traces = record.take_traces();
                Finished { record, traces, outputs: self.stamps() }
            });
        }
        Ok(record)
    }

    /// Collective.
    fn earlier_result(&self, worker: &mut Worker, checkpoints: &mut Checkpoints) -> Result<Option<Record>, Halt> {
        let Some(Finished { mut record, traces, outputs }) = checkpoints.take_result()? else { return Ok(None) };
        let sources = [Some(&record.model), record.compared.as_ref().map(|compared| &compared.second_model)];
        for ((input, _), source) in self.inputs.iter().zip(sources.into_iter().flatten()) {
            if input.request.format == Format::Aut {
                let file =
                    statemill_aut::read(worker, &input.request.path, &Hiding::default()).map_err(Refusal::from)?;
                input.check_unchanged(checkpoints, &source.hash, &hash_of_file(file.checksum))?;
            }
        }
        if worker.any(worker.is_leader() && outputs != self.stamps()) {
            checkpoints.log(worker, "the run had finished, but its output files are not there, so it starts afresh");
            return Ok(None);
        }
        record.restore_traces(traces)?;
        checkpoints.log(worker, "the run has finished already; this is its result");
        Ok(Some(record))
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        let file = |path: &&Path| path.metadata().ok().filter(|metadata| metadata.is_file());
        self.outputs.iter().map(|path| file(path).map(|file| (file.len(), file.modified().ok()))).collect()
    }
}

/// The states and transitions of the latest search that was saved.
fn explored(checkpoints: &Checkpoints) -> Result<[u64; 2], Halt> {
    Ok(checkpoints.noted(statemill_engine::EXPLORED)?.unwrap_or_default())
}

fn note_stop(halt: Halt, checkpoints: &Checkpoints, record: &mut Record) -> Result<(), Refusal> {
    let reason = match halt {
        Halt::Refused(cause) => return Err(Refusal(cause)),
        Halt::Stopped(Reason::Time) => StopReason::Time,
        Halt::Stopped(Reason::Signal) => StopReason::Signal,
        Halt::Disk(_) => StopReason::Disk,
    };
    let checkpoint_dir = checkpoints.is_resumable().then(|| checkpoints.directory());
    record.stopped = Some(Stopped::new(reason, halt.to_string(), checkpoint_dir));
    for answer in record.properties.iter_mut().filter(|answer| answer.verdict == Verdict::Unknown) {
        answer.message.get_or_insert_with(|| "the run stopped before it was decided".into());
    }
    Ok(())
}

/// The identity of a job with these options, to which its inputs add theirs.
pub(crate) fn identity<const N: usize>(hiding: &Hiding, options: [(&str, String); N]) -> Identity {
    let patterns =
        [("--hide", &hiding.hide), ("--keep", &hiding.keep)].map(|(name, patterns)| (name, listed(patterns)));
    options.into_iter().chain(patterns).map(|(aspect, value)| (aspect.into(), value)).collect()
}

/// Different lists give different texts.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| format!("{:?}", item.to_string())).collect::<Vec<_>>().join(", ")
}

pub(crate) fn name_of(Equivalence { kind, divergence }: Equivalence) -> String {
    format!("{}{}", kind.name(), if divergence { " --divergence" } else { "" })
}
