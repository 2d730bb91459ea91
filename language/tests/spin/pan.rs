//! SPIN's answer, with every optimisation and reduction off.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::{MAX_STATES, Outcome};

pub const FILE: &str = "model.pml";
const LOG: &str = "log";

/// A verifier can loop for ever inside a `d_step`.
const PATIENCE: Duration = Duration::from_secs(120);

/// Searches [`FILE`] in `folder`.
pub fn search(folder: &Path) -> Outcome {
    try_search(folder).unwrap_or_else(Outcome::Failed)
}

fn try_search(folder: &Path) -> Result<Outcome, String> {
    if let Err(error) = run(folder, "spin", &["-o1", "-o2", "-o3", "-a", FILE]) {
        // SPIN calls these errors, but still writes the verifier, and people go on to use it.
        let log = std::fs::read_to_string(folder.join(LOG)).unwrap_or_default();
        let is_fatal =
            |line: &str| line.contains("Error") && !line.contains("dubious use") && !line.contains("truncated");
        if log.lines().any(is_fatal) || !folder.join("pan.c").exists() {
            return Err(error);
        }
    }
    let compiler = std::env::var("CC").unwrap_or_else(|_| "cc".into());
    let macros = ["-DNOREDUCE", "-DNOCLAIM", "-DSAFETY", "-DVECTORSZ=4096", "-DMEMLIM=64"];
    run(folder, &compiler, &[&macros[..], &["-O0", "-w", "-fwrapv", "-o", "pan", "pan.c"]].concat())?;

    let pan = |ignored: &[&str]| run(folder, folder.join("pan"), &[&["-n", "-w16", "-m100000"], ignored].concat());
    let counts = pan(&["-A", "-E"])?;
    if counts.contains("-DMEMLIM bound") || counts.contains("depth too small") {
        return Ok(Outcome::TooLarge);
    }
    if !counts.contains("errors: 0") {
        return Err(complaint(&counts));
    }
    let states = number_before(&counts, "states, stored")?;
    if states > MAX_STATES {
        return Ok(Outcome::TooLarge);
    }
    Ok(Outcome::Searched {
        states,
        // The initial state counts as a transition.
        edges: number_before(&counts, "transitions (= stored+matched)")? - 1,
        assertion_fails: pan(&["-E"])?.contains("pan:1: assertion violated"),
        deadlocks: pan(&["-A"])?.contains("pan:1: invalid end state"),
    })
}

fn number_before(output: &str, words: &str) -> Result<u64, String> {
    let number = output.lines().find_map(|line| line.split_once(words)?.0.trim().parse().ok());
    number.ok_or_else(|| complaint(output))
}

fn complaint(output: &str) -> String {
    let is_complaint = |line: &&str| line.starts_with("pan:") || line.to_lowercase().contains("error");
    output.lines().find(is_complaint).unwrap_or(output).into()
}

/// What the program printed, if it succeeded.
fn run(folder: &Path, program: impl AsRef<Path>, arguments: &[&str]) -> Result<String, String> {
    let (program, log_path) = (program.as_ref(), folder.join(LOG));
    let log = File::create(&log_path).unwrap();
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).stdout(log.try_clone().unwrap()).stderr(log);
    let mut child = command.spawn().unwrap_or_else(|error| {
        panic!(
            "cannot run `{}` ({error}): this test needs SPIN and a C compiler; scripts/test installs them",
            program.display()
        )
    });
    let started = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if started.elapsed() > PATIENCE {
            child.kill().unwrap();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let output = String::from_utf8_lossy(&std::fs::read(log_path).unwrap()).into_owned();
    if child.wait().unwrap().success() { Ok(output) } else { Err(complaint(&output)) }
}
