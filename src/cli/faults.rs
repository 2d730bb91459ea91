//! A panic on any thread of any rank ends the whole job, since the others would wait for it for ever.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{Write, stderr};
use std::sync::{Arc, Mutex, PoisonError};

use statemill::record::{StopReason, Stopped};
use statemill::{Record, Status};
use statemill_checkpoint::Alarm;
use statemill_cluster::{Cluster, host_name};
use statemill_storage::memory::{self, Shortage, budget};
use statemill_storage::threads::{DEEP_STACK_BYTES, NoThread};
use statemill_storage::{DiskError, HugeVec, OutOfMemory, offer_refuge};

use super::output::{Output, to_stderr};

const DISK_ADVICE: &str = "try another --work-dir";

static LAST_WORDS: Mutex<Option<(Output, Arc<Alarm>)>> = Mutex::new(None);
/// Addresses that are never touched, and are given back to make room for the record.
static RESERVE: Mutex<Option<HugeVec<u8>>> = Mutex::new(None);
const RESERVE_BYTES: usize = 1 << 20;

thread_local! {
    /// Whether this thread is ending the job, which itself takes a little memory.
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
}

pub fn end_job_on_panic() {
    *RESERVE.lock().expect("nothing has panicked") = Some(HugeVec::zeros(RESERVE_BYTES));
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Some(shortage) = panic.payload().downcast_ref::<OutOfMemory>() {
            give_up(Shortage { bytes: shortage.bytes, disk: None });
        }
        if let Some(NoThread(error)) = panic.payload().downcast_ref() {
            let (host, mebibytes) = (host_name(), DEEP_STACK_BYTES >> 20);
            let advice = format!(
                "each worker reserves {mebibytes} MiB of addresses, so try fewer --threads or a higher `ulimit`"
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
}

/// Where this rank is to put the record if it has to end the job, and what knows of its checkpoint.
/// A failure to spill ends it only if the checkpoint directory has no room either.
pub fn prepare_to_give_up(output: Output, alarm: Arc<Alarm>) {
    *LAST_WORDS.lock().expect("a panic ends the job") = Some((output, alarm.clone()));
    offer_refuge(move |cause| alarm.stop_for_disk(format!("{cause} (on {}); {DISK_ADVICE}", host_name())));
}

/// The run has its result, which nothing that goes wrong from now on may replace.
pub fn keep_result() {
    LAST_WORDS.lock().expect("a panic ends the job").take();
}

pub fn give_up(Shortage { bytes, disk }: Shortage) -> ! {
    if IS_ENDING.replace(true) {
        _ = stderr().write_all(b"error: there is no memory left, not even to write the record\n");
        signal_hook::low_level::exit(Status::Incomplete.code().into());
    }
    RESERVE.lock().unwrap_or_else(PoisonError::into_inner).take();
    let mebibytes = bytes.div_ceil(1 << 20);
    if let Some((error, budget)) = disk.zip(budget()) {
        end_job_for_disk(format_args!("spill {mebibytes} MiB to {}", budget.work_dir.display()), error);
    }
    let message = format!("host {} refused {mebibytes} more MiB of memory; try a lower --memory", host_name());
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
    IS_ENDING.set(true);
    let status = if reason == StopReason::Fault { Status::Fault } else { Status::Incomplete };
    // The lock keeps the other threads from ending the process before the record is written.
    let mut last_words = LAST_WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    to_stderr(format_args!("error: {message}"));
    if let Some((output, alarm)) = last_words.take() {
        let checkpoint_dir = alarm.resumable_directory().filter(|_| status == Status::Incomplete);
        let stopped = Some(Stopped::new(reason, message, checkpoint_dir));
        let record = Record { command: super::command_words(), stopped, ..Record::blank() };
        if let Err(cause) = output.write_record(&record) {
            to_stderr(format_args!("error: {cause}"));
        }
    }
    Cluster::abort(status.code())
}
