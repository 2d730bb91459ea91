//! A panic or a lack of memory on any thread of any rank ends the whole job, since the others would wait for it for ever.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use statemill::record::{StopReason, Stopped};
use statemill::{Record, Status};
use statemill_checkpoint::Alarm;
use statemill_cluster::{Cluster, host_name};
use statemill_storage::memory::{self, Shortage, budget};
use statemill_storage::threads::{DEEP_STACK_BYTES, NoThread};
use statemill_storage::{DiskError, HugeVec, OutOfMemory, offer_refuge};

use super::output::{Output, to_stderr};

const DISK_ADVICE: &str = "try another --work-dir";
const RESERVE_BYTES: usize = 1 << 20;

static OUTPUT: Mutex<Option<Output>> = Mutex::new(None);
/// The file that the record is to replace, found while there is memory for that.
static EARLIER_RECORD: Mutex<Option<PathBuf>> = Mutex::new(None);
static ALARM: OnceLock<Arc<Alarm>> = OnceLock::new();
/// Addresses that are never touched, and are given back to make room for the record.
static RESERVE: Mutex<Option<HugeVec<u8>>> = Mutex::new(None);
static IS_JOB_ENDING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this is the thread that ends the job, which itself takes a little memory.
    static IS_ENDING_JOB: Cell<bool> = const { Cell::new(false) };
}

pub fn end_job_on_panic_or_shortage() {
    memory::on_shortage(give_up);
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Some(shortage) = panic.payload().downcast_ref::<OutOfMemory>() {
            give_up(Shortage { bytes: shortage.bytes, disk: None });
        }
        if let Some(NoThread(error)) = panic.payload().downcast_ref() {
            begin_ending();
            let (host, mebibytes) = (host_name(), DEEP_STACK_BYTES >> 20);
            let advice = format!(
                "each reserves up to {mebibytes} MiB of addresses, so try a higher `ulimit` or fewer --threads"
            );
            end_job(StopReason::Memory, format!("host {host} refused a thread: {error}; {advice}"));
        }
        if let Some(error) = panic.payload().downcast_ref::<DiskError>() {
            end_job_for_disk("keep states or edges on disk", error);
        }
        // Damaged data may be what broke an invariant.
        memory::verify();
        describe(panic);
        let message = format!("a fault in Statemill itself, on {}; no verdict of this run counts", host_name());
        end_job(StopReason::Fault, message);
    }));
    let reserve = HugeVec::zeros(RESERVE_BYTES);
    *hold(&RESERVE) = Some(reserve);
}

/// Where this rank is to put the record if it has to end the job.
pub fn prepare_to_give_up(output: &Output) {
    let (output, earlier_record) = output.for_sudden_end();
    *hold(&EARLIER_RECORD) = earlier_record;
    *hold(&OUTPUT) = Some(output);
}

/// From now on, a failure to spill ends the job only if the checkpoint directory has no room either.
pub fn rely_on_checkpoints(alarm: Arc<Alarm>) {
    _ = ALARM.set(alarm.clone());
    offer_refuge(move |cause| alarm.stop_for_disk(format!("{cause} (on {}); {DISK_ADVICE}", host_name())));
}

/// The run has its result or its bad input, which nothing that goes wrong from now on may replace.
pub fn keep_result() {
    hold(&OUTPUT).take();
    hold(&EARLIER_RECORD).take();
    if IS_JOB_ENDING.load(Ordering::Relaxed) {
        wait_for_the_end();
    }
}

fn wait_for_the_end() -> ! {
    loop {
        std::thread::sleep(Duration::MAX);
    }
}

fn hold<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns on one thread only, so that no other ends the process before the record is written. It allocates nothing.
fn begin_ending() {
    if !IS_ENDING_JOB.replace(true) && IS_JOB_ENDING.swap(true, Ordering::Relaxed) {
        wait_for_the_end();
    }
    hold(&RESERVE).take();
}

fn give_up(Shortage { bytes, disk }: Shortage) -> ! {
    if IS_ENDING_JOB.get() {
        hold(&EARLIER_RECORD).take().map(std::fs::remove_file);
        _ = stderr().write_all(b"error: there is no memory left, not even to write the record\n");
        signal_hook::low_level::exit(Status::Incomplete.code().into());
    }
    begin_ending();
    let (host, mebibytes) = (host_name(), bytes.div_ceil(1 << 20));
    // A paged block needs addresses as well as a disk.
    if let Some((error, budget)) = disk.filter(|error| error.kind() != ErrorKind::OutOfMemory).zip(budget()) {
        end_job_for_disk(format_args!("spill {mebibytes} MiB to {}", budget.work_dir.display()), error);
    }
    let message =
        format!("host {host} refused {mebibytes} more MiB of memory; try a lower --memory or a higher `ulimit`");
    end_job(StopReason::Memory, message)
}

pub fn report_damage(error: DiskError) -> ! {
    end_job_for_disk("keep arrays on disk", error)
}

fn end_job_for_disk(attempt: impl Display, error: impl Display) -> ! {
    end_job(StopReason::Disk, format!("cannot {attempt} on {}: {error}; {DISK_ADVICE}", host_name()))
}

/// Writes a record too, so that no script takes an earlier run's for this one's.
pub fn end_job(reason: StopReason, message: String) -> ! {
    begin_ending();
    let status = if reason == StopReason::Fault { Status::Fault } else { Status::Incomplete };
    // The lock keeps the run from going on to a result.
    let mut output = hold(&OUTPUT);
    to_stderr(format_args!("error: {message}"));
    if let Some(output) = output.take() {
        let alarm = ALARM.get().filter(|_| status == Status::Incomplete);
        let checkpoint_dir = alarm.and_then(|alarm| alarm.resumable_directory());
        let stopped = Some(Stopped::new(reason, message, checkpoint_dir));
        let record = Record { command: super::command_words(), stopped, ..Record::blank() };
        if let Err(cause) = output.write_record(&record) {
            to_stderr(format_args!("error: {cause}"));
        }
    }
    Cluster::abort(status.code())
}
