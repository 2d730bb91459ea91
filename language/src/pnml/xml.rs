//! An XML document as a tree with positions. The tree is no deeper than the nesting limit, and no entity is defined.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::limits::MAX_NESTING;
use crate::{Diagnostic, Position, Source};

const MAX_ATTRIBUTES: usize = 200;

pub(super) struct Element {
    /// Without its namespace prefix.
    pub name: String,
    /// Those that have no namespace prefix and declare no namespace.
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    pub position: Position,
    text: String,
}

impl Element {
    /// The text that stands directly in it, trimmed.
    pub fn text(&self) -> &str {
        self.text.trim()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    pub fn required(&self, name: &str) -> Result<&str, Diagnostic> {
        let value = self.attribute(name).filter(|value| !value.is_empty());
        value.ok_or_else(|| self.error(format!("<{}> lacks the attribute `{name}`", self.name)))
    }

    /// The one child with any of these names.
    pub fn child(&self, names: &[&str]) -> Result<Option<&Self>, Diagnostic> {
        let mut found = self.children.iter().filter(|child| names.contains(&child.name.as_str()));
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(second.error(format!("<{}> can have only one <{}>", self.name, second.name))),
            (first, None) => Ok(first),
        }
    }

    /// The first of it and its descendants that passes a test.
    pub fn find(&self, test: &impl Fn(&Self) -> bool) -> Option<&Self> {
        if test(self) { Some(self) } else { self.children.iter().find_map(|child| child.find(test)) }
    }

    pub fn error(&self, cause: impl Into<String>) -> Diagnostic {
        self.position.error(cause)
    }

    fn new(name: String, position: Position) -> Self {
        Self { name, attributes: Vec::new(), children: Vec::new(), position, text: String::new() }
    }

    fn open(tag: &BytesStart, position: Position) -> Result<Self, Diagnostic> {
        let mut element = Self::new(tag.local_name().as_ref().into(), position);
        for (index, attribute) in tag.attributes().enumerate() {
            if index == MAX_ATTRIBUTES {
                return Err(
                    element.error(format!("the element has more than the limit of {MAX_ATTRIBUTES} attributes"))
                );
            }
            let attribute = attribute.map_err(|error| malformed(&element.position, error))?;
            let key: &str = attribute.key.as_ref();
            if key != "xmlns" && !key.contains(':') {
                element.attributes.push((key.into(), unescaped(&attribute.value, &element.position)?));
            }
        }
        Ok(element)
    }
}

/// The root element.
pub(super) fn parse(source: &Source) -> Result<Element, Diagnostic> {
    let mut reader = quick_xml::Reader::from_str(source.text());
    reader.config_mut().expand_empty_elements = true;
    let position = |offset: u64| source.position(source.text().floor_char_boundary(offset as usize));
    let mut current = Element::new(String::new(), position(0));
    let mut ancestors = Vec::new();
    loop {
        let here = position(reader.buffer_position());
        match reader.read_event().map_err(|error| malformed(&here, error))? {
            Event::Start(_) if ancestors.len() == MAX_NESTING => {
                return Err(here.error(format!("elements are nested deeper than the limit of {MAX_NESTING}")));
            }
            Event::Start(tag) => ancestors.push(std::mem::replace(&mut current, Element::open(&tag, here)?)),
            Event::End(_) => {
                let parent = ancestors.pop().ok_or_else(|| malformed(&here, "this tag closes nothing"))?;
                let mut closed = std::mem::replace(&mut current, parent);
                closed.children.shrink_to_fit();
                current.children.push(closed);
            }
            Event::Text(text) if current.text.is_empty() => current.text.push_str(text.trim_start()),
            Event::Text(text) => current.text.push_str(&text),
            Event::CData(text) => current.text.push_str(&text),
            Event::GeneralRef(name) => current.text.push_str(&unescaped(&format!("&{};", &*name), &here)?),
            Event::DocType(declaration) if declaration.contains('[') => {
                return Err(here.error("a DOCTYPE that declares entities or defaults is not supported; write them out"));
            }
            Event::Eof if ancestors.is_empty() => return only_root(current),
            Event::Eof => {
                let (name, line) = (&current.name, current.position.line());
                return Err(source
                    .end()
                    .error(format!("the file ends inside the <{name}> of line {line}; is it cut off?")));
            }
            _ => {}
        }
    }
}

fn only_root(document: Element) -> Result<Element, Diagnostic> {
    let mut roots = document.children.into_iter();
    match (roots.next(), roots.next()) {
        (Some(root), None) => Ok(root),
        (None, _) => Err(malformed(&document.position, "the file has no element")),
        (_, Some(second)) => Err(malformed(&second.position, "this is a second root element")),
    }
}

fn unescaped(text: &str, position: &Position) -> Result<String, Diagnostic> {
    Ok(unescape(text).map_err(|error| malformed(position, error))?.into_owned())
}

fn malformed(position: &Position, cause: impl std::fmt::Display) -> Diagnostic {
    position.error(format!("malformed XML: {cause}"))
}
