//! What names mean. Braces open a scope, for variables and for labels, so each expansion of an inline has its own.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Parsed, Parser};
use crate::Diagnostic;
use crate::promela::syntax::{Expression, JumpId, LabelId, Place, Scalar, SlotId, Writers};
use crate::promela::token::{Token, TokenKind};

#[rustfmt::skip]
const KEYWORDS: [&str; 67] = [
    "D_proctype", "_", "_last", "_nr_pr", "_pid", "_priority", "active", "assert", "atomic", "bit", "bool", "break",
    "byte", "c_code", "c_decl", "c_expr", "c_state", "c_track", "chan", "d_step", "do", "else", "empty", "enabled",
    "eval", "false", "fi", "for", "full", "get_priority", "goto", "hidden", "if", "init", "inline", "int", "len",
    "local", "ltl", "mtype", "nempty", "never", "nfull", "notrace", "np_", "od", "of", "pc_value", "pid", "printf",
    "printm", "priority", "proctype", "provided", "return", "run", "select", "set_priority", "short", "show", "skip",
    "timeout", "trace", "true", "typedef", "unless", "unsigned",
];

pub fn is_keyword(text: &str) -> bool {
    KEYWORDS.contains(&text) || matches!(text, "xr" | "xs")
}

/// What every process has beside its variables, as in `P:_pid`.
pub fn is_process_field(text: &str) -> bool {
    matches!(text, "_pid" | "_priority" | "_p")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Scalar),
    Record(usize),
}

/// A variable, or a field of a structure.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Its first slot; for a field, counted from the structure's first.
    pub offset: usize,
    pub kind: Type,
    pub length: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Variable(Member),
    Constant(i64),
    Record(usize),
    Inline(usize),
}

#[derive(Default)]
pub struct Scope {
    pub names: FxHashMap<Arc<str>, Meaning>,
    /// Its number among the blocks of the body.
    block: usize,
}

/// The labels and jumps of a body.
#[derive(Default)]
pub struct Labels {
    /// The block around each block but the first.
    parents: Vec<usize>,
    by_block: FxHashMap<(usize, Arc<str>), LabelId>,
    first_of_name: FxHashMap<Arc<str>, LabelId>,
    jumps: Vec<(usize, Token)>,
}

impl Labels {
    /// A jump goes to the label of the nearest block around it, or else to the first of that name.
    pub fn resolve(&self) -> Parsed<Vec<LabelId>> {
        let resolve = |(block, name): &(usize, Token)| {
            let mut outwards = std::iter::successors(Some(*block), |&block| Some(self.parents[block.checked_sub(1)?]));
            let near = outwards.find_map(|block| self.by_block.get(&(block, name.text.clone())));
            let label = near.or_else(|| self.first_of_name.get(&name.text));
            label.copied().ok_or_else(|| name.error(format!("there is no label `{}` in this process", name.text)))
        };
        self.jumps.iter().map(resolve).collect()
    }
}

/// A variable, an element or a field, as written.
pub struct Reference {
    pub name: Token,
    /// For a structure, its first slot and the indices that lead to it.
    pub place: Place,
    pub kind: Type,
    /// The length of the array that it names without an index.
    pub unindexed: Option<u32>,
}

impl Reference {
    /// SPIN reports a missing index and then takes element 0, which is seldom what was meant.
    fn indexed(self) -> Parsed<Self> {
        match self.unindexed {
            Some(2..) => Err(self.name.error(format!("`{}` is an array; give an index", self.name.text))),
            _ => Ok(self),
        }
    }

    pub fn scalar(self) -> Parsed<Place> {
        match self.kind {
            Type::Scalar(_) => Ok(self.place),
            Type::Record(_) => {
                Err(self.name.error(format!("`{}` is a structure; name one of its fields", self.name.text)))
            }
        }
    }

    pub fn channel(self) -> Parsed<Place> {
        match self.kind {
            Type::Scalar(Scalar::Channel) => Ok(self.place),
            _ => Err(self.name.error(format!("`{}` is not a channel", self.name.text))),
        }
    }
}

