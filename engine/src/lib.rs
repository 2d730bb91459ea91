//! From a model to its state space: packed states, native successors, and breadth-first search on all workers.
//!
//! ```
//! use statemill_engine::{Goals, explore};
//! use statemill_model::{BinaryOp, Cell, Expr, ModelBuilder, NodeId, Statement, Variable};
//!
//! let mut builder = ModelBuilder::default();
//! let x = Cell::scalar(builder.variable(Variable::scalar("x", 0, 255)));
//! let next = Expr::wrap(Expr::binary(BinaryOp::Add, x.load(), Expr::Const(1)), 8, false);
//! let root = builder.rule(None, Expr::TRUE, vec![Statement::Assign(x, next)], NodeId::DONE);
//! let model = builder.finish(root, Expr::FALSE);
//!
//! let goals = Goals { whole_space: true, ..Goals::default() };
//! let counts = statemill_cluster::simulate(2, 1, |worker| explore(worker, &model, &goals).unwrap().states);
//! assert_eq!(counts, [256, 256]);
//! ```

mod actions;
mod compile;
mod compile_time;
mod dispatch;
mod explore;
mod extents;
mod finder;
mod goals;
mod layout;
mod merging;
mod ownership;
mod sampling;
mod search;
mod shard;
mod sieve;
mod space;
mod stepper;
mod unfolding;
mod watch;

pub use actions::Numberer;
pub use compile_time::CompileTime;
pub use explore::{EXPLORED, Exploration, Interruption, Sharing, explore, explore_resumably};
pub use finder::Finder;
pub use goals::{Execution, Findings, Goals, ProbeFindings, Room, Sighting};
pub use sampling::note_sampling;
pub use space::StateSpace;
pub use unfolding::{Obstacle, Unfolding};
