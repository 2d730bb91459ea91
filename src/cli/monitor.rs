//! A thread of the first rank that shows progress and samples the frontier and memory for the record.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use statemill::record::Sample;
use statemill_cluster::{Progress, ProgressBoard};

use super::output::to_stderr;

const TICK: Duration = Duration::from_millis(100);
/// A quick job shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);
const BAR_LENGTH: u64 = 1000;
const LINE_INTERVAL: Duration = Duration::from_secs(3);
/// At this many samples, every second one is dropped and the rest come half as often.
const MAX_SAMPLES: usize = 256;

pub struct Monitor {
    stop: Sender<()>,
    thread: JoinHandle<Vec<Sample>>,
}

impl Monitor {
    pub fn start(board: Arc<ProgressBoard>, started: Instant, shows_progress: bool) -> Self {
        let (stop, stopped) = channel();
        let thread = statemill_storage::threads::spawn(move || {
            let mut display = shows_progress.then(Display::new);
            let (mut samples, mut ticks, mut ticks_per_sample) = (Vec::new(), 0u64, 1);
            loop {
                let is_last = stopped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
                let (progress, elapsed) = (board.read(), started.elapsed());
                if !is_last && let Some(display) = &mut display {
                    display.show(&progress, elapsed);
                }
                if is_last || ticks.is_multiple_of(ticks_per_sample) {
                    let Progress { phase, frontier, .. } = progress;
                    let memory_bytes = statemill::resident_bytes();
                    samples.push(Sample { seconds: elapsed.as_secs_f64(), phase, frontier, memory_bytes });
                }
                if is_last {
                    return samples;
                }
                if samples.len() == MAX_SAMPLES {
                    samples = samples.into_iter().step_by(2).collect();
                    ticks_per_sample *= 2;
                }
                ticks += 1;
            }
        });
        Self { stop, thread }
    }

    pub fn stop(self) -> Vec<Sample> {
        drop(self.stop);
        self.thread.join().expect("a panic ends the job")
    }
}

enum Display {
    /// It clears itself when dropped.
    Bar(ProgressBar),
    Lines {
        next: Duration,
    },
}

impl Display {
    fn new() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self::Lines { next: LINE_INTERVAL };
        }
        let style = ProgressStyle::with_template("{elapsed_precise} {prefix:8} [{bar:24}] {wide_msg}");
        Self::Bar(ProgressBar::new(BAR_LENGTH).with_style(style.expect("the template is valid").progress_chars("=> ")))
    }

    fn show(&mut self, Progress { phase, detail, fraction, .. }: &Progress, elapsed: Duration) {
        match self {
            Self::Bar(bar) if elapsed >= BAR_DELAY => {
                bar.set_prefix(phase.clone());
                bar.set_message(detail.clone());
                bar.set_position((fraction.unwrap_or(0.0) * BAR_LENGTH as f64) as u64);
            }
            Self::Lines { next } if elapsed >= *next => {
                *next = elapsed + LINE_INTERVAL;
                let (memory, separator) =
                    (statemill::resident_bytes() >> 20, if detail.is_empty() { "" } else { ": " });
                to_stderr(format_args!("[{:>6} s, {memory:>6} MiB] {phase}{separator}{detail}", elapsed.as_secs()));
            }
            _ => {}
        }
    }
}
