//! The C preprocessor, as SPIN gets it from `gcc -std=gnu99 -E -x c`: the same tokens, and the same line breaks
//! between them. No system macro is predefined, and there are no system folders to include from.

mod condition;
mod definition;
mod expansion;
mod reader;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::definition::Macro;
use self::expansion::Expander;
use self::reader::Reader;
use super::lexer::tokenize;
use super::token::Token;
use crate::limits::MAX_TOKENS;
use crate::{Diagnostic, Position, Source};

pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// As they stand at the end of the text.
    pub macros: Macros,
    /// The main file, then each included one.
    pub sources: Vec<Source>,
    /// From `#warning`.
    pub warnings: Vec<Diagnostic>,
}

/// Each of `defines` is `NAME`, `NAME=VALUE` or `NAME(PARAMETERS)=VALUE`.
pub fn preprocess(path: &Path, defines: &[String]) -> Result<Preprocessed, Diagnostic> {
    preprocess_source(Source::open(path)?, path, defines)
}

/// Includes are looked for beside `path`.
pub fn preprocess_source(source: Source, path: &Path, defines: &[String]) -> Result<Preprocessed, Diagnostic> {
    let mut macros = Macros::default();
    for define in defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let source = Source::new("-D", &format!("{name} {value}"));
        macros.define(&tokenize(&source)?, &source.end())?;
    }
    let mut reader = Reader::new(source, path)?;
    let mut tokens = Expander::new(&mut macros, &mut Budget::default()).expand(&mut reader)?;
    mark_line_starts(&mut tokens);
    Ok(Preprocessed { tokens, macros, sources: reader.sources, warnings: reader.warnings })
}

/// gcc also breaks its output where a comment, a continuation or a macro's arguments ran over the end of a line.
fn mark_line_starts(tokens: &mut [Token]) {
    let mut current_line = 0;
    for token in tokens {
        let line = token.position.line();
        token.starts_line |= token.spaced && line != current_line;
        if token.starts_line {
            current_line = line;
        }
    }
}

#[derive(Clone, Default)]
pub struct Macros(FxHashMap<Arc<str>, Arc<Macro>>);

impl Macros {
    /// The tokens of a text without directives, such as a formula from the command line. None starts a line.
    pub fn expand(&self, source: &Source) -> Result<Vec<Token>, Diagnostic> {
        let tokens = tokenize(source)?.into_iter().map(|token| Token { starts_line: false, ..token });
        Expander::new(&mut self.clone(), &mut Budget::default()).expand_list(tokens.collect())
    }

    /// `line` is what follows `#define`.
    fn define(&mut self, line: &[Token], directive: &Position) -> Result<(), Diagnostic> {
        let name = definition::macro_name(line, directive)?;
        self.0.insert(name.text.clone(), Arc::new(Macro::parse(name, &line[1..])?));
        Ok(())
    }

    fn is_defined(&self, name: &str) -> bool {
        self.0.contains_key(name) || matches!(name, "__LINE__" | "__FILE__")
    }
}

/// The work done so far, in tokens, which stops macros and includes that multiply.
#[derive(Default)]
struct Budget(usize);

impl Budget {
    /// Finding a file takes about as long as this many tokens do.
    const INCLUDE: usize = 100;

    fn spend_on_include(&mut self, tokens: &[Token], place: &Position) -> Result<(), Diagnostic> {
        self.0 += Self::INCLUDE;
        self.spend(tokens, place)
    }

    /// A long token costs as several, since `#` and `##` can double a length.
    fn spend(&mut self, tokens: &[Token], place: &Position) -> Result<(), Diagnostic> {
        self.0 += tokens.iter().map(|token| 1 + token.text.len() / 32).sum::<usize>().max(1);
        if self.0 > MAX_TOKENS {
            return Err(
                place.error(format!("macros and includes expand to more than the limit of {MAX_TOKENS} tokens"))
            );
        }
        Ok(())
    }
}
