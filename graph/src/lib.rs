//! The state graph, sharded over workers, and searches on it.
//!
//! Each worker holds a [`Graph`]: its own states, numbered densely, with the edges that end in them. Functions that
//! take a [`Worker`](statemill_cluster::Worker) are collective: all workers call them together.

mod adjacency;
mod builder;
mod components;
mod courier;
mod flood;
mod graph;
mod id;
mod narrow;
pub mod search;
#[cfg(feature = "testing")]
pub mod testing;
mod worklist;

pub use adjacency::Adjacency;
pub use builder::GraphBuilder;
pub use components::Components;
pub use courier::{Courier, Relay};
pub use flood::Flood;
pub use graph::Graph;
pub use id::{Action, LocalId, Numbering, StateId};
pub use narrow::NarrowVec;
pub use worklist::{Sweep, Worklist};
