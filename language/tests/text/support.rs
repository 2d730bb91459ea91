//! Writing nets, loading them from scratch files, and looking at errors.

use statemill_language::{Diagnostic, Logic, Program, Request};
use statemill_model::Specification;

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, Diagnostic>, place: &str, cause: &str) {
    let Err(error) = outcome else { panic!("accepted, but expected: {place} {cause}") };
    assert!(
        error.to_string().contains(place) && error.cause().contains(cause),
        "expected {place} {cause}, got {error}"
    );
}

/// The content starts on line 2.
pub fn net(content: &str) -> String {
    format!("<pnml><net id='n'><page id='top'>\n{content}\n</page></net></pnml>")
}

pub fn place(id: &str, marking: i64) -> String {
    format!("<place id='{id}'><initialMarking><text>{marking}</text></initialMarking></place>")
}

pub fn load(net: impl AsRef<[u8]>, file: Option<&str>, formulas: &[(Logic, &str)]) -> Result<Program, Diagnostic> {
    let folder = tempfile::tempdir().unwrap();
    let mut request = Request::new(folder.path().join("net.pnml"))?;
    std::fs::write(&request.path, net).unwrap();
    if let Some(text) = file {
        std::fs::write(request.property_file.insert(folder.path().join("formulas.xml")), text).unwrap();
    }
    request.formulas = formulas.iter().map(|&(logic, text)| (logic, "formula".into(), text.into())).collect();
    Program::load(&request)
}

pub fn lower(net: impl AsRef<[u8]>) -> Result<Specification, Diagnostic> {
    load(net, None, &[])?.lower(&[])
}
