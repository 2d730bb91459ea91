//! Workers, batched exchange and collectives, the same from one core to a cluster.
//!
//! A job is a number of ranks (processes), each with the same number of threads. Every thread is a [`Worker`] and
//! runs the same program, in supersteps: it [sends](Worker::send) records of words, [polls](Worker::poll) for those
//! of others while it computes, and [finishes](Worker::finish) the step together with everyone else.
//!
//! ```
//! use statemill_cluster::simulate;
//!
//! // Two ranks of two threads, each of which tells the leader its own number.
//! let totals = simulate(2, 2, |worker| {
//!     let mut total = 0;
//!     worker.send(statemill_cluster::WorkerId::LEADER, &[worker.id().index() as u64]);
//!     worker.finish([], |words| total += words.iter().sum::<u64>());
//!     total
//! });
//! assert_eq!(totals, [6, 0, 0, 0]);
//! ```

mod abandon;
mod cluster;
mod collective;
mod heartbeat;
mod launch;
#[cfg(feature = "mpi")]
mod mpi_transport;
mod placement;
mod progress;
mod rank;
mod recipient;
mod relay;
mod shelves;
mod transport;
mod trays;
mod waiting;
mod worker;

pub use cluster::{Cluster, TEST_LAYOUTS, simulate};
pub use heartbeat::Pulse;
pub use launch::{Launch, LaunchError};
pub use placement::{Placement, host_name};
pub use progress::{Progress, ProgressBoard};
pub use recipient::Recipient;
pub use trays::Trays;
pub use worker::{Traffic, Worker, WorkerId};
