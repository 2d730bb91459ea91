//! A file that appears under its name only when it is whole.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// Written under a temporary name beside its target, and removed if dropped before [`commit`](Self::commit).
/// A target that is no regular file, such as `/dev/null` or a pipe, is written directly: renaming would replace it.
/// So is the file that standard output or error goes to.
pub struct WholeFile {
    file: File,
    renaming: Option<(TempPath, PathBuf)>,
}

impl WholeFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        if is_special(path)? {
            return Ok(Self { file: File::options().append(true).open(path)?, renaming: None });
        }
        let target = target_of(path)?;
        let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
        let (mut builder, prefix) = (tempfile::Builder::new(), temporary_prefix(&target));
        // The umask applies, as it would to a file made directly.
        builder.prefix(&prefix).permissions(Permissions::from_mode(0o666));
        let created = builder.tempfile_in(folder).map_err(|error| match error.kind() {
            ErrorKind::NotFound if !folder.exists() => io::Error::new(ErrorKind::NotFound, "its folder does not exist"),
            kind => kind.into(),
        });
        let (file, temporary) = created?.into_parts();
        // This tells it from a leftover. Where there are no locks, nothing is taken for one.
        _ = file.try_lock();
        if let Ok(replaced) = target.metadata() {
            file.set_permissions(replaced.permissions())?;
        }
        Ok(Self { file, renaming: Some((temporary, target)) })
    }

    /// Whether such a file could be made, for finding out before a long job. Nothing is left behind.
    pub fn check(path: &Path) -> io::Result<()> {
        if is_special(path)? { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// The file that one made at `path` would replace.
    pub fn replaced_at(path: &Path) -> Option<PathBuf> {
        if is_special(path).ok()? { None } else { path.canonicalize().ok() }
    }

    /// Removes what processes left that were killed while they wrote `path`.
    pub fn remove_leftovers(path: &Path) {
        let Ok(target) = target_of(path) else { return };
        let prefix = temporary_prefix(&target);
        for entry in target.parent().into_iter().flat_map(Path::read_dir).flatten().flatten() {
            let is_temporary = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
                && entry.file_type().is_ok_and(|kind| kind.is_file());
            if is_temporary && File::options().append(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
            {
                _ = std::fs::remove_file(entry.path());
            }
        }
    }

    /// Removes the file that this one was to replace.
    pub fn remove_target(&self) {
        self.renaming.iter().for_each(|(_, target)| _ = std::fs::remove_file(target));
    }

    pub fn commit(self) -> io::Result<()> {
        if let Some((temporary, target)) = self.renaming {
            self.file.sync_all()?;
            temporary.persist(target)?;
        }
        Ok(())
    }
}

/// Through a symbolic link, the file that it names is replaced.
fn target_of(path: &Path) -> io::Result<PathBuf> {
    if path.exists() { path.canonicalize() } else { std::path::absolute(path) }
}

fn temporary_prefix(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default().as_encoded_bytes();
    format!(".statemill-{:016x}-", crate::hash_state(&Vec::from_iter(name.iter().copied().map(u64::from))))
}

fn is_special(path: &Path) -> io::Result<bool> {
    if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(ErrorKind::IsADirectory.into());
    }
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_log = ["/dev/stdout", "/dev/stderr"].into_iter().any(|log| identity(Path::new(log)) == identity(path));
    Ok(path.exists() && (!path.is_file() || is_log))
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
