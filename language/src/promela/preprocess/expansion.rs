//! Macro expansion. A macro is hidden for as long as its replacement is being read, and a name met while its macro
//! is hidden is marked, and never expanded later.

use std::sync::Arc;
use std::vec::IntoIter;

use rustc_hash::FxHashSet;

use super::definition::{Macro, PieceKind};
use super::{Budget, Macros};
use crate::Diagnostic;
use crate::limits::MAX_NESTING;
use crate::promela::lexer::first_token;
use crate::promela::token::{Token, TokenKind, spell};

/// Where tokens come from when no replacement is being read. Reading a file may define macros.
pub(super) trait Supply {
    fn next_token(&mut self, macros: &mut Macros, budget: &mut Budget) -> Result<Option<Token>, Diagnostic>;
    /// Whether `(` comes next, with no directive or end of file before it.
    fn at_parenthesis(&self) -> bool;
}

impl Supply for IntoIter<Token> {
    fn next_token(&mut self, _: &mut Macros, _: &mut Budget) -> Result<Option<Token>, Diagnostic> {
        Ok(self.next())
    }

    fn at_parenthesis(&self) -> bool {
        self.as_slice().first().is_some_and(|token| token.is("("))
    }
}

/// The replacements being read, innermost last, each with its macro's name.
type Replacements = Vec<(Arc<str>, IntoIter<Token>)>;

pub(super) struct Expander<'a> {
    macros: &'a mut Macros,
    budget: &'a mut Budget,
    hidden: FxHashSet<Arc<str>>,
    depth: usize,
    /// In `#if`, the operand of `defined` is not expanded.
    in_condition: bool,
}

impl<'a> Expander<'a> {
    pub fn new(macros: &'a mut Macros, budget: &'a mut Budget) -> Self {
        Self { macros, budget, hidden: FxHashSet::default(), depth: 0, in_condition: false }
    }

    pub fn expand_condition(mut self, tokens: Vec<Token>) -> Result<Vec<Token>, Diagnostic> {
        self.in_condition = true;
        self.expand_list(tokens)
    }

