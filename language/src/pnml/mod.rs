//! Place/transition nets in PNML, with Model Checking Contest formula files. What could change a net's behaviour
//! is either honoured or refused, never skipped.

mod atom;
mod contest;
mod count;
mod label;
mod lower;
mod net;
mod xml;

use statemill_model::{Demand, Property, Question, Specification};

pub(crate) use self::atom::unquoted;
use crate::program::Language;
use crate::{Diagnostic, Request, Source};

/// The most tokens that a place can hold, and the largest number in a net or a formula.
const MAX_COUNT: i64 = 1 << 60;

struct LoadedNet {
    source: Source,
    specification: Specification,
    property_file: Option<Source>,
    file_properties: usize,
}

pub(crate) fn load(request: &Request) -> Result<Box<dyn Language>, Diagnostic> {
    if !request.defines.is_empty() {
        return Err(Diagnostic::about("-D", "a net has no macros; leave this option out"));
    }
    let source = Source::open(&request.path)?;
    let document = xml::parse(&source)?;
    let net = net::Net::read(&document)?;
    let (model, vocabulary) = lower::lower(&net);

    let text = "no deadlock is reachable".into();
    let mut properties = vec![Property { name: "deadlock".into(), text, question: Question::Safety }];
    let property_file = request.property_file.as_deref().map(Source::open).transpose()?;
    if let Some(file) = &property_file {
        properties.extend(contest::read(file, &vocabulary)?);
    }
    let file_properties = properties.len() - 1;
    for (logic, name, text) in &request.formulas {
        let question = atom::question(*logic, text, &vocabulary)?;
        properties.push(Property { name: name.clone(), text: text.clone(), question });
    }
    Ok(Box::new(LoadedNet {
        source,
        specification: Specification { model, properties },
        property_file,
        file_properties,
    }))
}

impl Language for LoadedNet {
    fn sources(&self) -> &[Source] {
        std::slice::from_ref(&self.source)
    }

    fn lower(&self, _: &[Demand]) -> Result<Specification, Diagnostic> {
        Ok(self.specification.clone())
    }

    fn property_file(&self) -> Option<&Source> {
        self.property_file.as_ref()
    }

    fn file_properties(&self) -> usize {
        self.file_properties
    }
}
