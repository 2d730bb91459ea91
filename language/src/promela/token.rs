//! Promela's tokens, which are also the preprocessor's. A keyword is a [`TokenKind::Name`] like any other.

use std::sync::Arc;

use crate::temporal::Lexeme;
use crate::{Diagnostic, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    /// A digit, then any letters and digits.
    Number,
    /// With its quotes.
    Character,
    /// With its quotes.
    String,
    Punctuation,
    /// A character that Promela has no use for, or an unclosed quote with the rest of its line.
    Stray,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub text: Arc<str>,
    /// For a token that came from a macro, where the outermost macro was used.
    pub position: Position,
    /// A line break stands before it, which can stand for `;`. A macro's expansion is all on one line.
    pub starts_line: bool,
    /// White space or a comment stands before it.
    pub spaced: bool,
    /// It names a macro, and was left as it is because it came up in that macro's own expansion.
    pub recursive: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn error(&self, cause: impl Into<String>) -> Diagnostic {
        self.position.error(cause)
    }

    /// The value of a number or a character. Numbers are decimal, even with a leading 0.
    pub fn value(&self) -> Result<i64, Diagnostic> {
        let text = &self.text;
        if self.kind == TokenKind::Character {
            return match text.as_bytes() {
                [_, b'\\', b'n', _] => Ok(10),
                [_, b'\\', b'r', _] => Ok(13),
                [_, b'\\', b't', _] => Ok(9),
                [_, b'\\', b'f', _] => Ok(12),
                [_, b'\\', plain, _] | [_, plain, _] => Ok(i64::from(*plain)),
                _ => Err(self.error(format!("{text} is not one ASCII character"))),
            };
        }
        if !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(self.error(format!("`{text}` is not a decimal number")));
        }
        text.parse().map_err(|_| self.error(format!("the number {text} is too large")))
    }
}

impl Lexeme for Token {
    fn text(&self) -> &str {
        &self.text
    }

    fn position(&self) -> &Position {
        &self.position
    }
}

/// The tokens as one line of text, spaced as they were written.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.spaced && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}
