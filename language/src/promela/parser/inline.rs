//! Inlines. A call is replaced by the tokens of the body, with each parameter replaced by the tokens of its argument.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::names::Meaning;
use super::{Parsed, Parser};
use crate::promela::syntax::{Place, Sequence};
use crate::promela::token::Token;

pub struct Inline {
    /// The position of each parameter.
    parameters: FxHashMap<Arc<str>, usize>,
    /// With its braces.
    body: Vec<Token>,
}

/// Splits at the commas that are outside brackets.
fn split_arguments(tokens: &[Token]) -> Vec<&[Token]> {
    let mut depth = 0;
    let is_separator = |token: &Token| {
        depth += i64::from(token.is("(") || token.is("[")) - i64::from(token.is(")") || token.is("]"));
        depth == 0 && token.is(",")
    };
    if tokens.is_empty() { Vec::new() } else { tokens.split(is_separator).collect() }
}

impl Parser {
    pub(super) fn inline_definition(&mut self) -> Parsed<()> {
        let name = self.name("the name of the inline")?;
        let mut parameters = FxHashMap::default();
        self.cursor.expect("(")?;
        while !self.cursor.accept(")") {
            if !parameters.is_empty() {
                self.cursor.expect(",")?;
            }
            let parameter = self.name("the name of a parameter, without a type")?;
            if parameters.insert(parameter.text.clone(), parameters.len()).is_some() {
                return Err(parameter.error(format!("the parameter `{}` is already declared", parameter.text)));
            }
        }
        let body = self.cursor.group(["{", "}"])?;
        self.inlines.push(Arc::new(Inline { parameters, body }));
        self.define(&name, Meaning::Inline(self.inlines.len() - 1))
    }

    pub(super) fn inline_call(&mut self, result: Option<Place>) -> Parsed<Sequence> {
        let Some(Meaning::Inline(index)) = self.meaning_of_next() else {
            return Err(self.cursor.expected("an inline"));
        };
        let (name, inline) = (self.name("an inline")?, self.inlines[index].clone());
        if self.expansions.iter().any(|&(open, _)| open == index) {
            return Err(name.error(format!("the inline `{}` calls itself; use a loop or a proctype", name.text)));
        }
        let group = self.cursor.group(["(", ")"])?;
        let arguments = split_arguments(&group[1..group.len() - 1]);
        let (given, wanted) =
            (arguments.iter().filter(|argument| !argument.is_empty()).count(), inline.parameters.len());
        if given != wanted || arguments.len() != wanted {
            return Err(name.error(format!("`{}` takes {wanted} arguments, but {given} are given", name.text)));
        }
        let mut tokens = Vec::new();
        for token in &inline.body {
            let Some(&position) = inline.parameters.get(&token.text) else {
                tokens.push(token.clone());
                continue;
            };
            self.cursor.spend(arguments[position].len() - 1)?;
            tokens.extend(arguments[position].iter().enumerate().map(|(index, piece)| Token {
                position: token.position.clone(),
                starts_line: index == 0 && token.starts_line,
                spaced: if index == 0 { token.spaced } else { piece.spaced },
                ..piece.clone()
            }));
        }
        self.cursor.insert(tokens)?;
        self.expansions.push((index, result));
        let body = self.braces()?;
        self.expansions.pop();
        Ok(body)
    }
}
