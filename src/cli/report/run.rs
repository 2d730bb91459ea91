//! A record as the report sorts it: which job it ran, on which workers, and whether it is a whole run of that job.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use statemill::record::ModelSource;
use statemill::{Record, Status, Verdict};

use super::options::{self, for_shell};
use super::units::Unit;
use crate::cli::wording::count;

const NOT_TIMED: &str = "not timed";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Set<'a> {
    pub number: usize,
    /// Empty if there is one set, and it has no name.
    pub label: &'a str,
}

/// Sorts `N=8` before `N=16`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NaturalOrder(Vec<(usize, Vec<u8>)>);

impl NaturalOrder {
    pub fn of(text: &str) -> Self {
        let parts = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        Self(parts.map(|part| (if part[0].is_ascii_digit() { part.len() } else { 0 }, part.to_vec())).collect())
    }
}

/// Runs of one job differ only in their workers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job<'a> {
    /// Of its verb, model and parameters.
    order: NaturalOrder,
    pub verb: String,
    /// Without folders.
    pub model: String,
    /// Macros and constants.
    pub parameters: String,
    pub set: Set<'a>,
    pub options: String,
    /// The options are all words after the verb, so that it joins no other job: it has no model, or cannot be parsed.
    is_verbatim: bool,
    pub version: String,
    pub hash: String,
}

impl Job<'_> {
    pub fn command(&self) -> String {
        if self.is_verbatim {
            joined([&self.verb, &self.options], " ")
        } else {
            joined([&self.verb, &self.model, &self.parameters, &self.options], " ")
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    pub workers: usize,
    pub ranks: usize,
    /// The most on a rank.
    pub threads: usize,
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_even = self.ranks.saturating_mul(self.threads) == self.workers;
        let (ranks, threads) = (count(self.ranks as u64, "rank"), count(self.threads as u64, "thread"));
        match self.ranks {
            0 => write!(out, "workers not recorded"),
            _ if is_even => write!(out, "{ranks} × {threads}"),
            _ => write!(out, "{ranks}, {} in all", count(self.workers as u64, "thread")),
        }
    }
}

pub struct Run<'a> {
    pub file: &'a Path,
    pub job: Job<'a>,
    pub layout: Layout,
    pub record: Record,
}

impl<'a> Run<'a> {
    pub fn new(file: &'a Path, set: Set<'a>, record: Record) -> Self {
        let second = record.compared.iter().map(|compared| &compared.second_model);
        let models = Vec::from_iter([&record.model].into_iter().chain(second));
        let (verb, parameters) = (record.command.first().cloned().unwrap_or_default(), parameters(&record.model));
        let paths = models.iter().map(|model| &model.path).filter(|path| !path.is_empty());
        let model = for_shell(paths.map(|path| file_name(path)));
        let options = options::of_job(&record.command).filter(|_| !model.is_empty());
        let job = Job {
            order: NaturalOrder::of(&joined([&verb, &model, &parameters], " ")),
            verb,
            model,
            parameters,
            set,
            is_verbatim: options.is_none(),
            options: options.unwrap_or_else(|| for_shell(record.command.iter().skip(1))),
            version: record.version.clone(),
            hash: joined(models.iter().map(|model| &model.hash), " "),
        };
        let threads = record.ranks.iter().map(|rank| rank.threads);
        let workers = threads.clone().fold(0, usize::saturating_add);
        let layout = Layout { workers, ranks: record.ranks.len(), threads: threads.max().unwrap_or(0) };
        Self { file, job, layout, record }
    }

    pub fn seconds(&self) -> f64 {
        self.record.seconds.total
    }

    /// A job that had to end at once is not.
    fn is_timed(&self) -> bool {
        self.layout.workers > 0 && self.seconds() > 0.0
    }

    pub fn time_text(&self) -> String {
        if self.is_timed() { Unit::Seconds.text(self.seconds()) } else { NOT_TIMED.into() }
    }

    /// A launch may take over time from a checkpoint, and yet no states.
    pub fn is_resumed(&self) -> bool {
        self.record.resumed_states > 0 || self.record.resumed_seconds.is_some()
    }

    /// Why its time is not that of the whole job, if it is not.
    pub fn shortfall(&self) -> Option<&'static str> {
        let record = &self.record;
        let is_undecided = record.properties.iter().any(|answer| answer.verdict == Verdict::Unknown);
        let reasons = [
            (record.stopped.is_some(), "stopped"),
            (self.is_resumed(), "resumed"),
            (is_undecided || record.exit_status() == Status::Incomplete, "undecided"),
            (!record.complete, "partial search"),
            (!self.is_timed(), NOT_TIMED),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }
}

/// Whole runs of one job on one layout, fastest first; or one run that is not whole.
pub struct Repeats<'r>(Vec<&'r Run<'r>>);

impl<'r> Repeats<'r> {
    pub fn runs(&self) -> &[&'r Run<'r>] {
        &self.0
    }

    /// The run of median time; of two, the faster.
    pub fn typical(&self) -> &'r Run<'r> {
        self.0[(self.0.len() - 1) / 2]
    }

    /// The least, the median and the most.
    pub fn seconds(&self) -> [f64; 3] {
        let median = self.typical().seconds().midpoint(self.0[self.0.len() / 2].seconds());
        [self.0[0].seconds(), median, self.0[self.0.len() - 1].seconds()]
    }
}

/// Each job's runs, in the order of their layouts.
pub type Jobs<'r> = BTreeMap<&'r Job<'r>, Vec<Repeats<'r>>>;

pub fn jobs<'r>(runs: &'r [Run<'r>]) -> Jobs<'r> {
    let mut sorted = Vec::from_iter(runs);
    let key = |run: &'r Run<'r>| (&run.job, run.layout, run.shortfall());
    sorted.sort_by(|a, b| key(a).cmp(&key(b)).then(a.seconds().total_cmp(&b.seconds())));
    let mut jobs = Jobs::new();
    for repeats in sorted.chunk_by(|a, b| key(a) == key(b) && a.shortfall().is_none()) {
        jobs.entry(&repeats[0].job).or_default().push(Repeats(repeats.to_vec()));
    }
    jobs
}

pub fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let parts = parts.into_iter().map(|part| part.as_ref().to_owned());
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join(separator)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn parameters(model: &ModelSource) -> String {
    let defines = model.defines.iter().flat_map(|define| ["-D", define]);
    for_shell(defines.chain(model.constants.iter().flat_map(|constants| ["--const", constants])))
}
