//! The product as a whole: through its command line, and through the library on simulated ranks.

mod agreement;
mod aut_files;
mod bad_input;
mod checkpoints;
mod claims;
mod compare;
mod control_groups;
mod damaged_spills;
mod examples;
mod fair_twins;
mod fairness;
mod full_disks;
mod interactive;
#[cfg(feature = "mpi")]
mod job_scripts;
#[cfg(feature = "mpi")]
mod killing;
#[cfg(feature = "mpi")]
#[path = "../../cluster/tests/launcher/mod.rs"]
mod launcher;
mod limits;
mod lumping;
mod manuals;
mod memory;
mod minimize;
#[cfg(feature = "mpi")]
mod mpirun;
#[cfg(feature = "mpi")]
mod network;
mod on_the_fly;
mod patterns;
mod pctl;
mod prism;
mod random_models;
mod records;
mod recovery;
mod reductions;
mod remarks;
mod renaming;
mod report;
mod resuming;
mod run;
mod shortages;
mod smv;
mod smv_agreement;
mod stored;
mod verdicts;
