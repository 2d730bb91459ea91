//! Where the time went: a row for each layout and a bar for each phase, split into computing, waiting and disk.

use maud::{Markup, html};
use statemill::Record;
use statemill::record::{PHASES, Spent};

use super::run::{Jobs, Repeats};
use super::units::{Unit, pixels};
use super::verdicts::{heading, layout_label};

const PARTS: [&str; 3] = ["computing", "waiting", "disk"];
const BAR_WIDTH: f64 = 150.0;

pub fn section(jobs: &Jobs) -> Option<Markup> {
    let timed = |repeats: &&Repeats| !repeats.typical().record.ranks.is_empty();
    let jobs = jobs.iter().map(|(job, rows)| (job, Vec::from_iter(rows.iter().filter(timed))));
    let jobs = Vec::from_iter(jobs.filter(|(_, rows)| !rows.is_empty()));
    (!jobs.is_empty()).then(|| {
        html! {
            p.note {
                "The mean over the ranks of the run with the median time. The bars of a row share one scale. "
                "The total also has the start of the process and of MPI."
            }
            ul.legend {
                @for part in PARTS {
                    li { svg width="14" height="12" { rect class=(part) width="14" height="12" {} } (part) }
                }
            }
            @for (job, rows) in jobs { article { (heading(job)) (table(&rows)) } }
        }
    })
}

/// For each phase, the seconds of each part.
fn mean_times(record: &Record) -> [[f64; 3]; 5] {
    let parts = |spent: &Spent| [spent.computing, spent.waiting, spent.disk];
    std::array::from_fn(|phase| {
        std::array::from_fn(|part| {
            let sum: f64 = record.ranks.iter().map(|rank| parts(rank.seconds.each()[phase])[part]).sum();
            (sum / record.ranks.len() as f64).max(0.0)
        })
    })
}

fn table(rows: &[&Repeats]) -> Markup {
    let times = Vec::from_iter(rows.iter().map(|row| mean_times(&row.typical().record)));
    let total = |parts: &[f64; 3]| parts.iter().sum::<f64>();
    let phases = Vec::from_iter((0..PHASES.len()).filter(|&phase| times.iter().any(|row| total(&row[phase]) > 0.0)));
    let scale = |row: &[[f64; 3]; 5]| BAR_WIDTH / row.iter().map(total).fold(0.0, f64::max);
    html! {
        .wide { table.phases {
            thead { tr { th { "Layout" } th.number { "Total" } @for &phase in &phases { th { (PHASES[phase]) } } } }
            tbody { @for (row, times) in rows.iter().zip(&times) {
                tr {
                    td { (layout_label(row)) }
                    td.number { (row.typical().time_text()) }
                    @for &phase in &phases { td { (bar(times[phase], scale(times))) } }
                }
            } }
        } }
    }
}

fn bar(parts: [f64; 3], scale: f64) -> Markup {
    let total: f64 = parts.iter().sum();
    let notable = (1..PARTS.len()).filter(|&part| parts[part] > total / 200.0);
    html! {
        svg width=(BAR_WIDTH) height="12" {
            @for (part, seconds) in parts.into_iter().enumerate().filter(|(_, seconds)| *seconds > 0.0) {
                rect class=(PARTS[part]) x=(pixels(parts[..part].iter().sum::<f64>() * scale))
                    width=(pixels(seconds * scale))
                    height="12" { title { (PARTS[part]) " " (Unit::Seconds.text(seconds)) } }
            }
        }
        small {
            (Unit::Seconds.text(total))
            @for part in notable { ", " (Unit::Share.text(parts[part] / total)) " " (PARTS[part]) }
        }
    }
}