    pub fn expand_list(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>, Diagnostic> {
        self.expand(&mut tokens.into_iter())
    }

    pub fn expand(&mut self, supply: &mut impl Supply) -> Result<Vec<Token>, Diagnostic> {
        let mut output = Vec::new();
        let mut open = Replacements::new();
        // What stood before a macro's name stands before whatever comes out next.
        let (mut starts_line, mut spaced) = (false, false);
        while let Some(token) = self.next(&mut open, supply)? {
            (starts_line, spaced) = (starts_line || token.starts_line, spaced || token.spaced);
            let expands = token.kind == TokenKind::Name && !token.recursive && !self.follows_defined(&output);
            let definition = if expands { self.macros.0.get(&token.text).cloned() } else { None };
            match definition.filter(|found| found.parameters.is_none() || self.at_parenthesis(&mut open, supply)) {
                Some(definition) => {
                    let arguments = self.arguments(&token, &definition, &mut open, supply)?;
                    let replacement = self.substitute(&token, &definition, &arguments)?;
                    self.hidden.insert(token.text.clone());
                    open.push((token.text, replacement.into_iter()));
                }
                None => {
                    output.push(Token { starts_line, spaced, ..if expands { built_in(token) } else { token } });
                    (starts_line, spaced) = (false, false);
                }
            }
        }
        Ok(output)
    }

    fn follows_defined(&self, output: &[Token]) -> bool {
        let before_parenthesis = output.split_last().filter(|(last, _)| last.is("(")).map_or(output, |(_, rest)| rest);
        self.in_condition && before_parenthesis.last().is_some_and(|token| token.is("defined"))
    }

    fn close_finished(&mut self, open: &mut Replacements) {
        while let Some((name, _)) = open.pop_if(|(_, rest)| rest.len() == 0) {
            self.hidden.remove(&name);
        }
    }

    fn next(&mut self, open: &mut Replacements, supply: &mut impl Supply) -> Result<Option<Token>, Diagnostic> {
        self.close_finished(open);
        let token = match open.last_mut() {
            Some((_, rest)) => rest.next(),
            None => supply.next_token(self.macros, self.budget)?,
        };
        Ok(token.map(|token| Token { recursive: token.recursive || self.hidden.contains(&token.text), ..token }))
    }

    fn at_parenthesis(&mut self, open: &mut Replacements, supply: &impl Supply) -> bool {
        self.close_finished(open);
        open.last().map_or_else(|| supply.at_parenthesis(), |(_, rest)| rest.at_parenthesis())
    }

    fn arguments(
        &mut self,
        name: &Token,
        definition: &Macro,
        open: &mut Replacements,
        supply: &mut impl Supply,
    ) -> Result<Vec<Vec<Token>>, Diagnostic> {
        let Some(expected) = definition.parameters else { return Ok(Vec::new()) };
        let unclosed = || name.error(format!("the arguments of macro `{}` lack their `)`", name.text));
        self.next(open, supply)?;
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0_usize);
        loop {
            let token = self.next(open, supply)?.ok_or_else(unclosed)?;
            let takes_the_rest = definition.variadic && arguments.len() + 1 == expected;
            match &*token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !takes_the_rest => arguments.push(std::mem::take(&mut current)),
                text => {
                    depth = depth + usize::from(text == "(") - usize::from(text == ")");
                    current.push(Token { starts_line: false, ..token });
                }
            }
        }
        if expected > 0 || !arguments.is_empty() || !current.is_empty() {
            arguments.push(current);
        }
        let given = arguments.len();
        if given != expected && !(definition.variadic && given + 1 == expected) {
            return Err(name.error(format!("macro `{}` takes {expected} arguments, but is given {given}", name.text)));
        }
        arguments.iter().try_for_each(|argument| self.budget.spend(argument, &name.position))?;
        Ok(arguments)
    }

    /// The macro's body with the arguments put in. `arguments` lacks the variadic one if the call left that out.
    fn substitute(&mut self, name: &Token, called: &Macro, arguments: &[Vec<Token>]) -> Result<Vec<Token>, Diagnostic> {
        let argument = |index: usize| arguments.get(index).map_or(&[][..], Vec::as_slice);
        let mut expanded = vec![None; arguments.len() + 1];
        let mut output: Vec<Token> = Vec::new();
        // Where the current run of pieces joined by `##` begins in the output.
        let mut run_start = 0;
        for (place, piece) in called.body.iter().enumerate() {
            let beside_paste = piece.pasted || called.body.get(place + 1).is_some_and(|next| next.pasted);
            let mut tokens = match piece.kind {
                PieceKind::Literal => vec![piece.token.clone()],
                PieceKind::Quoted(index) => vec![stringified(argument(index), &piece.token)],
                PieceKind::Parameter(index) if beside_paste => argument(index).to_vec(),
                PieceKind::Parameter(index) => match &expanded[index] {
                    Some(tokens) => Vec::clone(tokens),
                    None => expanded[index].insert(self.expand_argument(name, argument(index))?).clone(),
                },
            };
            self.budget.spend(&tokens, &name.position)?;
            if let Some(first) = tokens.first_mut() {
                first.spaced = piece.token.spaced && place > 0;
            }
            let is_rest =
                called.variadic && called.parameters.is_some_and(|n| piece.kind == PieceKind::Parameter(n - 1));
            if !piece.pasted {
                run_start = output.len();
            } else if is_rest && output.last().is_some_and(|last| last.is(",")) {
                // GNU C: `, ## __VA_ARGS__` drops the comma when there are no such arguments.
                let left_out =
                    Some(arguments.len()) != called.parameters || matches!(arguments, [only] if only.is_empty());
                output.pop_if(|_| left_out);
            } else if !tokens.is_empty() && output.len() > run_start {
                let last = output.len() - 1;
                output[last] = pasted(&output[last], &tokens.remove(0), name)?;
                self.budget.spend(&output[last..], &name.position)?;
            }
            output.append(&mut tokens);
        }
        output.iter_mut().for_each(|token| token.position = name.position.clone());
        Ok(output)
    }

    fn expand_argument(&mut self, name: &Token, argument: &[Token]) -> Result<Vec<Token>, Diagnostic> {
        if self.depth == MAX_NESTING {
            return Err(name.error(format!("macro calls are nested deeper than the limit of {MAX_NESTING}")));
        }
        self.depth += 1;
        let expanded = self.expand_list(argument.to_vec());
        self.depth -= 1;
        expanded
    }
}

fn built_in(token: Token) -> Token {
    match &*token.text {
        "__LINE__" => Token { kind: TokenKind::Number, text: token.position.line().to_string().into(), ..token },
        "__FILE__" => {
            let text = format!("\"{}\"", escaped(token.position.source().name())).into();
            Token { kind: TokenKind::String, text, ..token }
        }
        _ => token,
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

fn stringified(argument: &[Token], hash: &Token) -> Token {
    let escape = |token: &Token| match token.kind {
        TokenKind::String | TokenKind::Character => Token { text: escaped(&token.text).into(), ..token.clone() },
        _ => token.clone(),
    };
    let text = format!("\"{}\"", spell(&argument.iter().map(escape).collect::<Vec<_>>())).into();
    Token { kind: TokenKind::String, text, ..hash.clone() }
}

fn pasted(left: &Token, right: &Token, name: &Token) -> Result<Token, Diagnostic> {
    let text = format!("{}{}", left.text, right.text);
    match first_token(&text) {
        (kind, length) if length == text.len() => {
            Ok(Token { kind, text: text.into(), recursive: false, ..left.clone() })
        }
        _ => Err(name.error(format!("`##` in macro `{}` makes `{text}`, which is not one token", name.text))),
    }
}
