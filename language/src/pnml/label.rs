//! The labels of nets, nodes and arcs, as the standard and the common editors write them. A label that is not known
//! to be harmless is refused, since it could change what the net does.

use super::MAX_COUNT;
use super::xml::Element;
use crate::Diagnostic;

/// Elements that say how a thing looks or is documented, or how fast a transition fires.
const HARMLESS_ELEMENTS: [&str; 13] = [
    "name",
    "graphics",
    "toolspecific",
    "label",
    "labels",
    "description",
    "comment",
    "annotation",
    "arcpath",
    "orientation",
    "tagged",
    "rate",
    "infiniteServer",
];
const HARMLESS_ATTRIBUTES: [&str; 4] = ["id", "name", "x", "y"];
const COLOURED_ELEMENTS: [&str; 5] = ["declaration", "hlinitialMarking", "hlinscription", "condition", "structure"];
const COLOURED_TYPES: [&str; 5] = ["symmetricnet", "highlevelnet", "hlpng", "colo", "snnet"];

pub(super) fn coloured(element: &Element) -> Diagnostic {
    element.error("this is a coloured net, and only place/transition nets are supported; unfold it first")
}

pub(super) fn check_net_type(net: &Element) -> Result<(), Diagnostic> {
    let kind = net.attribute("type").unwrap_or_default().to_ascii_lowercase();
    let last_part = kind.rsplit('/').next().unwrap_or_default();
    if COLOURED_TYPES.iter().any(|name| last_part.contains(name)) { Err(coloured(net)) } else { Ok(()) }
}

/// Refuses every child that is neither harmless nor `understood`.
pub(super) fn check_children(element: &Element, understood: &[&str]) -> Result<(), Diagnostic> {
    let is_known = |name: &str| understood.contains(&name) || HARMLESS_ELEMENTS.contains(&name);
    let Some(child) = element.children.iter().find(|child| !is_known(&child.name)) else { return Ok(()) };
    if COLOURED_ELEMENTS.contains(&child.name.as_str()) || (element.name == "place" && child.name == "type") {
        return Err(coloured(child));
    }
    Err(unsupported(child, &format!("<{}>", child.name), element))
}

/// The same for children and attributes.
pub(super) fn check_labels(element: &Element, understood: &[&str]) -> Result<(), Diagnostic> {
    check_children(element, understood)?;
    let is_known = |name: &str| understood.contains(&name) || HARMLESS_ATTRIBUTES.contains(&name);
    match element.attributes.iter().find(|(name, _)| !is_known(name)) {
        Some((name, _)) => Err(unsupported(element, &format!("the attribute `{name}`"), element)),
        None => Ok(()),
    }
}

fn unsupported(place: &Element, what: &str, owner: &Element) -> Diagnostic {
    let advice = "remove it if it has no effect on which transitions can fire";
    place.error(format!("{what} in <{}> is not part of a place/transition net; {advice}", owner.name))
}

/// Refuses an element whose `<toolspecific>` data has one of these words as a name or a value.
pub(super) fn check_tool_data(element: &Element, words: &[&str]) -> Result<(), Diagnostic> {
    for word in words {
        let is_word = |text: &str| text.eq_ignore_ascii_case(word);
        let mentions = |inner: &Element| {
            let mut attributes = inner.attributes.iter();
            is_word(&inner.name)
                || is_word(inner.text())
                || attributes.any(|(key, value)| is_word(key) || is_word(value))
        };
        let mut data = element.children.iter().filter(|child| child.name == "toolspecific");
        if let Some(found) = data.find_map(|data| data.find(&mentions)) {
            return Err(unsupported(found, &format!("the tool-specific `{word}`"), element));
        }
    }
    Ok(())
}

pub(super) struct Label<'a> {
    pub text: &'a str,
    pub element: &'a Element,
}

/// The label with one of these names, as a child or an attribute. An empty one counts as missing.
pub(super) fn label<'a>(owner: &'a Element, names: &[&str]) -> Result<Option<Label<'a>>, Diagnostic> {
    let mut found: Vec<_> = names.iter().filter_map(|name| Some((owner.attribute(name)?, owner))).collect();
    if let Some(child) = owner.child(names)? {
        check_labels(child, &["text", "value"])?;
        let inner = child.child(&["text", "value"])?;
        inner.map_or(Ok(()), |inner| check_labels(inner, &[]))?;
        found.push((child.text(), child));
        found.extend(["text", "value"].into_iter().filter_map(|name| Some((child.attribute(name)?, child))));
        found.extend(inner.map(|inner| (inner.text(), inner)));
    }
    found.retain(|(text, _)| !text.is_empty());
    found.dedup_by_key(|(text, _)| *text);
    match found[..] {
        [] => Ok(None),
        [(text, element)] => Ok(Some(Label { text, element })),
        [(first, _), (second, element), ..] => {
            Err(element.error(format!("the {} is given both as `{first}` and as `{second}`", names[0])))
        }
    }
}

/// A number of tokens, which PIPE writes as `Default,3`.
pub(super) fn count(owner: &Element, names: &[&str], least: i64) -> Result<Option<i64>, Diagnostic> {
    let Some(Label { text, element }) = label(owner, names)? else { return Ok(None) };
    let digits = text.strip_prefix("Default,").unwrap_or(text).trim();
    if digits.contains(',') && digits.contains(char::is_alphabetic) {
        return Err(coloured(element));
    }
    let number = digits.parse().ok().filter(|number| (least..=MAX_COUNT).contains(number));
    let cause = || format!("the {} must be a whole number from {least} to 2^60, not `{text}`", names[0]);
    number.map(Some).ok_or_else(|| element.error(cause()))
}
