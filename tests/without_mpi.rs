//! A build without MPI would do the whole job once for each task, so it refuses to be one of several.
#![cfg(not(feature = "mpi"))]

use std::process::Command;

#[test]
fn several_tasks_are_refused_with_the_command_to_rebuild() {
    for (task, tasks) in [("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_statemill"));
        let output = command.args(["check", "examples/peterson.pml"]).env(task, "0").env(tasks, "2").output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("--features mpi"));
    }
}
