//! What the runs found. Only a plain `holds` of a run that finished in one launch is green.

use std::collections::BTreeMap;

use maud::{Markup, html};
use statemill::record::{Answer, Compared};
use statemill::{Record, Verdict};

use super::options::for_shell;
use super::run::{Job, Repeats, Run};
use super::units::clipped;
use crate::cli::wording::{
    Standing, assumptions, bounds_text, count, explored_text, number_text, quotient_text, vacuity_text,
};

const MAX_TEXT: usize = 600;

/// Runs of one job that found the same.
pub struct Outcome<'r> {
    pub runs: Vec<&'r Run<'r>>,
    /// Whether another run of the job has the opposite verdict on a property.
    is_contradicted: bool,
    has_other_counts: bool,
}

pub fn outcomes<'r>(runs: &'r [Run<'r>]) -> Vec<Outcome<'r>> {
    let mut by_job = BTreeMap::<_, Vec<Vec<&Run>>>::new();
    for run in runs {
        let groups = by_job.entry(&run.job).or_default();
        match groups.iter_mut().find(|group| find_the_same(group[0], run)) {
            Some(group) => group.push(run),
            None => groups.push(vec![run]),
        }
    }
    let groups = Vec::from_iter(by_job.into_values().flatten());
    let is_contradicted = |run: &Run| {
        groups.iter().any(|other| ask_the_same(&run.job, &other[0].job) && contradict(&run.record, &other[0].record))
    };
    let has_other_counts =
        |run: &Run| groups.iter().any(|other| run.job == other[0].job && count_otherwise(run, other[0]));
    let outcome = |runs: &Vec<&'r Run>| Outcome {
        runs: runs.clone(),
        is_contradicted: is_contradicted(runs[0]),
        has_other_counts: has_other_counts(runs[0]),
    };
    groups.iter().map(outcome).collect()
}

/// Whichever set they are in, and whichever version ran them.
fn ask_the_same(a: &Job, b: &Job) -> bool {
    [&a.verb, &a.hash, &a.parameters, &a.options] == [&b.verb, &b.hash, &b.parameters, &b.options]
}

fn find_the_same(a: &Run, b: &Run) -> bool {
    let brief = |run: &Run| {
        let Record { states, transitions, complete, compared, stopped, .. } = &run.record;
        let equivalent = compared.as_ref().map(|compared| compared.equivalent);
        (*states, *transitions, *complete, equivalent, stopped.as_ref().map(|it| it.message.clone()), run.is_resumed())
    };
    brief(a) == brief(b)
        && blocks(a) == blocks(b)
        && a.record.properties == b.record.properties
        && a.record.errors == b.record.errors
}

fn blocks(run: &Run) -> Option<(u64, u64)> {
    run.record.quotient.as_ref().map(|quotient| (quotient.states, quotient.transitions))
}

/// Whether both ran in one launch to the end of the state space, and yet found other sizes.
fn count_otherwise(a: &Run, b: &Run) -> bool {
    let is_whole = |run: &Run| run.record.complete && run.record.stopped.is_none() && !run.is_resumed();
    let sizes = |run: &Run| (run.record.states, run.record.transitions, blocks(run));
    is_whole(a) && is_whole(b) && sizes(a) != sizes(b)
}

fn contradict(a: &Record, b: &Record) -> bool {
    let is_opposite = |(a, b): (&Answer, &Answer)| {
        a.name == b.name && a.verdict != b.verdict && ![a.verdict, b.verdict].contains(&Verdict::Unknown)
    };
    let equivalent = |record: &Record| record.compared.as_ref()?.equivalent;
    a.properties.iter().zip(&b.properties).any(is_opposite)
        || equivalent(a).zip(equivalent(b)).is_some_and(|(a, b)| a != b)
}

pub fn heading(job: &Job) -> Markup {
    html! {
        h3 {
            @if !job.set.label.is_empty() { span.tag { (job.set.label) } " " }
            code { (clipped(&job.command(), 240)) }
        }
    }
}

pub fn layout_label(repeats: &Repeats) -> Markup {
    let run = repeats.typical();
    html! { (run.layout) @if let Some(reason) = run.shortfall() { " " span.tag.caution { (reason) } } }
}

/// The anchor of an answer's trace.
pub fn anchor(outcome: usize, answer: usize) -> String {
    format!("trace-{outcome}-{answer}")
}

pub fn section(outcomes: &[Outcome]) -> Markup {
    html! {
        @for (number, Outcome { runs, is_contradicted, has_other_counts }) in outcomes.iter().enumerate() {
            @let (run, record) = (runs[0], &runs[0].record);
            article.outcome {
                (heading(&run.job))
                @if *is_contradicted { p.warning { "Another run of this job has the opposite verdict on a property." } }
                @if *has_other_counts { p.warning { "Another run of this job has other counts." } }
                (warnings(run))
                // A job that had to end at once could not count its states.
                @if record.stopped.is_none() || record.states > 0 { p { (sizes(runs)) } }
                @if let Some(compared) = &record.compared { (comparison(run, compared)) }
                @if !record.properties.is_empty() {
                    table.verdicts {
                        thead { tr { th { "Property" } th { "Verdict" } th { "Details" } } }
                        tbody {
                            @for (at, answer) in record.properties.iter().enumerate() {
                                (row(run, answer, &anchor(number, at)))
                            }
                        }
                    }
                }
                @if !record.unchecked.is_empty() {
                    p { "Not checked: " code { (clipped(&record.unchecked.join(", "), MAX_TEXT)) } }
                }
                (sources(runs))
            }
        }
    }
}

