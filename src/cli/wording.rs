//! What the summary and the report both say of a record, so that they agree on a verdict and on what qualifies it.

use statemill::record::{Answer, QuotientSize, Vacuity};
use statemill::{Record, Verdict};

/// A verdict, with all that its property's own answer adds to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing<'r> {
    Holds,
    HoldsVacuously,
    /// It was decided on the fly, where nothing looks for vacuity.
    HoldsUnexamined,
    Value(&'r serde_json::Value),
    Violated,
    Unknown,
}

impl<'r> Standing<'r> {
    pub fn of(answer: &'r Answer, record: &Record) -> Self {
        match answer.verdict {
            Verdict::Violated => Self::Violated,
            Verdict::Unknown => Self::Unknown,
            Verdict::Holds if let Some(value) = &answer.value => Self::Value(value),
            Verdict::Holds if answer.vacuous.is_some() => Self::HoldsVacuously,
            Verdict::Holds if record.on_the_fly.iter().any(|early| early.decided.contains(&answer.name)) => {
                Self::HoldsUnexamined
            }
            Verdict::Holds => Self::Holds,
        }
    }

    /// Without what qualifies it.
    pub fn text(self) -> String {
        match self {
            Self::Holds | Self::HoldsVacuously | Self::HoldsUnexamined => "holds".into(),
            Self::Value(value) => format!("= {}", number_text(value)),
            Self::Violated => "violated".into(),
            Self::Unknown => "unknown".into(),
        }
    }
}

/// What all verdicts of the run rest on.
pub fn assumptions(record: &Record) -> impl Iterator<Item = &'static str> {
    let lines = [
        (record.fair, "Assumed: weak fairness to every process"),
        (record.rounded, "Rounded: an irrational power or logarithm is evaluated as a double, and then taken as exact"),
    ];
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line))
}

pub fn explored_text(record: &Record) -> String {
    let depth = record.depth.map(|depth| format!(", depth {depth}")).unwrap_or_default();
    format!("{}, {}{depth}", count(record.states, "state"), count(record.transitions, "transition"))
}

/// Other runs that found the same quotient may have taken fewer rounds.
pub fn quotient_text(quotient: &QuotientSize, fewest_rounds: u64) -> String {
    let QuotientSize { ref equivalence, divergence, states, transitions, rounds, .. } = *quotient;
    let from = if fewest_rounds < rounds { format!("{} to ", grouped(fewest_rounds)) } else { String::new() };
    let sizes = [count(states, "state"), count(transitions, "transition"), from + &count(rounds, "round")].join(", ");
    format!("Quotient: {sizes} ({}{equivalence})", if divergence { "divergence-sensitive " } else { "" })
}

pub fn bounds_text([low, high]: &[serde_json::Value; 2]) -> String {
    format!("between {} and {}", number_text(low), number_text(high))
}

pub fn vacuity_text(vacuity: Vacuity) -> &'static str {
    match vacuity {
        Vacuity::NoFairPath => "no infinite fair path starts",
        Vacuity::NoInitialState => "there is no initial state",
        Vacuity::EveryRunEnds => "every run ends, and only endless ones count",
        Vacuity::PremiseNever => "the left side of the implication never holds",
        Vacuity::PremiseNotInitially => "the left side of the implication never holds at the start",
    }
}

pub fn number_text(number: &serde_json::Value) -> String {
    number.to_string().trim_matches('"').trim_end_matches(".0").into()
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}
