//! A record for people: the traces first, and the verdicts last, where the tail of a log shows them.

use std::io::{self, Write};
use std::path::Path;

use statemill::record::{Answer, Counterexample, Stopped, Subformula};
use statemill::{Record, Trace};

use super::paths_text;
use super::trace_text::{self, printable};
use super::wording::{Standing, assumptions, bounds_text, count, explored_text, grouped, quotient_text, vacuity_text};

/// A longer trace is shown by its two ends.
const STEPS_AT_EACH_END: usize = 100;
/// Of a counterexample's paths.
const PATHS_SHOWN: usize = 3;
const PATHS_LISTED: usize = 10;
const MAX_TEXT: usize = 100;

pub fn write(out: &mut dyn Write, record: &Record, record_file: Option<&Path>) -> io::Result<()> {
    for answer in &record.properties {
        if let Some(trace) = &answer.trace {
            trace_text::write_title(out, &answer.name, answer.verdict)?;
            write_trace(out, trace, answer.message.as_deref(), record_file)?;
        }
        if let Some(counterexample) = &answer.counterexample {
            trace_text::write_title(out, &answer.name, answer.verdict)?;
            write_paths(out, counterexample, record_file)?;
        }
    }
    for error in &record.errors {
        if let Some(trace) = &error.trace {
            writeln!(out, "{}", trace_text::error_title(error.cause))?;
            write_trace(out, trace, Some(&error.message), record_file)?;
        }
    }
    for answer in record.properties.iter().filter(|answer| !answer.subformulas.is_empty()) {
        writeln!(out, "Subformulas of {}", printable(&answer.name))?;
        answer.subformulas.iter().try_for_each(|subformula| write_subformula(out, subformula))?;
        writeln!(out)?;
    }
    write_sizes(out, record)?;
    assumptions(record).try_for_each(|line| writeln!(out, "{line}"))?;
    if let Some(Stopped { message, checkpoint_dir, .. }) = &record.stopped {
        let sequel =
            checkpoint_dir.as_ref().map_or("there is no checkpoint".into(), |at| format!("--resume goes on from {at}"));
        writeln!(out, "Stopped: {}", printable(&format!("{message}; {sequel}")))?;
    }
    for error in &record.errors {
        writeln!(out, "Found: {}", printable(&error.message))?;
    }
    record.compared.iter().try_for_each(|compared| super::compare::write_verdict(out, record, compared))?;
    for (name, ltl) in record.model.formulas.iter().filter_map(|given| Some((&given.name, given.ltl.as_ref()?))) {
        writeln!(out, "{name} means: {}", printable(ltl))?;
    }
    if !record.unchecked.is_empty() {
        writeln!(out, "Not checked: {}", printable(&record.unchecked.join(", ")))?;
    }
    if !record.properties.is_empty() {
        writeln!(out)?;
    }
    let width = record.properties.iter().map(|answer| answer.name.chars().count()).max().unwrap_or(0);
    record.properties.iter().try_for_each(|answer| write_verdict(out, record, answer, width))
}

fn write_trace(
    out: &mut dyn Write,
    trace: &Trace,
    message: Option<&str>,
    record_file: Option<&Path>,
) -> io::Result<()> {
    let left_out = STEPS_AT_EACH_END + 1..trace.state_count().saturating_sub(STEPS_AT_EACH_END);
    for state in 0..trace.state_count() {
        if !left_out.contains(&state) {
            trace_text::write_step(out, trace, state)?;
        } else if state == left_out.start {
            let hint = if record_file.is_some() { "`statemill replay` shows" } else { "--record keeps" };
            writeln!(out, "        ... {} more steps; {hint} them all", left_out.len())?;
        }
    }
    trace_text::write_ending(out, trace, message)?;
    writeln!(out)
}

fn write_paths(out: &mut dyn Write, counterexample: &Counterexample, record_file: Option<&Path>) -> io::Result<()> {
    paths_text::write_total(out, counterexample)?;
    for (number, path) in (1..=PATHS_LISTED).zip(&counterexample.paths) {
        paths_text::write_heading(out, number, path)?;
        path.trace
            .iter()
            .filter(|_| number <= PATHS_SHOWN)
            .try_for_each(|it| write_trace(out, it, None, record_file))?;
    }
    if counterexample.paths.len() > PATHS_SHOWN {
        let hint = if record_file.is_some() { "`statemill replay --path N` shows" } else { "--record keeps" };
        writeln!(out, "  ... {hint} every path\n")?;
    }
    Ok(())
}

