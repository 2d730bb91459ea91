//! From the command line to an exit status. However many ranks run, the first speaks and all exit alike.

mod arguments;
mod checkpoints;
mod compare;
mod faults;
mod manuals;
mod memory;
mod monitor;
mod output;
mod paths_text;
mod report;
mod silence;
mod stepping;
mod summary;
mod trace_text;
mod wording;

use std::time::{Duration, Instant};

use statemill::{Job, Record, Refusal, Status};
use statemill_checkpoint::Settings;
use statemill_cluster::{Cluster, Launch, Worker};

use self::arguments::{Arguments, Command, RunOptions};
use self::checkpoints::Signals;
use self::monitor::Monitor;
use self::output::Output;

/// What is set up before anything else.
struct Start {
    time: Instant,
    signals: Signals,
}

pub fn main() -> Status {
    let start = Start { time: Instant::now(), signals: Signals::catch() };
    faults::end_job_on_panic_or_shortage();
    let launch = Launch::from_environment();
    let mut cluster = match Cluster::join(launch) {
        Ok(cluster) => cluster,
        Err(error) if launch.task == 0 => return refuse(&Refusal(error.to_string())),
        Err(_) => {
            // A launcher ends all tasks when one fails, so give the first the time to say why.
            std::thread::sleep(Duration::from_millis(500));
            return Status::BadInput;
        }
    };
    let status = match Arguments::read() {
        Ok(arguments) => execute(&mut cluster, arguments.command, start),
        Err(usage) => {
            if cluster.rank() == 0 {
                _ = usage.print();
            }
            Ok(if usage.use_stderr() { Status::BadInput } else { Status::Success })
        }
    };
    faults::keep_result();
    let status = if cluster.rank() == 0 { status.unwrap_or_else(|refusal| refuse(&refusal)) } else { Status::Success };
    let status = cluster.broadcast(status);
    silence::leave(cluster, status);
    status
}

fn refuse(refusal: &Refusal) -> Status {
    output::to_stderr(format_args!("error: {refusal}"));
    Status::BadInput
}

fn command_words() -> Vec<String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
}

fn warn(warning: &str) {
    output::to_stderr(format_args!("warning: {warning}"));
}

/// Only the first rank's result counts.
fn execute(cluster: &mut Cluster, command: Command, start: Start) -> Result<Status, Refusal> {
    match command {
        Command::Check(check) => run(cluster, check.job()?, &check.run, start),
        Command::Explore(explore) => run(cluster, explore.job()?, &explore.run, start),
        Command::Minimize(minimize) => run(cluster, minimize.job()?, &minimize.run, start),
        Command::Compare(compare) => {
            let comparison = compare.comparison()?.with_warnings(warn);
            run_on_workers(cluster, |worker, settings| comparison.run_with(worker, settings), &compare.run, start)
        }
        Command::Replay(replay) if cluster.rank() == 0 => {
            statemill_cluster::simulate(1, 1, |_| stepping::run(&replay)).remove(0).map(|()| Status::Success)
        }
        Command::Report(report) if cluster.rank() == 0 => report.write().map(|()| Status::Success),
        Command::Completions { shell } if cluster.rank() == 0 => {
            manuals::print_completions(shell).map(|()| Status::Success)
        }
        Command::Man { directory } if cluster.rank() == 0 => {
            manuals::write_man_pages(&directory).map(|()| Status::Success)
        }
        Command::Replay(_) | Command::Report(_) | Command::Completions { .. } | Command::Man { .. } => {
            Ok(Status::Success)
        }
    }
}

fn run(cluster: &mut Cluster, job: Job, options: &RunOptions, start: Start) -> Result<Status, Refusal> {
    let job = job.with_warnings(warn).with_record_file(options.record.clone());
    run_on_workers(cluster, |worker, settings| job.run_with(worker, settings), options, start)
}

fn run_on_workers(
    cluster: &mut Cluster,
    work: impl Fn(&mut Worker, &Settings) -> Result<Record, Refusal> + Sync,
    options: &RunOptions,
    start: Start,
) -> Result<Status, Refusal> {
    let is_first = cluster.rank() == 0;
    let output = Output::of(options);
    faults::prepare_to_give_up(&output);
    if let Some(pulse) = cluster.pulse() {
        silence::end_job_on_silence(pulse, start.time, options.checkpoints.time_limit);
    }
    let placement = cluster.place(options.threads.map(usize::from));
    options.memory.impose(cluster, &placement)?;
    // Only now, as the record's folder may be the work directory, which has just been made.
    output.keep_room();
    let writable = if is_first { output.check() } else { Ok(()) };
    if cluster.broadcast(writable.is_err()) {
        return writable.map(|()| Status::BadInput);
    }
    placement.warning.iter().filter(|_| is_first).for_each(|warning| warn(warning));

    let monitor = is_first.then(|| Monitor::start(cluster.progress(), start.time, !options.quiet));
    let work_dir = statemill_storage::memory::budget().expect("it has been imposed").work_dir.clone();
    let settings = options.checkpoints.settings(work_dir, options.memory.work_dir.is_some(), start.time);
    faults::rely_on_checkpoints(settings.alarm.clone());
    let _watching = options.checkpoints.watch(&settings, start.signals, is_first);
    let record = cluster.run(&placement, |worker| work(worker, &settings)).swap_remove(0);
    faults::keep_result();
    let series = monitor.map(Monitor::stop).unwrap_or_default();

    let mut record = record?;
    record.series = series;
    record.command = command_words();
    if is_first {
        output.write(&record)?;
    }
    Ok(record.exit_status())
}