impl Parser {
    pub(super) fn meaning(&self, name: &str) -> Option<Meaning> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name)).copied()
    }

    /// A name that is no keyword.
    pub(super) fn name(&mut self, what: &str) -> Parsed<Token> {
        if is_keyword(self.cursor.text()) {
            return Err(self.cursor.expected(what));
        }
        self.cursor.take(TokenKind::Name, what)
    }

    pub(super) fn define(&mut self, name: &Token, meaning: Meaning) -> Parsed<()> {
        let scope = self.scopes.last_mut().expect("the global scope stays");
        match scope.names.insert(name.text.clone(), meaning) {
            None => Ok(()),
            Some(_) => Err(name.error(format!("`{}` is already declared", name.text))),
        }
    }

    pub(super) fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let parent = self.block();
        let parents = &mut self.body().labels.parents;
        parents.push(parent);
        let block = parents.len();
        self.scopes.push(Scope { names: FxHashMap::default(), block });
        let parsed = parse(self)?;
        self.scopes.pop();
        Ok(parsed)
    }

    fn block(&self) -> usize {
        self.scopes.last().map_or(0, |scope| scope.block)
    }

    pub(super) fn define_label(&mut self, name: &Token) -> Parsed<LabelId> {
        let (block, proctype) = (self.block(), self.body().proctype);
        let names = &mut self.syntax.proctypes[proctype.0].labels;
        let label = LabelId(names.len());
        names.push(name.text.clone());
        let labels = &mut self.body().labels;
        labels.first_of_name.entry(name.text.clone()).or_insert(label);
        match labels.by_block.insert((block, name.text.clone()), label) {
            None => Ok(label),
            Some(_) => Err(name.error(format!("the label `{}` is already declared", name.text))),
        }
    }

    pub(super) fn jump_to(&mut self, label: Token) -> JumpId {
        let block = self.block();
        let jumps = &mut self.body().labels.jumps;
        jumps.push((block, label));
        JumpId(jumps.len() - 1)
    }

    pub(super) fn undeclared(&self, what: &str) -> Diagnostic {
        match self.cursor.peek().filter(|token| token.kind == TokenKind::Name && !is_keyword(&token.text)) {
            Some(name) if name.recursive => name.error(format!("the macro `{}` expands to itself", name.text)),
            Some(name) if self.meaning(&name.text).is_none() => {
                let owner = self.remote_variables.keys().filter(|(_, local)| *local == name.text).min();
                let hint = owner.filter(|_| self.body.is_none()).map_or(String::new(), |(proctype, local)| {
                    format!("; for the local variable, write `{}:{local}`", self.syntax.proctypes[proctype.0].name)
                });
                name.error(format!("`{}` is not declared{hint}", name.text))
            }
            _ => self.cursor.expected(what),
        }
    }

    pub(super) fn reference(&mut self) -> Parsed<Reference> {
        self.reference_or_array()?.indexed()
    }

    pub(super) fn reference_or_array(&mut self) -> Parsed<Reference> {
        match self.meaning_of_next() {
            Some(Meaning::Variable(variable)) => self.path_from(variable),
            _ => Err(self.undeclared("a variable")),
        }
    }

    pub(super) fn reference_to(&mut self, variable: Member) -> Parsed<Reference> {
        self.path_from(variable)?.indexed()
    }

    fn path_from(&mut self, mut member: Member) -> Parsed<Reference> {
        let mut place = Place { slot: SlotId(0), indices: Vec::new() };
        loop {
            let name = self.name("a name")?;
            place.slot.0 += member.offset;
            let unindexed = member.length.filter(|_| !self.cursor.is("["));
            if unindexed.is_some() {
                place.indices.push(Arc::new(Expression::Number(0)));
            } else if member.length.is_some() {
                place.indices.push(Arc::new(self.bracketed(["[", "]"], Self::expression)?));
            } else if self.cursor.is("[") {
                self.index_of_scalar(&name)?;
            }
            let reference = Reference { name, place, kind: member.kind, unindexed };
            if !self.cursor.accept(".") {
                return Ok(reference);
            }
            let Reference { name, place: so_far, .. } = reference.indexed()?;
            place = so_far;
            let Type::Record(record) = member.kind else {
                return Err(name.error(format!("`{}` is not a structure, so it has no fields", name.text)));
            };
            let field = self.records[record].field(self.cursor.text());
            member =
                field.ok_or_else(|| self.cursor.expected(&format!("a field of `{}`", self.records[record].name)))?;
        }
    }

    /// As in SPIN, a scalar is an array of one element.
    fn index_of_scalar(&mut self, name: &Token) -> Parsed<()> {
        match self.bracketed(["[", "]"], Self::expression)? {
            Expression::Number(0) => Ok(()),
            _ => Err(name.error(format!("`{}` is not an array", name.text))),
        }
    }

    /// The cells that a value of this type consists of, in the order of a message.
    pub(super) fn cells_of(&mut self, place: Place, kind: Type, cells: &mut Vec<Place>) -> Parsed<()> {
        self.cursor.spend(1 + place.indices.len())?;
        let Type::Record(record) = kind else {
            cells.push(place);
            return Ok(());
        };
        for (_, field) in &self.records[record].clone().fields {
            for element in 0..field.length.unwrap_or(1) {
                let mut inner = Place { slot: SlotId(place.slot.0 + field.offset), indices: place.indices.clone() };
                inner.indices.extend(field.length.map(|_| Arc::new(Expression::Number(element.into()))));
                self.nested(|parser| parser.cells_of(inner, field.kind, cells))?;
            }
        }
        Ok(())
    }

    /// Notes that the current proctype assigns to the place.
    pub(super) fn written(&mut self, place: Place) -> Place {
        let writer = self.body().proctype;
        let writers = &mut self.syntax.slots[place.slot.0].writers;
        let is_first = *writers == Writers::Nobody || *writers == Writers::Only(writer);
        *writers = if is_first { Writers::Only(writer) } else { Writers::Several };
        place
    }
}
