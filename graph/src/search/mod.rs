//! Reachability and shortest paths, on a graph or on several copies of it.
//!
//! The copies are called layers. They let a search run on the product of the graph and an automaton without storing
//! an edge of that product. A plain search has the one layer 0.

mod breadth_first;
mod flood;
mod node;

pub use breadth_first::{Key, Route, Search, stay_in_layer};
pub use flood::Pending;
pub use node::{Edges, Layer, Node, NodeSet, Place};
