//! Where a result goes. A record file is checked before the job and replaced in one step after it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use statemill::{Record, Refusal};
use statemill_storage::WholeFile;

use super::arguments::RunOptions;
use super::summary;

/// Enough for the record of a run that stopped, unless it has long traces.
const RESERVED_BYTES: usize = 128 << 10;

#[derive(Clone)]
pub struct Output {
    json: bool,
    record: Option<PathBuf>,
    /// A nameless file that keeps room for the record, as the job may fill that disk.
    reserve: Arc<Mutex<Option<File>>>,
}

impl Output {
    pub fn of(options: &RunOptions) -> Self {
        Self { json: options.json, record: options.record.clone(), reserve: Arc::default() }
    }

    /// For a job that has to end at once, and may not know its inputs yet. So it replaces no file but a record. Also
    /// gives that file, if there is one.
    pub fn for_sudden_end(&self) -> (Self, Option<PathBuf>) {
        match self.record.as_deref().and_then(WholeFile::replaced_at) {
            Some(path) if !may_be_record(&path) => (Self { record: None, ..self.clone() }, None),
            earlier => (self.clone(), earlier),
        }
    }

    pub fn keep_room(&self) {
        let reserve = self.record.as_deref().and_then(|path| reserve_beside(path).ok());
        *self.reserve.lock().unwrap_or_else(PoisonError::into_inner) = reserve;
    }

    pub fn check(&self) -> Result<(), Refusal> {
        self.record.iter().try_for_each(|path| WholeFile::check(path).map_err(|error| unwritable(path, &error)))
    }

    /// Tries every place, so that a fault in one does not lose the result.
    pub fn write(&self, record: &Record) -> Result<(), Refusal> {
        let written = self.write_record(record);
        if !self.json {
            to_stdout(|out| summary::write(out, record, self.record.as_deref()))?;
        }
        written
    }

    pub fn write_record(&self, record: &Record) -> Result<(), Refusal> {
        drop(self.reserve.lock().unwrap_or_else(PoisonError::into_inner).take());
        let saved =
            self.record.as_ref().map_or(Ok(()), |path| save(path, record).map_err(|error| unwritable(path, &error)));
        if self.json {
            to_stdout(|out| write_json(out, record))?;
        }
        saved
    }
}

/// Whether it is empty or opens as JSON does, which no model can.
fn may_be_record(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let bytes = BufReader::new(file).bytes().map_while(Result::ok);
    bytes.filter(|byte| !byte.is_ascii_whitespace()).zip(*b"{\"").all(|(found, expected)| found == expected)
}

fn reserve_beside(path: &Path) -> io::Result<File> {
    let mut file = tempfile::tempfile_in(std::path::absolute(path)?.parent().ok_or(ErrorKind::IsADirectory)?)?;
    file.write_all(&vec![0; RESERVED_BYTES]).map(|()| file)
}

fn save(path: &Path, record: &Record) -> io::Result<()> {
    WholeFile::remove_leftovers(path);
    let mut file = BufWriter::new(WholeFile::create(path)?);
    let written = write_json(&mut file, record).and_then(|()| file.flush());
    if written.is_err() {
        // A script would take an earlier run's record for this one's.
        file.get_ref().remove_target();
    }
    written.and_then(|()| file.into_inner()?.commit())
}

fn write_json(out: &mut dyn Write, record: &Record) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    writeln!(out)
}

fn unwritable(path: &Path, error: &io::Error) -> Refusal {
    Refusal(format!("{}: cannot write the record: {error}", path.display()))
}

/// A reader that has seen enough, as `head` does, is no error.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Refusal> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Refusal(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// One write, so that the lines of ranks do not mix. A closed log does not stop the job.
pub fn to_stderr(line: impl Display) {
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
