//! Runs the binary, alone or under mpirun, and keeps the files that a test writes.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

#[cfg(feature = "mpi")]
pub use crate::launcher::launcher;

pub const STATEMILL: &str = env!("CARGO_BIN_EXE_statemill");

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.stdin(Stdio::null()).output().expect("the command starts").into()
    }

    pub fn record(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no record:\n{}{}", self.stdout, self.stderr))
    }

    /// Such as `safety holds, ltl1 violated`.
    pub fn verdicts(&self) -> String {
        let record = self.record();
        let text = |answer: &Value| format!("{} {}", answer["name"], answer["verdict"]).replace('"', "");
        record["properties"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(", ")
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert_eq!((self.status, self.stderr.matches(cause).count()), (2, 1), "{}", self.stderr);
        assert_eq!(self.stdout, "");
    }
}

pub fn statemill(arguments: &[&str]) -> Outcome {
    Outcome::of(Command::new(STATEMILL).args(arguments))
}

/// After a shell has run `setup`, such as a `ulimit`.
pub fn statemill_after(setup: &str, arguments: &[&str]) -> Outcome {
    Outcome::of(Command::new("sh").args(["-c", &format!("{setup} && exec \"$@\""), "sh", STATEMILL]).args(arguments))
}

pub fn check(model: &str, options: &[&str]) -> Outcome {
    statemill(&[&["check", model, "--json"], options].concat())
}

#[cfg(feature = "mpi")]
pub fn on_ranks(ranks: usize, arguments: &[&str]) -> Outcome {
    Outcome::of(launcher().args(["-n", &ranks.to_string(), STATEMILL]).args(arguments))
}

/// A shell script in a mount namespace of its own, with Statemill and `arguments` as its parameters. `None` where the
/// system does not permit that.
pub fn with_own_mounts(script: &str, arguments: &[&str]) -> Option<Outcome> {
    let unshared = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", script, "sh", STATEMILL]).args(arguments);
        command
    };
    if !unshared("mount -t tmpfs none /sys").output().is_ok_and(|output| output.status.success()) {
        say_skipped("mounts");
        return None;
    }
    Some(Outcome::of(&mut unshared(script)))
}

pub fn say_skipped(missing: &str) {
    // Unlike `eprintln!`, this shows when the test passes.
    _ = writeln!(std::io::stderr(), "SKIPPED: this system does not let a test have {missing} of its own");
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}

/// To the default precision, and as much again for the expected value.
#[track_caller]
pub fn assert_close(value: &Value, expected: f64) {
    let is_close = |value: f64| (value - expected).abs() <= 2e-6 * expected.abs();
    assert!(value.as_f64().map_or(value == "inf" && expected.is_infinite(), is_close), "{value} is not {expected}");
}
