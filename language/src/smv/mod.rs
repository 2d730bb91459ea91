//! SMV, as NuSMV reads it.
//!
//! ```text
//! text ─lexer, parser→ syntax ─meaning→ system of terms ─relation, solve→ plans ─nodes, lower→ model
//! ```

mod expressions;
mod initial;
mod lexer;
mod limits;
mod lower;
mod meaning;
mod nodes;
mod parser;
mod relation;
mod solve;
mod syntax;
mod system;
mod term;

use statemill_model::{Demand, Specification};

use crate::program::Language;
use crate::stack::on_large_stack;
use crate::{Diagnostic, Request, Source};

struct LoadedProgram {
    source: Source,
    request: Request,
    /// With no demands.
    specification: Specification,
    warnings: Vec<Diagnostic>,
}

pub(crate) fn load(request: &Request) -> Result<Box<dyn Language>, Diagnostic> {
    if !request.defines.is_empty() {
        return Err(Diagnostic::about("-D", "SMV has no macros; leave this option out"));
    }
    if request.property_file.is_some() {
        return Err(Diagnostic::about("--properties", "SMV has no property files; use --ctl, --ltl or --invariant"));
    }
    let source = Source::open(&request.path)?;
    let specification = read(&source, request, &[])?;
    let is_empty = specification.model.initial_states.is_empty();
    let warnings = is_empty.then(|| Diagnostic::about(source.name(), "there is no initial state, so everything holds"));
    Ok(Box::new(LoadedProgram { source, request: request.clone(), specification, warnings: Vec::from_iter(warnings) }))
}

fn read(source: &Source, request: &Request, demands: &[Demand]) -> Result<Specification, Diagnostic> {
    on_large_stack(|| {
        let program = parser::program(source)?;
        let texts = Vec::from_iter(request.formulas.iter().map(|(logic, _, text)| logic.source(text)));
        let formulas =
            request.formulas.iter().zip(&texts).map(|((logic, name, _), text)| parser::formula(text, *logic, name));
        let formulas = formulas.collect::<Result<Vec<_>, _>>()?;
        lower::lower(meaning::flatten(source, &program, &formulas)?, demands)
    })
}

impl Language for LoadedProgram {
    fn sources(&self) -> &[Source] {
        std::slice::from_ref(&self.source)
    }

    fn lower(&self, demands: &[Demand]) -> Result<Specification, Diagnostic> {
        if demands.is_empty() { Ok(self.specification.clone()) } else { read(&self.source, &self.request, demands) }
    }

    fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}
