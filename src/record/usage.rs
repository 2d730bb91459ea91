//! What a run used: time by phase, and memory, disk and traffic by rank.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seconds {
    pub total: f64,
    #[serde(flatten)]
    pub phases: ByPhase<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ByPhase<T> {
    pub compile: T,
    pub explore: T,
    pub minimize: T,
    pub check: T,
    #[serde(default)]
    pub write: T,
}

/// In the order of [`ByPhase::each`].
pub const PHASES: [&str; 5] = ["compile", "explore", "minimize", "check", "write"];

impl<T> ByPhase<T> {
    pub fn each(&self) -> [&T; 5] {
        [&self.compile, &self.explore, &self.minimize, &self.check, &self.write]
    }
}

impl<T> From<[T; 5]> for ByPhase<T> {
    fn from([compile, explore, minimize, check, write]: [T; 5]) -> Self {
        Self { compile, explore, minimize, check, write }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub computing: f64,
    pub waiting: f64,
    pub disk: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RankUsage {
    pub host: String,
    pub threads: usize,
    pub states: u64,
    pub peak_memory_bytes: u64,
    pub disk_bytes: u64,
    pub sent_bytes: u64,
    pub messages: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_buffer_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic: Option<ByPhase<Exchanged>>,
    pub seconds: ByPhase<Spent>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Exchanged {
    pub sent_bytes: u64,
    pub messages: u64,
    /// What it sent to all other ranks alike, counted once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broadcast_bytes: Option<u64>,
    pub supersteps: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub phase: String,
    /// Of the whole job.
    pub frontier: u64,
    /// Of the first rank.
    pub memory_bytes: u64,
}
