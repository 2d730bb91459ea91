//! Place/transition nets in PNML.

use crate::program::Language;
use crate::{Diagnostic, Request};

pub(crate) fn load(request: &Request) -> Result<Box<dyn Language>, Diagnostic> {
    Err(Diagnostic::about(request.path.display(), "nets cannot be lowered yet"))
}
