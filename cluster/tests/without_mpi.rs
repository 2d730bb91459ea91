//! A build without MPI would do the whole job once for each task, so it refuses to be one of several.
#![cfg(not(feature = "mpi"))]

use statemill_cluster::{Cluster, Launch};

#[test]
fn several_tasks_are_refused_with_the_command_to_rebuild() {
    assert!(Cluster::join(Launch { task: 0, tasks: 1 }).is_ok());
    let refusal = Cluster::join(Launch { task: 0, tasks: 2 }).err().unwrap();
    assert!(refusal.to_string().contains("--features mpi"));
}
