//! A panic on any thread of any rank ends the whole job, since the others would wait for it for ever.

use statemill_cluster::{Cluster, host_name};
use statemill_storage::OutOfMemory;

use super::output::to_stderr;

const INCOMPLETE: u8 = 3;
const INTERNAL_FAULT: u8 = 70;

pub fn end_job_on_panic() {
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Some(shortage) = panic.payload().downcast_ref::<OutOfMemory>() {
            to_stderr(format_args!("error: {} refused {} more MiB of memory", host_name(), shortage.bytes >> 20));
            Cluster::abort(INCOMPLETE);
        }
        describe(panic);
        to_stderr(format_args!(
            "error: a fault in Statemill itself, on {}; no verdict of this run counts",
            host_name()
        ));
        Cluster::abort(INTERNAL_FAULT);
    }));
}
