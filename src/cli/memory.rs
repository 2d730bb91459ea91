//! `--memory` and `--work-dir`: what a rank may use, and where the rest goes.

use std::path::{Path, PathBuf};

use clap::Args;
use nix::sys::statfs::{FsType, TMPFS_MAGIC, statfs};
use statemill::Refusal;
use statemill_cluster::{Cluster, Placement, host_name};
use statemill_storage::memory::{self, Budget};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::{faults, warn};

const MEBIBYTE: u64 = 1 << 20;
/// For its buffers, and the least tables that are worth having.
const LEAST_FOR_A_THREAD: u64 = 8 * MEBIBYTE;
/// The rest is for MPI, the program itself and the cache of the work directory.
const DEFAULT_PERCENT: u64 = 80;
const RAMFS_MAGIC: FsType = FsType(0x8584_58f6);

#[derive(Args)]
#[command(next_help_heading = "Memory")]
pub struct MemoryOptions {
    /// For each rank, such as 512M or 4G [default: its share of what the node or job may use]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// For what does not fit; may be local to each node [default: $TMPDIR, /var/tmp or here, if on a disk]
    #[arg(long, value_name = "DIR")]
    pub work_dir: Option<PathBuf>,
}

fn parse_size(text: &str) -> Result<u64, String> {
    let usage = "give a number and a unit, such as 512M or 1.5G";
    let size = parse_size::Config::new().with_binary().parse_size(text).map_err(|_| usage)?;
    if text.ends_with(|last: char| last.is_ascii_digit()) && size < MEBIBYTE { Err(usage.into()) } else { Ok(size) }
}

impl MemoryOptions {
    /// Gives all ranks the same budget, or the same refusal.
    pub fn impose(&self, cluster: &mut Cluster, placement: &Placement) -> Result<(), Refusal> {
        let work_dir = self.work_dir.clone().unwrap_or_else(default_work_dir);
        let trouble = self.work_dir.as_deref().and_then(|folder| {
            let usable = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            usable.err().map(|error| format!("{}: cannot write there on {}: {error}", folder.display(), host_name()))
        });
        let own = (host_name(), self.memory.unwrap_or_else(|| allowance() / 100 * DEFAULT_PERCENT), trouble);
        let ranks = cluster.all_gather(&own);
        if let Some(trouble) = ranks.iter().find_map(|(_, _, trouble)| trouble.clone()) {
            return Err(Refusal(trouble));
        }
        let sharers =
            |host| if self.memory.is_some() { 1 } else { ranks.iter().filter(|rank| &rank.0 == host).count() };
        let bytes = ranks.iter().map(|(host, bytes, _)| bytes / sharers(host) as u64).min().unwrap_or(own.1);
        let least = LEAST_FOR_A_THREAD * placement.threads as u64;
        if bytes < least {
            let (threads, least, bytes) = (placement.threads, least / MEBIBYTE, bytes / MEBIBYTE);
            return Err(Refusal(format!(
                "a rank has {bytes}M of memory; with --threads {threads} it needs --memory {least}M"
            )));
        }
        if cluster.rank() == 0 && is_in_memory(&work_dir) {
            warn(&format!("{} is kept in memory, so spilling there frees none", work_dir.display()));
        }
        memory::impose(Budget { bytes: bytes as usize, work_dir, on_damage: faults::report_damage });
        Ok(())
    }
}

/// What is free on this node, or the limit of this process's control group if that is less.
fn allowance() -> u64 {
    let (mut system, me) = (System::new(), sysinfo::Pid::from_u32(std::process::id()));
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[me]), false, ProcessRefreshKind::nothing());
    let limit = system.process(me).and_then(sysinfo::Process::cgroup_limits).map(|limits| limits.total_memory);
    system.available_memory().min(limit.unwrap_or(u64::MAX))
}

fn default_work_dir() -> PathBuf {
    let candidates = std::env::var_os("TMPDIR").map(PathBuf::from).into_iter().chain(["/var/tmp".into()]);
    candidates.into_iter().find(|folder| folder.is_dir() && !is_in_memory(folder)).unwrap_or_else(|| ".".into())
}

fn is_in_memory(folder: &Path) -> bool {
    statfs(folder).is_ok_and(|system| [TMPFS_MAGIC, RAMFS_MAGIC].contains(&system.filesystem_type()))
}
