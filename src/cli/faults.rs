//! A panic on any thread of any rank ends the whole job, since the others would wait for it for ever.

use statemill_cluster::{Cluster, host_name};
use statemill_storage::OutOfMemory;
use statemill_storage::memory::{Shortage, budget};

use super::output::to_stderr;

const INCOMPLETE: u8 = 3;
const INTERNAL_FAULT: u8 = 70;

pub fn end_job_on_panic() {
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Some(shortage) = panic.payload().downcast_ref::<OutOfMemory>() {
            give_up(Shortage { bytes: shortage.bytes, disk: None });
        }
        describe(panic);
        to_stderr(format_args!(
            "error: a fault in Statemill itself, on {}; no verdict of this run counts",
            host_name()
        ));
        Cluster::abort(INTERNAL_FAULT);
    }));
}

pub fn give_up(Shortage { bytes, disk }: Shortage) -> ! {
    let (host, mebibytes) = (host_name(), bytes.div_ceil(1 << 20));
    match disk.zip(budget()) {
        Some((error, budget)) => {
            let folder = budget.work_dir.display();
            to_stderr(format_args!(
                "error: cannot spill {mebibytes} MiB to {folder} on {host}: {error}; try another --work-dir"
            ));
        }
        None => {
            to_stderr(format_args!("error: host {host} refused {mebibytes} more MiB of memory; try a lower --memory"))
        }
    }
    Cluster::abort(INCOMPLETE)
}
