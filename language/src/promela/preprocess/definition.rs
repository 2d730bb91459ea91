//! A macro's definition. Every `#` in it has its parameter, and every `##` its two sides.

use rustc_hash::FxHashMap;

use crate::promela::token::{Token, TokenKind};
use crate::{Diagnostic, Position};

pub(super) struct Macro {
    /// How many parameters it has, if it is used like a function.
    pub parameters: Option<usize>,
    /// The last parameter takes all remaining arguments.
    pub variadic: bool,
    pub body: Vec<Piece>,
}

pub(super) struct Piece {
    pub token: Token,
    pub kind: PieceKind,
    /// `##` joins it to the piece before.
    pub pasted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PieceKind {
    Literal,
    Parameter(usize),
    /// `#parameter`
    Quoted(usize),
}

pub(super) fn macro_name<'a>(line: &'a [Token], directive: &Position) -> Result<&'a Token, Diagnostic> {
    match line.first() {
        Some(name) if name.kind == TokenKind::Name && !name.is("defined") => Ok(name),
        Some(other) => Err(other.error(format!("`{}` cannot be the name of a macro", other.text))),
        None => Err(directive.error("the name of a macro is missing")),
    }
}

#[derive(Default)]
struct Parameters<'a> {
    indices: FxHashMap<&'a str, usize>,
    variadic: bool,
}

impl Macro {
    pub fn parse(name: &Token, rest: &[Token]) -> Result<Self, Diagnostic> {
        if !rest.first().is_some_and(|open| open.is("(") && !open.spaced) {
            return Ok(Self { parameters: None, variadic: false, body: pieces(rest, None)? });
        }
        let unclosed = || name.error(format!("the parameters of macro `{}` lack their `)`", name.text));
        let close = rest.iter().position(|token| token.is(")")).ok_or_else(unclosed)?;
        let parameters = parameters(name, &rest[1..close])?;
        let body = pieces(&rest[close + 1..], Some(&parameters))?;
        Ok(Self { parameters: Some(parameters.indices.len()), variadic: parameters.variadic, body })
    }
}

fn parameters<'a>(name: &Token, list: &'a [Token]) -> Result<Parameters<'a>, Diagnostic> {
    let mut found = Parameters::default();
    let malformed = || name.error(format!("the parameters of macro `{}` must be names between commas", name.text));
    for item in list.split(|token| token.is(",")).filter(|_| !list.is_empty()) {
        let parameter = match item {
            _ if found.variadic => return Err(malformed()),
            [dots] if dots.is("...") => "__VA_ARGS__",
            [only] if only.kind == TokenKind::Name => &only.text,
            [first, dots] if first.kind == TokenKind::Name && dots.is("...") => &first.text,
            _ => return Err(malformed()),
        };
        found.variadic = item[item.len() - 1].is("...");
        if found.indices.insert(parameter, found.indices.len()).is_some() {
            return Err(item[0].error(format!("macro `{}` has two parameters named `{parameter}`", name.text)));
        }
    }
    Ok(found)
}

fn pieces(body: &[Token], parameters: Option<&Parameters>) -> Result<Vec<Piece>, Diagnostic> {
    if let Some(paste) = [body.first(), body.last()].into_iter().flatten().find(|token| token.is("##")) {
        return Err(paste.error("`##` needs a token on each side"));
    }
    let index = |token: &Token| parameters?.indices.get(&*token.text).copied();
    let mut pieces = Vec::new();
    let mut pasted = false;
    let mut tokens = body.iter();
    while let Some(token) = tokens.next() {
        if token.is("##") {
            pasted = true;
            continue;
        }
        let kind = if token.is("#") && parameters.is_some() {
            let parameter = tokens.next().and_then(index);
            PieceKind::Quoted(parameter.ok_or_else(|| token.error("`#` must be followed by a parameter of the macro"))?)
        } else {
            index(token).map_or(PieceKind::Literal, PieceKind::Parameter)
        };
        pieces.push(Piece { token: token.clone(), kind, pasted: std::mem::take(&mut pasted) });
    }
    Ok(pieces)
}
