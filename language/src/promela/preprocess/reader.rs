//! Reading files and obeying their directives. It hands on only tokens of regions that are not skipped, and each
//! file closes the conditionals that it opens.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::macro_name;
use super::expansion::{Expander, Supply};
use super::{Budget, Macros, condition};
use crate::limits::MAX_NESTING;
use crate::promela::lexer::tokenize;
use crate::promela::token::{Token, TokenKind, spell};
use crate::{Diagnostic, Source};

const MAX_WARNINGS: usize = 20;

pub(super) struct Reader {
    file: OpenFile,
    includers: Vec<OpenFile>,
    /// By canonical path.
    known: FxHashMap<PathBuf, Rc<[Token]>>,
    /// The files that said `#pragma once`.
    included_once: FxHashSet<PathBuf>,
    pub sources: Vec<Source>,
    pub warnings: Vec<Diagnostic>,
}

struct OpenFile {
    path: PathBuf,
    tokens: Rc<[Token]>,
    next: usize,
    conditionals: Vec<Conditional>,
    /// The file as the last `#line` named and numbered it.
    renumbered: Option<Source>,
}

struct Conditional {
    directive: Token,
    branch: Branch,
    has_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    /// No condition has held yet.
    Sought,
    Taken,
    /// An earlier branch was taken, or the whole conditional is skipped.
    Past,
}

impl OpenFile {
    fn new(path: &Path, tokens: Rc<[Token]>) -> Self {
        Self { path: path.into(), tokens, next: 0, conditionals: Vec::new(), renumbered: None }
    }

    fn take(&mut self) -> Option<Token> {
        let mut token = self.tokens.get(self.next)?.clone();
        self.next += 1;
        if let Some(source) = &self.renumbered {
            token.position = source.position(token.position.offset());
        }
        Some(token)
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::from_fn(|| if self.tokens.get(self.next)?.starts_line { None } else { self.take() }).collect()
    }

    fn is_skipping(&self) -> bool {
        self.conditionals.last().is_some_and(|conditional| conditional.branch != Branch::Taken)
    }
}

impl Supply for Reader {
    fn next_token(&mut self, macros: &mut Macros, budget: &mut Budget) -> Result<Option<Token>, Diagnostic> {
        loop {
            match self.file.take() {
                Some(token) if token.starts_line && token.is("#") => {
                    if let Some((name, operands)) = self.file.rest_of_line().split_first() {
                        self.directive(name, operands, macros, budget)?;
                    }
                }
                Some(_) if self.file.is_skipping() => {}
                Some(token) => return Ok(Some(token)),
                None => {
                    if let Some(Conditional { directive, .. }) = self.file.conditionals.last() {
                        return Err(directive.error(format!("this `#{}` has no `#endif`", directive.text)));
                    }
                    let Some(includer) = self.includers.pop() else { return Ok(None) };
                    self.file = includer;
                }
            }
        }
    }

    fn at_parenthesis(&self) -> bool {
        self.file.tokens.get(self.file.next).is_some_and(|token| token.is("("))
    }
}

impl Reader {
    pub fn new(source: Source, path: &Path) -> Result<Self, Diagnostic> {
        Ok(Self {
            file: OpenFile::new(path, tokenize(&source)?.into()),
            includers: Vec::new(),
            known: FxHashMap::default(),
            included_once: FxHashSet::default(),
            sources: vec![source],
            warnings: Vec::new(),
        })
    }