fn warnings(run: &Run) -> Markup {
    let record = &run.record;
    html! {
        @if let Some(stopped) = &record.stopped {
            p.warning {
                strong { "Stopped before the end" } " (" (stopped.reason) "): " (stopped.message) ". "
                (if stopped.resumable { "It can be resumed." } else { "It cannot be resumed." })
            }
        }
        @if run.is_resumed() {
            p.warning {
                strong { "Resumed" } " with " (count(record.resumed_states, "state"))
                " from a checkpoint. Its times add up over several launches."
            }
        }
        @for error in &record.errors { p.warning { strong { "Found: " } (clipped(&error.message, MAX_TEXT)) } }
    }
}

fn sizes(runs: &[&Run]) -> Markup {
    let (record, quotients) = (&runs[0].record, runs.iter().filter_map(|run| run.record.quotient.as_ref()));
    let (fewest_rounds, slowest) = (quotients.clone().map(|it| it.rounds).min(), quotients.max_by_key(|it| it.rounds));
    html! {
        (explored_text(record))
        @if !record.complete { ": " strong { "not the whole state space" } }
        ". "
        @if !record.reductions.is_empty() { "Reduced by " (record.reductions.join(", ")) ". " }
        @if let Some((quotient, fewest)) = slowest.zip(fewest_rounds) { (quotient_text(quotient, fewest)) ". " }
        @for line in assumptions(record) { (line) ". " }
    }
}

/// Good news, with what qualifies it.
fn favourable(run: &Run, class: &str, text: &str) -> Markup {
    let caveats = [
        (run.record.stopped.is_some(), "in a stopped run"),
        (!run.record.errors.is_empty(), "in a run with errors"),
        (run.is_resumed(), "in a resumed run"),
    ];
    match caveats.into_iter().find(|(applies, _)| *applies) {
        Some((_, caveat)) => badge("qualified", &format!("{text}, {caveat}")),
        None => badge(class, text),
    }
}

fn badge(class: &str, text: &str) -> Markup {
    html! { span class={ "verdict " (class) } { (text) } }
}

fn row(run: &Run, answer: &Answer, anchor: &str) -> Markup {
    let standing = Standing::of(answer, &run.record);
    let text = standing.text();
    let verdict = match standing {
        Standing::Violated => badge("violated", &text),
        Standing::Unknown => badge("unknown", &text),
        Standing::Value(_) => favourable(run, "value", &text),
        Standing::HoldsVacuously => favourable(run, "qualified", &format!("{text} vacuously")),
        Standing::HoldsUnexamined => favourable(run, "qualified", &format!("{text}, vacuity not examined")),
        Standing::Holds => favourable(run, "holds", &text),
    };
    html! {
        tr {
            td {
                code { (answer.name) }
                @for (name, value) in &answer.constants { " " small { (name) " = " (number_text(value)) } }
            }
            td { (verdict) }
            td {
                div { code { (clipped(&answer.text, MAX_TEXT)) } }
                @if let Some(message) = &answer.message { div { (clipped(message, MAX_TEXT)) } }
                @if let Some(vacuity) = answer.vacuous { div { "Vacuous, as " (vacuity_text(vacuity)) "." } }
                @if let Some(bounds) = &answer.bounds { div { "Proved to lie " (bounds_text(bounds)) "." } }
                @if answer.trace.is_some() || answer.counterexample.is_some() { a href={ "#" (anchor) } { "Trace" } }
            }
        }
    }
}

fn comparison(run: &Run, compared: &Compared) -> Markup {
    let verdict = match compared.equivalent {
        Some(true) => favourable(run, "holds", "equivalent"),
        Some(false) => badge("violated", "not equivalent"),
        None => badge("unknown", "unknown"),
    };
    html! {
        p { (verdict) }
        @if let Some(difference) = &compared.explanation {
            p { "This holds in the first, and not in the second: " code { (clipped(&difference.formula, MAX_TEXT)) } }
            @if !difference.definitions.is_empty() {
                details {
                    summary { (count(difference.definitions.len() as u64, "definition")) }
                    @for (number, text) in (1..).zip(&difference.definitions) {
                        div { code { "F" (number) " = " (text) } }
                    }
                }
            }
        }
        @if let Some(reason) = &compared.unexplained { p { "No explanation: " (reason) } }
    }
}

fn sources(runs: &[&Run]) -> Markup {
    html! {
        details {
            summary { (count(runs.len() as u64, "run")) }
            .wide { table {
                thead {
                    tr { th { "Record" } th { "Layout" } th.number { "Time" } th { "Version" } th { "Arguments" } }
                }
                tbody { @for run in runs { tr {
                    td { code { (run.file.display()) } }
                    td { (run.layout) }
                    td.number { (run.time_text()) }
                    td { (run.record.version) }
                    td { code { (clipped(&for_shell(&run.record.command), MAX_TEXT)) } }
                } } }
            } }
        }
    }
}
