//! Real ranks exchange messages that are past their budget, and MPI sees no paged memory.
#![cfg(feature = "mpi")]
#![allow(unsafe_code, reason = "looks at the buffers through MPI's profiling interface")]

mod launcher;

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mpi::ffi::{MPI_Comm, MPI_Datatype, MPI_Message, MPI_Request, MPI_Status, PMPI_Isend, PMPI_Mrecv};
use statemill_cluster::{Cluster, Launch};
use statemill_storage::memory::{self, Allocator, Budget};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

const WORDS: u64 = 1 << 18;
const ROUNDS: u64 = 3;

static LARGE_BUFFERS: AtomicUsize = AtomicUsize::new(0);

fn inspect(buffer: *const c_void, count: c_int) {
    if count as u64 >= WORDS {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let start_of = |line: &str| usize::from_str_radix(line.split_once('-').unwrap().0, 16).unwrap();
        let mapping = maps.lines().rfind(|line| start_of(line) <= buffer.addr()).unwrap();
        assert!(mapping.contains(" rw-p "), "{mapping}");
        LARGE_BUFFERS.fetch_add(1, Relaxed);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Isend(
    buffer: *const c_void,
    count: c_int,
    kind: MPI_Datatype,
    to: c_int,
    tag: c_int,
    world: MPI_Comm,
    request: *mut MPI_Request,
) -> c_int {
    inspect(buffer, count);
    // SAFETY: it is the same call.
    unsafe { PMPI_Isend(buffer, count, kind, to, tag, world, request) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Mrecv(
    buffer: *mut c_void,
    count: c_int,
    kind: MPI_Datatype,
    message: *mut MPI_Message,
    status: *mut MPI_Status,
) -> c_int {
    inspect(buffer, count);
    // SAFETY: it is the same call.
    unsafe { PMPI_Mrecv(buffer, count, kind, message, status) }
}

fn exchange(launch: Launch) {
    let mut cluster = Cluster::join(launch).unwrap();
    let on_damage = |_| std::process::abort();
    memory::impose(Budget { bytes: 1 << 20, work_dir: std::env::temp_dir(), on_damage });
    let placement = cluster.place(Some(1));
    cluster.run(&placement, |worker| {
        for round in 0..ROUNDS {
            let words_of = |rank: usize| Vec::from_iter((0..WORDS).map(|word| word * (rank as u64 + 2) + round));
            let own = words_of(launch.task);
            assert!(memory::is_paged(&own));
            assert!(worker.all_gather(&own) == [words_of(0), words_of(1)]);
        }
    });
    assert_eq!(LARGE_BUFFERS.load(Relaxed), 2 * ROUNDS as usize);
    cluster.leave();
}

#[test]
fn large_messages_arrive_by_way_of_memory() {
    let launch = Launch::from_environment();
    if std::env::var_os("PAGED_MESSAGES").is_some() {
        return exchange(launch);
    }
    let mut command = launcher::launcher();
    command.args(["-n", "2"]).arg(std::env::current_exe().unwrap()).arg("--nocapture").env("PAGED_MESSAGES", "1");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
