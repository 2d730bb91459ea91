//! The tokens still to be read. An inline's expansion is put in front of them, and all work is counted against limits.

use std::sync::Arc;

use super::Parsed;
use crate::limits::MAX_TOKENS;
use crate::promela::token::{Token, TokenKind, spell};
use crate::{Diagnostic, Position};

/// How deep statements and expressions may nest.
const MAX_DEPTH: usize = 500;

pub struct Cursor {
    /// The next token is the last.
    ahead: Vec<Token>,
    behind: Vec<Token>,
    end: Position,
    depth: usize,
    spent: usize,
    pub open_brackets: usize,
}

/// A place in the tokens that have been read.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Cursor {
    pub fn new(end: Position) -> Self {
        Self { ahead: Vec::new(), behind: Vec::new(), end, depth: 0, spent: 0, open_brackets: 0 }
    }

    pub fn insert(&mut self, tokens: Vec<Token>) -> Parsed<()> {
        self.spend(tokens.len())?;
        self.ahead.extend(tokens.into_iter().rev());
        Ok(())
    }

    /// Counts what inlines and structures expand to.
    pub fn spend(&mut self, amount: usize) -> Parsed<()> {
        self.spent = self.spent.saturating_add(amount);
        if self.spent > MAX_TOKENS {
            return Err(
                self.error(format!("inlines and structures expand to more than the limit of {MAX_TOKENS} tokens"))
            );
        }
        Ok(())
    }

    pub fn set_end(&mut self, end: Position) {
        self.end = end;
    }

    pub fn peek(&self) -> Option<&Token> {
        self.ahead.last()
    }

    /// Empty at the end.
    pub fn text(&self) -> &str {
        self.text_after(0)
    }

    pub fn text_after(&self, skipped: usize) -> &str {
        self.ahead.iter().rev().nth(skipped).map_or("", |token| &token.text)
    }

    pub fn previous_text(&self) -> &str {
        self.behind.last().map_or("", |token| &token.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.text() == text
    }

    pub fn is_kind(&self, kind: TokenKind) -> bool {
        self.peek().is_some_and(|token| token.kind == kind)
    }

    pub fn at_line_break(&self) -> bool {
        self.open_brackets == 0 && self.peek().is_some_and(|token| token.starts_line)
    }

    pub fn position(&self) -> Position {
        self.peek().map_or(&self.end, |token| &token.position).clone()
    }

    pub fn advance(&mut self) {
        self.behind.extend(self.ahead.pop());
    }

    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.is(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn take(&mut self, kind: TokenKind, what: &str) -> Parsed<Token> {
        let token = self.peek().filter(|token| token.kind == kind).cloned().ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(token)
    }

    /// The tokens from an opening bracket to its partner, both included.
    pub fn group(&mut self, [open, close]: [&str; 2]) -> Parsed<Vec<Token>> {
        let (from, position) = (self.behind.len(), self.position());
        self.expect(open)?;
        let mut depth = 1;
        while depth > 0 {
            let token = self.peek().ok_or_else(|| position.error(format!("this `{open}` is never closed")))?;
            depth = depth + usize::from(token.is(open)) - usize::from(token.is(close));
            self.advance();
        }
        Ok(self.behind[from..].to_vec())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.behind.len())
    }

    pub fn spelled_since(&self, mark: Mark) -> Arc<str> {
        spell(&self.behind[mark.0..]).into()
    }

    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(format!("this is nested deeper than the limit of {MAX_DEPTH}")));
        }
        Ok(())
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn error(&self, cause: impl Into<String>) -> Diagnostic {
        self.position().error(cause)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        self.error(match self.text() {
            "" => format!("expected {what}, but the text ends here"),
            found @ ("c_code" | "c_expr" | "c_decl" | "c_state" | "c_track") => {
                format!("embedded C (`{found}`) is not supported; write this part in Promela")
            }
            found => format!("expected {what}, found `{found}`"),
        })
    }
}
