//! From a graph to its quotient, by distributed signature refinement.
//!
//! The scheme is Blom and Orzan's (*A distributed algorithm for strong bisimulation reduction of state spaces*, 2002),
//! with the inductive signatures of Blom and van de Pol (*Distributed branching bisimulation minimization by inductive
//! signatures*, 2009). `docs/refinement.md` describes a round.
//!
//! ```
//! use statemill_cluster::simulate;
//! use statemill_graph::{Action, testing::PlainGraph};
//! use statemill_partition::{Equivalence, Options, minimize};
//!
//! // Four states in a row. The atom holds in the last one only.
//! let edges = (0..3).map(|state| (state, Action::INTERNAL, state + 1)).collect();
//! let row = PlainGraph { states: 4, initial: vec![0], edges, atoms: vec![vec![false, false, false, true]] };
//! let blocks = simulate(2, 1, |worker| {
//!     let lts = row.lts(worker);
//!     minimize(worker, lts, &Options::new(Equivalence::STUTTERING, [0])).lts.total_states
//! });
//! assert_eq!(blocks, [2, 2]);
//! ```

mod absorption;
mod collapse;
mod dirty;
mod distinguish;
mod equivalence;
mod grouping;
mod lump;
mod masks;
mod members;
mod minimize;
mod order;
mod partition;
mod refinement;
mod saving;
mod signature;
mod split;
mod table;
mod takeover;
mod window;

pub use distinguish::{Explanation, Limits, Mismatch, Unexplained, action_text, distinguish};
pub use equivalence::{Equivalence, Kind};
pub use lump::lump;
pub use minimize::{Options, Quotient, minimize, minimize_resumably};
pub use saving::discard_partitions;