fn write_subformula(out: &mut dyn Write, Subformula { text, count: all, states }: &Subformula) -> io::Result<()> {
    writeln!(out, "  {}  holds in {}", printable(text), count(*all, "state"))?;
    for state in states {
        let entries = state.iter().map(|(name, value)| format!("{name} = {}", value.to_string().replace('"', "")));
        writeln!(out, "        {}", printable(&Vec::from_iter(entries).join(", ")))?;
    }
    match all - states.len() as u64 {
        more if more > 0 && !states.is_empty() => writeln!(out, "        ... {} more", grouped(more)),
        _ => Ok(()),
    }
}

fn write_sizes(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    let extent = if record.complete { "" } else { " (stopped early)" };
    writeln!(out, "Explored: {}{extent}", explored_text(record))?;
    let before_search: Vec<_> =
        record.reductions.iter().map(String::as_str).filter(|&name| name != "quotient").collect();
    if !before_search.is_empty() {
        writeln!(out, "Reduced by: {}", before_search.join(", "))?;
    }
    if let Some(early) = record.on_the_fly.as_ref().filter(|early| !early.decided.is_empty()) {
        writeln!(
            out,
            "Decided on the fly, in {}: {}",
            count(early.states, "state"),
            printable(&early.decided.join(", "))
        )?;
        let unexamined = record.properties.iter().filter(|it| Standing::of(it, record) == Standing::HoldsUnexamined);
        let names = Vec::from_iter(unexamined.map(|answer| &answer.name[..]));
        if !names.is_empty() {
            writeln!(out, "Vacuity is not examined on the fly: {}", printable(&names.join(", ")))?;
        }
    }
    if record.resumed_states > 0 {
        writeln!(out, "Resumed: {}", count(record.resumed_states, "state"))?;
    }
    if let Some(quotient) = &record.quotient {
        writeln!(out, "{}", quotient_text(quotient, quotient.rounds))?;
        if let Some(k) = quotient.least_k {
            writeln!(out, "Memory was short, so rounds took as few as {} at a time", count(k, "block"))?;
        }
    }
    for left_out in &record.left_out {
        writeln!(out, "No {}: {}", left_out.reduction, left_out.reason)?;
    }
    let (ranks, threads) = (record.ranks.len() as u64, record.ranks[0].threads as u64);
    let peak = record.ranks.iter().map(|rank| rank.peak_memory_bytes).max().unwrap_or(0) >> 20;
    let (seconds, threads) = (record.seconds.total, count(threads, "thread"));
    match ranks {
        1 => writeln!(out, "Used: {seconds:.2} s on {threads}, {peak} MiB"),
        _ => writeln!(out, "Used: {seconds:.2} s on {ranks} ranks of {threads}, at most {peak} MiB each"),
    }
}

fn write_verdict(out: &mut dyn Write, record: &Record, answer: &Answer, name_width: usize) -> io::Result<()> {
    let verdict = match Standing::of(answer, record) {
        bad @ (Standing::Violated | Standing::Unknown) => bad.text().to_uppercase(),
        good => good.text(),
    };
    let remark = answer.message.clone().unwrap_or_else(|| match answer.text.char_indices().nth(MAX_TEXT) {
        Some((end, _)) => format!("{}...", &answer.text[..end]),
        None => answer.text.clone(),
    });
    let caveat = answer.vacuous.map(|vacuity| format!("VACUOUSLY, as {}: ", vacuity_text(vacuity))).unwrap_or_default();
    let bounds = answer.bounds.as_ref().filter(|_| answer.value.is_none());
    let bounds = bounds.map(|bounds| format!("; it lies {}", bounds_text(bounds))).unwrap_or_default();
    writeln!(out, "{:name_width$}  {verdict:8}  {caveat}{}{bounds}", printable(&answer.name), printable(&remark))
}
