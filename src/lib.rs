//! Plans and runs a job: read a model, explore it, minimise it, decide its properties, and say what was found.
//!
//! Every worker of a job calls [`Job::run`]. The leader's [`Record`] is the whole result.
//!
//! ```
//! use statemill::{Job, Reductions, Request, Task, Verdict};
//!
//! let request = Request::new("examples/deadlock.pml").unwrap();
//! let job = Job::new(request, Task::Check { only: Vec::new() }, Reductions::ALL);
//! let record = statemill_cluster::simulate(1, 2, |worker| job.run(worker).unwrap()).remove(0);
//! assert_eq!(record.properties[0].verdict, Verdict::Violated);
//! ```

mod budget;
mod check;
mod claims;
mod compare;
pub mod conversation;
mod errors;
mod explored;
mod file_check;
mod formula_text;
mod grouping;
mod headway;
mod input;
mod job;
mod journal;
mod launch;
mod lumping;
mod markov;
mod marks;
mod meter;
mod minimize;
mod naming;
mod on_the_fly;
mod overwriting;
mod plan;
mod question;
pub mod record;
mod reductions;
mod refusal;
mod replay;
mod searches;
mod stored_trace;
mod subformulas;
mod system;
mod temporal;
mod trace;
mod translation;
mod vacuity;

pub use compare::Comparison;
pub use job::{Job, Task};
pub use meter::resident_bytes;
pub use minimize::Files;
pub use on_the_fly::OnTheFly;
pub use overwriting::clash;
pub use record::{Record, Status, Verdict};
pub use reductions::Reductions;
pub use refusal::Refusal;
pub use replay::{Replay, replay};
pub use statemill_aut::{Hiding, OutputFile, Pattern};
pub use statemill_language::{Format, Logic, Request};
pub use statemill_partition::{Equivalence, Kind};
pub use trace::Trace;
