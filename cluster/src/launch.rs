//! What the launcher, if there is one, says of this process.

/// The variables for a task's number and the number of tasks, as Open MPI, MVAPICH, MPICH's Hydra, Slurm and PMIx set
/// them. An MPI's own come first, because its daemons may themselves be the tasks of a Slurm step. `SLURM_NTASKS` is
/// not among them: it is also set in a job script, outside any launcher.
const LAUNCHERS: [(&str, &str); 5] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("PMIX_RANK", "PMIX_SIZE"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub task: usize,
    pub tasks: usize,
}

impl Launch {
    pub fn from_environment() -> Self {
        let number = |name| std::env::var(name).ok()?.parse().ok();
        let launch = |&(task, tasks)| Some(Self { task: number(task)?, tasks: number(tasks)? });
        LAUNCHERS.iter().find_map(launch).unwrap_or(Self { task: 0, tasks: 1 })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error(
        "launched as {tasks} tasks, but this build has no MPI, so each would do the whole job alone; \
         rebuild with `cargo build --release --features mpi` (or `cargo install --locked --features mpi ...`)"
    )]
    NoMpi { tasks: usize },
    #[error(
        "launched as {tasks} tasks, but MPI sees {ranks}; use the launcher of the MPI that this build links to, \
         or give `srun` the right `--mpi=` (see `srun --mpi=list`)"
    )]
    WorldTooSmall { tasks: usize, ranks: usize },
    #[error("this MPI library does not support MPI_THREAD_SERIALIZED; build against one that does")]
    NoThreads,
}
