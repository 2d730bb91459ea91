//! The state graph, sharded over workers, and searches on it.
//!
//! Each worker holds a [`Graph`]: its own states, numbered densely, with the edges that end or start in them; or an
//! [`Lts`], which has a ghost of each target elsewhere. Functions that take a [`Worker`](statemill_cluster::Worker)
//! are collective: all workers call them together.

mod actions;
mod adjacency;
mod builder;
mod chunk;
mod components;
mod courier;
mod dealer;
mod flood;
mod graph;
mod id;
mod lists;
mod look_up;
mod lts;
mod narrow;
mod reversing;
pub mod search;
mod shares;
mod sort;
mod stretch;
#[cfg(feature = "testing")]
pub mod testing;
mod worklist;

pub use adjacency::Adjacency;
pub use builder::GraphBuilder;
pub use components::{Label, components, components_besides, successors_first};
pub use courier::{Courier, TwoHops, hear_stop};
pub use flood::{Direction, Flood, STEP_STATES};
pub use graph::Graph;
pub use id::{Action, LocalId, Numbering, StateId};
pub use lists::Lists;
pub use look_up::look_up;
pub use lts::{Lts, LtsBuilder, Near, Rows, Steps};
pub use narrow::{NarrowSlice, NarrowVec};
pub use shares::Shares;
pub use sort::{sort_distinct, sort_words};
pub use stretch::Stretch;
pub use worklist::{Sweep, Worklist};
