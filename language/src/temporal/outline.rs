//! A formula's tokens with their brackets matched, so that the parser can look past a group in one step and never
//! has to go back.

use super::Lexeme;
use crate::limits::MAX_NESTING;
use crate::{Diagnostic, Position};

pub(super) struct Outline<'a, Token> {
    pub tokens: &'a [Token],
    /// For a bracket, the index of its partner; for any other token, its own.
    partners: Vec<usize>,
    end: &'a Position,
}

impl<'a, Token: Lexeme> Outline<'a, Token> {
    pub fn new(tokens: &'a [Token], end: &'a Position) -> Result<Self, Diagnostic> {
        let mut outline = Self { tokens, partners: (0..tokens.len()).collect(), end };
        let mut open = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            match token.text() {
                "(" | "[" if open.len() == MAX_NESTING => return Err(outline.too_deep(index)),
                "(" | "[" => open.push(index),
                close @ (")" | "]") => {
                    let opening = if close == ")" { "(" } else { "[" };
                    let partner = open.pop().filter(|&partner| tokens[partner].text() == opening);
                    let partner =
                        partner.ok_or_else(|| outline.error(index, format!("`{close}` has no `{opening}`")))?;
                    outline.partners.swap(index, partner);
                }
                _ => {}
            }
        }
        match open.pop() {
            Some(index) => Err(outline.error(index, format!("this `{}` is never closed", outline.text(index)))),
            None => Ok(outline),
        }
    }

    /// Empty past the end.
    pub fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", Lexeme::text)
    }

    pub fn partner(&self, index: usize) -> usize {
        self.partners[index]
    }

    /// The tokens from `start` to the end of the enclosing group, an inner group standing as its closing bracket.
    pub fn level_from(&self, start: usize) -> impl Iterator<Item = usize> {
        let item = |index: usize| self.partners.get(index).copied().filter(|&last| last >= index);
        std::iter::successors(item(start), move |&previous| item(previous + 1))
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.text(index).starts_with(|first: char| first.is_alphanumeric() || matches!(first, '_' | '"' | '\''))
    }

    pub fn error(&self, index: usize, cause: impl Into<String>) -> Diagnostic {
        self.tokens.get(index).map_or(self.end, Lexeme::position).error(cause)
    }

    pub fn expected(&self, index: usize, what: &str) -> Diagnostic {
        match self.text(index) {
            "" => self.error(index, format!("expected {what}, but the formula ends here")),
            found => self.error(index, format!("expected {what}, found `{found}`")),
        }
    }

    pub fn too_deep(&self, index: usize) -> Diagnostic {
        self.error(index, format!("the formula is nested deeper than the limit of {MAX_NESTING}"))
    }
}
