//! Why a job ends before its result.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Time,
    Signal,
}

/// All workers of a job get the same, at the same point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Halt {
    #[error("{}", match .0 { Reason::Time => "the time limit is near", Reason::Signal => "a signal asked for it" })]
    Stopped(Reason),
    /// The disk failed or is full. The last checkpoint is still whole.
    #[error("{0}")]
    Disk(String),
    /// The checkpoint or its directory cannot be used.
    #[error("{0}")]
    Refused(String),
}
