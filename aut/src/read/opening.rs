//! The start of a file: how it is encoded, its header, and where the transitions begin.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::chunks::{MAX_LINE_BYTES, too_long, unreadable};
use super::grammar::{Fault, Header, Line};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
/// As much as `zstd --long=31` asks for. Memory is touched only as text arrives.
const MAX_WINDOW_LOG: u32 = 31;

/// What the leader tells the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    pub header: Header,
    pub header_line: u64,
    /// The byte that ends the header's line, and so every other.
    pub newline: u8,
    /// The bytes after the header, if the file is plain and can be read from any position.
    pub body: Option<std::ops::Range<u64>>,
    /// Tells a node's own copy, which may be out of date, from the leader's file.
    modified: Option<SystemTime>,
}

pub type Stream = Box<dyn BufRead>;

/// The opening, and the text after the header.
pub fn open(file: File) -> Result<(Opening, Stream), Fault> {
    let metadata = file.metadata().map_err(|error| unreadable(&error))?;
    let (size, modified) = (metadata.is_file().then_some(metadata.len()), metadata.modified().ok());
    let (mut stream, mark_bytes) = decode(file).map_err(|error| unreadable(&error))?;
    let (mut offset, mut lines) = (mark_bytes.unwrap_or(0), 0);
    loop {
        let mut line = Vec::new();
        let ending = read_line(&mut stream, &mut line).map_err(|fault| fault.after_lines(lines))?;
        offset += (line.len() + ending.len()) as u64;
        if ending.is_empty() || !Line(&line).is_blank() {
            let header = Line(&line).header().map_err(|fault| fault.after_lines(lines))?;
            let body = size.filter(|&size| mark_bytes.is_some() && size >= offset).map(|size| offset..size);
            let newline = *ending.last().unwrap_or(&b'\n');
            return Ok((Opening { header, header_line: lines + 1, newline, body, modified }, stream));
        }
        lines += 1;
    }
}

/// The file, if this worker sees what the leader saw. Nodes may have different files under one name, or none.
pub fn open_alike(path: &Path, opening: &Opening) -> Option<File> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    (open(file.try_clone().ok()?).ok()?.0 == *opening).then_some(file)
}

/// The text without a byte-order mark, and, if the file holds it as it is, the mark's length.
fn decode(file: File) -> io::Result<(Stream, Option<u64>)> {
    let (mut start, mut rest) = split_start(Box::new(file))?;
    // A frame of zstd, or one that it skips.
    let is_compressed = matches!(start[..], [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18]);
    if is_compressed {
        let mut decoder = zstd::Decoder::new(Cursor::new(start).chain(rest))?;
        decoder.window_log_max(MAX_WINDOW_LOG)?;
        (start, rest) = split_start(Box::new(decoder))?;
    }
    let is_utf16 = matches!(start[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let mark_bytes = if start.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
    let text = Cursor::new(start.split_off(mark_bytes)).chain(rest);
    if is_utf16 {
        return Ok((Box::new(BufReader::new(encoding_rs_io::DecodeReaderBytes::new(text))), None));
    }
    Ok((Box::new(BufReader::new(text)), (!is_compressed).then_some(mark_bytes as u64)))
}

fn split_start(mut reader: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start, reader))
}

/// Reads a line, and gives what ended it.
fn read_line(stream: &mut Stream, line: &mut Vec<u8>) -> Result<&'static [u8], Fault> {
    let mut ending: &[u8] = b"";
    loop {
        match (ending, stream.fill_buf().map_err(|error| unreadable(&error))?.first()) {
            (b"\r", Some(b'\n')) => ending = b"\r\n",
            (b"\r", _) | (_, None) => return Ok(ending),
            (_, Some(b'\n')) => ending = b"\n",
            (_, Some(b'\r')) => ending = b"\r",
            _ if line.len() == MAX_LINE_BYTES => return Err(too_long()),
            (_, Some(&byte)) => line.push(byte),
        }
        stream.consume(1);
        if ending.ends_with(b"\n") {
            return Ok(ending);
        }
    }
}
