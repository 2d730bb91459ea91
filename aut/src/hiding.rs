//! Which actions are made internal.

use std::str::FromStr;

use regex::Regex;

/// A regular expression that must match a whole label.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(pattern: &str) -> Result<Self, regex::Error> {
        // On its own first: the brackets around it would balance `a)|(b`.
        Regex::new(pattern)?;
        Regex::new(&format!(r"\A(?s:{pattern})\z")).map(Self)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Hiding {
    pub hide: Vec<Pattern>,
    /// If there are any, a label that matches none of them is hidden too.
    pub keep: Vec<Pattern>,
}

impl Hiding {
    pub fn hides(&self, label: &[u8]) -> bool {
        let matches = |patterns: &[Pattern]| patterns.iter().any(|it| it.0.is_match(&String::from_utf8_lossy(label)));
        matches(&self.hide) || !self.keep.is_empty() && !matches(&self.keep)
    }
}
