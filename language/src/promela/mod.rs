//! Promela, the language of SPIN.

pub mod lexer;
pub mod preprocess;
pub mod token;

use crate::program::Language;
use crate::{Diagnostic, Request};

pub(crate) fn load(request: &Request) -> Result<Box<dyn Language>, Diagnostic> {
    preprocess::preprocess(&request.path, &request.defines)?;
    Err(Diagnostic::about(request.path.display(), "Promela cannot be lowered yet"))
}
