//! Texts and positions in them. A text has no byte-order mark and ends its lines with `\n` alone, however it was saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::Diagnostic;
use crate::limits::MAX_FILE_BYTES;

/// A file, or the value of an option. Cheap to clone.
#[derive(Clone)]
pub struct Source(Arc<Named>);

struct Named {
    name: Arc<str>,
    short_name: Arc<str>,
    text: Arc<Text>,
    /// What a `#line` directive adds to line numbers.
    line_shift: i64,
}

struct Text {
    content: String,
    line_starts: Vec<u32>,
}

impl Source {
    /// `name` is what errors call the text: a path, or an option such as `--ltl`.
    pub fn new(name: &str, text: &str) -> Self {
        let content = text.replace("\r\n", "\n").replace('\r', "\n");
        let after_breaks = content.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).collect();
        Self::named(name, Arc::new(Text { content, line_starts }), 0)
    }

    fn named(name: &str, text: Arc<Text>, line_shift: i64) -> Self {
        let short_name = Path::new(name).file_name().and_then(|short| short.to_str()).unwrap_or(name);
        Self(Arc::new(Named { name: name.into(), short_name: short_name.into(), text, line_shift }))
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
        if file.metadata()?.len() > MAX_FILE_BYTES {
            return Err(too_large());
        }
        // A pipe has no size to ask for.
        let mut bytes = Vec::new();
        if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
            return Err(too_large());
        }
        Ok(Self::new(&path.to_string_lossy(), &encoding_rs::UTF_8.decode(&bytes).0))
    }

    /// Reads a file that the user named on the command line.
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        Self::read(path).map_err(|error| Diagnostic::about(path.display(), format!("cannot read the file: {error}")))
    }

    /// The same text under another name, in which the line that holds `offset` has the number `line`.
    pub fn renumbered(&self, name: &str, offset: usize, line: i64) -> Self {
        Self::named(name, self.0.text.clone(), line - 1 - self.line_index(offset as u32) as i64)
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn text(&self) -> &str {
        &self.0.text.content
    }

    /// The position of the character that starts at a byte offset.
    pub fn position(&self, offset: usize) -> Position {
        Position { source: self.clone(), offset: offset as u32 }
    }

    /// Just after the last visible character: where to report that something is missing.
    pub fn end(&self) -> Position {
        self.position(self.text().trim_end().len())
    }

    fn line_index(&self, offset: u32) -> usize {
        self.0.text.line_starts.partition_point(|&start| start <= offset) - 1
    }
}

#[derive(Clone)]
pub struct Position {
    source: Source,
    offset: u32,
}

impl Position {
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// The file's name without its folders, as a trace shows it.
    pub fn file(&self) -> Arc<str> {
        self.source.0.short_name.clone()
    }

    /// Counted from 1.
    pub fn line(&self) -> u32 {
        (self.source.line_index(self.offset) as i64 + 1 + self.source.0.line_shift) as u32
    }

    /// The text of its line before it, and from it on.
    pub(crate) fn split_line(&self) -> (&str, &str) {
        let (before, after) = self.source.text().split_at(self.offset());
        (before.rsplit('\n').next().unwrap_or_default(), after.split('\n').next().unwrap_or_default())
    }

    pub fn error(&self, cause: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self, cause.into())
    }
}

impl std::fmt::Debug for Position {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.source.name(), self.line())
    }
}
