//! From text to tokens, before preprocessing. Any character makes a token, as it may stand in a skipped region.

use super::token::{Token, TokenKind};
use crate::limits::MAX_TOKENS;
use crate::{Diagnostic, Source};

/// Longer ones first. The temporal operators are never anything else in Promela.
const COMPOUNDS: [&str; 22] = [
    "<->", "...", "::", "->", "--", "++", "<<", ">>", "<=", ">=", "==", "!=", "!!", "??", "&&", "||", "..", "##", "[]",
    "<>", "/\\", "\\/",
];
const SINGLES: &str = "()[]{},;:.@#+-*/%^&|~!?<>=";

pub fn tokenize(source: &Source) -> Result<Vec<Token>, Diagnostic> {
    let joined = Joined::new(source.text());
    let mut tokens = Vec::new();
    let (mut starts_line, mut spaced) = (true, true);
    let mut rest = joined.text.as_str();
    while let Some(first) = rest.chars().next() {
        let position = || source.position(joined.original_offset(joined.text.len() - rest.len()));
        // Old editors end a file with Control-Z, and joined files have byte-order marks inside.
        let length = if first.is_whitespace() || matches!(first, '\u{1a}' | '\u{feff}') {
            (starts_line, spaced) = (starts_line || first == '\n', true);
            first.len_utf8()
        } else if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            spaced = true;
            comment.find("*/").ok_or_else(|| position().error("this comment is never closed with `*/`"))? + 4
        } else if tokens.len() == MAX_TOKENS {
            return Err(position().error(format!("the file has more than the limit of {MAX_TOKENS} tokens")));
        } else {
            let (kind, length) = first_token(rest);
            let text = rest[..length].into();
            tokens.push(Token { kind, text, position: position(), starts_line, spaced, recursive: false });
            (starts_line, spaced) = (false, false);
            length
        };
        rest = &rest[length..];
    }
    Ok(tokens)
}

/// The kind and length of the token that a text starts with. Unlike in C, `1..N` is three tokens.
pub(super) fn first_token(text: &str) -> (TokenKind, usize) {
    let word = || text.find(|next: char| !next.is_ascii_alphanumeric() && next != '_').unwrap_or(text.len());
    match text.chars().next().unwrap_or_default() {
        '0'..='9' => (TokenKind::Number, word()),
        'a'..='z' | 'A'..='Z' | '_' => (TokenKind::Name, word()),
        '"' => quoted(text.as_bytes(), TokenKind::String),
        '\'' => quoted(text.as_bytes(), TokenKind::Character),
        first => match COMPOUNDS.iter().find(|&compound| text.starts_with(compound)) {
            Some(compound) => (TokenKind::Punctuation, compound.len()),
            None if SINGLES.contains(first) => (TokenKind::Punctuation, 1),
            None => (TokenKind::Stray, first.len_utf8()),
        },
    }
}

fn quoted(text: &[u8], kind: TokenKind) -> (TokenKind, usize) {
    let mut escaped = false;
    for (index, &byte) in text.iter().enumerate().skip(1) {
        if byte == b'\n' {
            return (TokenKind::Stray, index);
        } else if byte == text[0] && !escaped {
            return (kind, index + 1);
        }
        escaped = byte == b'\\' && !escaped;
    }
    (TokenKind::Stray, text.len())
}

/// A text in which each line that ends with a backslash is joined to the next.
struct Joined {
    text: String,
    /// For each joint, its offset here and in the original.
    joints: Vec<(usize, usize)>,
}

impl Joined {
    fn new(original: &str) -> Self {
        let mut joined = Self { text: String::with_capacity(original.len()), joints: vec![(0, 0)] };
        let mut consumed = 0;
        for line in original.split_inclusive('\n') {
            consumed += line.len();
            let continued = line.trim_ascii_end().strip_suffix('\\');
            joined.text.push_str(continued.unwrap_or(line));
            if continued.is_some() {
                joined.joints.push((joined.text.len(), consumed));
            }
        }
        joined
    }

    fn original_offset(&self, offset: usize) -> usize {
        let (here, there) = self.joints[self.joints.partition_point(|&(here, _)| here <= offset) - 1];
        there + (offset - here)
    }
}