    fn directive(
        &mut self,
        name: &Token,
        operands: &[Token],
        macros: &mut Macros,
        budget: &mut Budget,
    ) -> Result<(), Diagnostic> {
        let mut expand = |tokens: &[Token]| Expander::new(macros, budget).expand_list(tokens.to_vec());
        match &*name.text {
            "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                self.conditional(name, || holds(name, operands, macros, budget))?;
            }
            _ if self.file.is_skipping() => {}
            "define" => macros.define(operands, &name.position)?,
            "undef" => drop(macros.0.remove(&macro_name(operands, &name.position)?.text)),
            "include" if operands.first().is_some_and(|open| open.is("<")) => self.include(name, operands, budget)?,
            "include" => self.include(name, &expand(operands)?, budget)?,
            "line" => self.renumber(name, &expand(operands)?)?,
            _ if name.kind == TokenKind::Number => {
                self.renumber(name, &[std::slice::from_ref(name), operands].concat())?
            }
            "error" => return Err(name.error(format!("#error {}", spell(operands)))),
            "warning" if self.warnings.len() < MAX_WARNINGS => {
                self.warnings.push(name.error(format!("#warning {}", spell(operands))));
            }
            "pragma" if operands.first().is_some_and(|word| word.is("once")) => {
                self.included_once.extend(self.file.path.canonicalize());
            }
            "warning" | "pragma" | "ident" => {}
            unknown => return Err(name.error(format!("`#{unknown}` is not a preprocessor directive"))),
        }
        Ok(())
    }

    fn conditional(
        &mut self,
        name: &Token,
        holds: impl FnOnce() -> Result<bool, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        if name.text.starts_with("if") {
            let branch = if self.file.is_skipping() { Branch::Past } else { Branch::Sought };
            self.file.conditionals.push(Conditional { directive: name.clone(), branch, has_else: false });
        }
        let Some(mut current) = self.file.conditionals.pop() else {
            return Err(name.error(format!("this `#{}` has no `#if`", name.text)));
        };
        if name.is("endif") {
            return Ok(());
        }
        if current.has_else {
            return Err(name.error(format!("`#{}` cannot follow `#else`", name.text)));
        }
        current.has_else = name.is("else");
        current.branch = match current.branch {
            Branch::Sought if current.has_else || holds()? => Branch::Taken,
            Branch::Sought => Branch::Sought,
            Branch::Taken | Branch::Past => Branch::Past,
        };
        self.file.conditionals.push(current);
        Ok(())
    }

    fn include(&mut self, directive: &Token, operands: &[Token], budget: &mut Budget) -> Result<(), Diagnostic> {
        let name = match operands {
            [quoted, ..] if quoted.kind == TokenKind::String => unquoted(quoted).to_owned(),
            [open, name @ .., close] if open.is("<") && close.is(">") => spell(name),
            _ => return Err(directive.error("`#include` needs a file name in quotes")),
        };
        let place = &operands[0].position;
        let path = self.file.path.parent().unwrap_or(Path::new("")).join(&name);
        let unreadable = |error| place.error(format!("cannot include `{}`: {error}", path.display()));
        let canonical = path.canonicalize().map_err(unreadable)?;
        if self.included_once.contains(&canonical) {
            return Ok(());
        }
        if !self.known.contains_key(&canonical) {
            let source = Source::read(&path).map_err(unreadable)?;
            self.known.insert(canonical.clone(), tokenize(&source)?.into());
            self.sources.push(source);
        }
        let tokens = self.known[&canonical].clone();
        // A file may include itself once or twice, under a guard; only running into a limit shows an endless cycle.
        let is_open = self.includers.iter().any(|includer| Rc::ptr_eq(&includer.tokens, &tokens));
        let cycle = || place.error(format!("`{name}` includes itself without end; guard it with `#ifndef`"));
        budget.spend_on_include(&tokens, place).map_err(|error| if is_open { cycle() } else { error })?;
        if self.includers.len() == MAX_NESTING {
            let too_deep = || place.error(format!("includes are nested deeper than the limit of {MAX_NESTING}"));
            return Err(if is_open { cycle() } else { too_deep() });
        }
        self.includers.push(std::mem::replace(&mut self.file, OpenFile::new(&path, tokens)));
        Ok(())
    }

    fn renumber(&mut self, directive: &Token, operands: &[Token]) -> Result<(), Diagnostic> {
        let number = operands.first().and_then(|number| number.text.parse::<i32>().ok());
        let number = number.ok_or_else(|| directive.error("`#line` needs a line number"))?;
        let source = directive.position.source();
        let name = operands.get(1).filter(|name| name.kind == TokenKind::String).map_or(source.name(), unquoted);
        self.file.renumbered = Some(source.renumbered(name, directive.position.offset(), i64::from(number) - 1));
        Ok(())
    }
}

fn unquoted(string: &Token) -> &str {
    &string.text[1..string.text.len() - 1]
}

fn holds(directive: &Token, operands: &[Token], macros: &mut Macros, budget: &mut Budget) -> Result<bool, Diagnostic> {
    if directive.text.ends_with("def") {
        let is_defined = macros.is_defined(&macro_name(operands, &directive.position)?.text);
        return Ok(is_defined != directive.text.ends_with("ndef"));
    }
    let tokens = Expander::new(macros, budget).expand_condition(operands.to_vec())?;
    condition::holds(directive, &tokens, macros)
}
