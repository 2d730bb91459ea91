//! Types and variables. Every declared variable becomes one slot for each scalar field in it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::names::{Meaning, Member, Type};
use super::{Parsed, Parser};
use crate::promela::constant::evaluate;
use crate::promela::syntax::{
    Action, ChannelType, Expression, Initial, MAX_CELLS, MtypeId, Place, Scalar, Segment, Sequence, Site, Slot, SlotId,
    Statement, StatementKind, Writers,
};
use crate::promela::token::Token;

const MAX_CAPACITY: i64 = 32_767;

pub struct Record {
    pub name: Arc<str>,
    pub fields: Vec<(Arc<str>, Member)>,
    field_places: FxHashMap<Arc<str>, usize>,
    /// What each variable of this type has, with paths that start at the field.
    slots: Vec<Slot>,
}

impl Record {
    pub fn field(&self, name: &str) -> Option<Member> {
        self.field_places.get(name).map(|&place| self.fields[place].1)
    }
}

/// One name of a declaration.
pub struct Declarator {
    name: Token,
    kind: Type,
    length: Option<u32>,
    initial: Option<Initial>,
}

/// `unsigned`, before its width is known.
const UNSIGNED: Type = Type::Scalar(Scalar::Unsigned(0));

fn zero() -> Initial {
    Initial::Value(Arc::new(Expression::Number(0)))
}

impl Parser {
    pub(super) fn at_declaration(&self) -> bool {
        let is_keyword = matches!(
            self.cursor.text(),
            "bit"
                | "bool"
                | "byte"
                | "pid"
                | "short"
                | "int"
                | "unsigned"
                | "mtype"
                | "chan"
                | "hidden"
                | "show"
                | "local"
        );
        is_keyword || matches!(self.meaning_of_next(), Some(Meaning::Record(_)))
    }

    fn type_name(&mut self) -> Parsed<Type> {
        let kind = match (self.cursor.text(), self.meaning_of_next()) {
            ("bit" | "bool", _) => Type::Scalar(Scalar::BIT),
            ("byte" | "pid", _) => Type::Scalar(Scalar::BYTE),
            ("short", _) => Type::Scalar(Scalar::Signed(16)),
            ("int", _) => Type::Scalar(Scalar::INT),
            ("unsigned", _) => UNSIGNED,
            ("chan", _) => Type::Scalar(Scalar::Channel),
            ("mtype", _) => return Ok(Type::Scalar(Scalar::Mtype(self.mtype_name()?))),
            (_, Some(Meaning::Record(record))) => Type::Record(record),
            _ => return Err(self.cursor.expected("a type")),
        };
        self.cursor.advance();
        Ok(kind)
    }

    fn mtype_name(&mut self) -> Parsed<MtypeId> {
        self.cursor.expect("mtype")?;
        if !self.cursor.accept(":") {
            return Ok(MtypeId(0));
        }
        let name = self.name("the name of an mtype")?;
        let mtypes = &mut self.syntax.mtypes;
        Ok(*self.subtypes.entry(name.text).or_insert_with(|| {
            mtypes.push(vec!["".into()]);
            MtypeId(mtypes.len() - 1)
        }))
    }

    /// Calls `declare` for each name of a declaration, before the next is read.
    fn declaration(&mut self, declare: &mut dyn FnMut(&mut Self, Declarator, Site) -> Parsed<()>) -> Parsed<()> {
        if matches!(self.cursor.text(), "hidden" | "show" | "local") {
            self.cursor.advance();
        }
        let kind = self.type_name()?;
        if let Type::Scalar(Scalar::Mtype(set)) = kind
            && (self.cursor.accept("=") || self.cursor.is("{"))
        {
            return self.mtype_constants(set);
        }
        loop {
            let start = self.start_site();
            let declarator = self.declarator(kind)?;
            self.refuse_run("in a declaration")?;
            let site = self.site(start);
            declare(self, declarator, site)?;
            if !self.cursor.accept(",") || self.at_declaration() {
                return Ok(());
            }
        }
    }

    /// The last name of a list gets the lowest free number.
    fn mtype_constants(&mut self, set: MtypeId) -> Parsed<()> {
        if self.body.is_some() {
            return Err(self.cursor.error("mtype constants must be declared outside processes"));
        }
        self.cursor.expect("{")?;
        let mut names = Vec::new();
        while names.is_empty() || !self.cursor.accept("}") {
            names.push(self.name("the name of a constant")?);
            while self.cursor.accept(",") {}
        }
        for name in names.iter().rev() {
            let value = self.syntax.mtypes[set.0].len();
            if value > 255 {
                return Err(name.error("an mtype has at most 255 constants"));
            }
            self.define(name, Meaning::Constant(value as i64))?;
            self.syntax.mtypes[set.0].push(name.text.clone());
        }
        Ok(())
    }

    fn declarator(&mut self, mut kind: Type) -> Parsed<Declarator> {
        let name = self.name("the name of a variable")?;
        let mut length = None;
        if kind == UNSIGNED {
            if !self.cursor.accept(":") {
                return Err(self.cursor.expected(&format!("a width, as in `unsigned {} : 3`", name.text)));
            }
            kind = Type::Scalar(Scalar::Unsigned(self.constant("a width", 1..=32)? as u8));
        } else if self.cursor.is("[") {
            let size = |parser: &mut Self| parser.constant("the length of an array", 1..=MAX_CELLS as i64);
            length = Some(self.bracketed(["[", "]"], size)? as u32);
        }
        let initial = if self.cursor.accept("=") { Some(self.initializer(kind, length)?) } else { None };
        Ok(Declarator { name, kind, length, initial })
    }

    fn initializer(&mut self, kind: Type, length: Option<u32>) -> Parsed<Initial> {
        match (kind, self.cursor.text(), length) {
            (Type::Record(_), ..) => Err(self.cursor.error("a structure takes its initial values from its typedef")),
            (Type::Scalar(Scalar::Channel), "[", _) => Ok(Initial::Channels(Arc::new(self.channel_type()?))),
            (_, "[", _) => Err(self.cursor.error("only a `chan` can be given a buffer")),
            (_, "{", None) => Err(self.cursor.error("only an array can be given a list of values")),
            (_, "{", Some(length)) => self.bracketed(["{", "}"], |parser| parser.value_list(length)),
            _ => Ok(Initial::Value(Arc::new(self.expression()?))),
        }
    }

    fn value_list(&mut self, length: u32) -> Parsed<Initial> {
        let mut values = Vec::new();
        while values.is_empty() || self.cursor.accept(",") {
            values.push(self.constant("an initial value", i32::MIN.into()..=i32::MAX.into())?);
        }
        values.truncate(length as usize);
        Ok(Initial::List(values.into()))
    }

    fn channel_type(&mut self) -> Parsed<ChannelType> {
        let capacity =
            self.bracketed(["[", "]"], |parser| parser.constant("a channel's capacity", 0..=MAX_CAPACITY))?;
        self.syntax.uses.rendezvous |= capacity == 0;
        self.cursor.expect("of")?;
        self.cursor.expect("{")?;
        let mut fields = Vec::new();
        while fields.is_empty() || self.cursor.accept(",") {
            if self.cursor.is("unsigned") {
                return Err(self
                    .cursor
                    .error("a message cannot have an `unsigned` field; use `byte`, `short` or `int`"));
            }
            let kind = self.type_name()?;
            self.message_fields(kind, &mut fields)?;
        }
        self.cursor.expect("}")?;
        // SPIN stores a bit that is a whole message as a byte.
        if fields == [Scalar::BIT] {
            fields[0] = Scalar::BYTE;
        }
        Ok(ChannelType { capacity: capacity as u32, fields })
    }

    fn message_fields(&mut self, kind: Type, fields: &mut Vec<Scalar>) -> Parsed<()> {
        self.cursor.spend(1)?;
        match kind {
            Type::Scalar(scalar) => fields.push(scalar),
            Type::Record(record) => {
                for (_, field) in &self.records[record].clone().fields {
                    for _ in 0..field.length.unwrap_or(1) {
                        self.nested(|parser| parser.message_fields(field.kind, fields))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// As in SPIN, a variable with a constant initial value stands for that value.
    pub(super) fn constant(&mut self, what: &str, range: RangeInclusive<i64>) -> Parsed<i64> {
        let position = self.cursor.position();
        let expression = self.expression()?;
        let value = evaluate(&expression, &|leaf| match leaf {
            Expression::Read(place) if let Initial::Value(value) = &self.syntax.slots[place.slot.0].initial => {
                evaluate(value, &|_| None)
            }
            _ => None,
        });
        match value {
            Some(value) if range.contains(&value) => Ok(value),
            Some(value) => {
                Err(position.error(format!("{what} must be in {}..{}, not {value}", range.start(), range.end())))
            }
            None => Err(position.error(format!("{what} must be a constant"))),
        }
    }

    fn slots_of(&mut self, declarator: &Declarator, shown_name: Arc<str>) -> Parsed<Vec<Slot>> {
        let mut slots = match declarator.kind {
            Type::Record(record) => self.records[record].slots.clone(),
            Type::Scalar(scalar) => vec![Slot {
                path: Vec::new(),
                // SPIN stores an array of bits as bytes, and does not cut values down.
                scalar: if scalar == Scalar::BIT && declarator.length.is_some() { Scalar::BYTE } else { scalar },
                initial: declarator.initial.clone().unwrap_or_else(zero),
                owner: None,
                writers: Writers::Nobody,
                channel_offset: 0,
                position: declarator.name.position.clone(),
            }],
        };
        let mut cells = 0usize;
        for slot in &mut slots {
            slot.path.insert(0, Segment { name: shown_name.clone(), length: declarator.length });
            slot.position = declarator.name.position.clone();
            cells = cells.saturating_add(slot.cells());
            self.cursor.spend(slot.path.len())?;
        }
        if cells > MAX_CELLS {
            let name = &declarator.name;
            return Err(name.error(format!("`{}` holds more than the limit of {MAX_CELLS} values", name.text)));
        }
        Ok(slots)
    }

    pub(super) fn typedef(&mut self) -> Parsed<()> {
        let name = self.name("the name of the type")?;
        let mut record = Record {
            name: name.text.clone(),
            fields: Vec::new(),
            field_places: FxHashMap::default(),
            slots: Vec::new(),
        };
        self.cursor.expect("{")?;
        while record.fields.is_empty() || !self.cursor.accept("}") {
            self.declaration(&mut |parser, field, _| {
                if record.field_places.insert(field.name.text.clone(), record.fields.len()).is_some() {
                    return Err(field.name.error(format!("the field `{}` is already declared", field.name.text)));
                }
                let member = Member { offset: record.slots.len(), kind: field.kind, length: field.length };
                record.fields.push((field.name.text.clone(), member));
                record.slots.extend(parser.slots_of(&field, field.name.text.clone())?);
                Ok(())
            })?;
            while self.cursor.accept(";") {}
        }
        self.records.push(Arc::new(record));
        self.define(&name, Meaning::Record(self.records.len() - 1))
    }

    /// Adds the variable to the globals or to the current proctype, and gives the place of its first cell.
    fn declare(&mut self, declarator: &Declarator) -> Parsed<Place> {
        let (name, owner) = (&declarator.name, self.owner());
        let member = Member { offset: self.syntax.slots.len(), kind: declarator.kind, length: declarator.length };
        let mut shown_name = name.text.clone();
        if let Some(body) = &mut self.body {
            let count = body.namesakes.entry(name.text.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                shown_name = format!("{shown_name}#{count}").into();
            }
            self.remote_variables.entry((body.proctype, name.text.clone())).or_insert(member);
        }
        for slot in self.slots_of(declarator, shown_name)? {
            let syntax = &mut self.syntax;
            let frame = owner.map_or(&mut syntax.globals, |owner| &mut syntax.proctypes[owner.0].locals);
            let channel_offset = frame.channels;
            frame.channels += if matches!(slot.initial, Initial::Channels(_)) { slot.cells() } else { 0 };
            frame.slots.push(SlotId(syntax.slots.len()));
            syntax.slots.push(Slot { owner, channel_offset, ..slot });
        }
        self.define(name, Meaning::Variable(member))?;
        let indices = declarator.length.map(|_| Arc::new(Expression::Number(0))).into_iter().collect();
        Ok(Place { slot: SlotId(member.offset), indices })
    }

    pub(super) fn global_declaration(&mut self) -> Parsed<()> {
        self.declaration(&mut |parser, declarator, _| parser.declare(&declarator).map(drop))
    }

    pub(super) fn parameters(&mut self) -> Parsed<Vec<Place>> {
        let mut parameters = Vec::new();
        while !self.cursor.is(")") {
            self.declaration(&mut |parser, declarator, _| {
                if declarator.initial.is_some() || declarator.length.is_some() {
                    return Err(declarator.name.error("a parameter cannot be an array or have an initial value"));
                }
                let (from, place) = (parameters.len(), parser.declare(&declarator)?);
                parser.cells_of(place, declarator.kind, &mut parameters)?;
                for (position, cell) in parameters.iter().enumerate().skip(from) {
                    parser.syntax.slots[cell.slot.0].initial = Initial::Argument(position);
                }
                Ok(())
            })?;
            self.cursor.accept(";");
        }
        Ok(parameters)
    }

    /// After a body's first statement, declaring a variable is a step, which sets it (of an array, element 0).
    pub(super) fn local_declaration(&mut self, sequence: &mut Sequence) -> Parsed<()> {
        self.declaration(&mut |parser, mut declarator, site| {
            if parser.body().in_prologue {
                return parser.declare(&declarator).map(drop);
            }
            let value = match declarator.initial.take() {
                None => Expression::Number(0),
                Some(Initial::Value(value)) => Arc::unwrap_or_clone(value),
                Some(Initial::List(values)) => {
                    declarator.initial = Some(Initial::List(values.clone()));
                    Expression::Number(values[0])
                }
                initial => return parser.declare(&Declarator { initial, ..declarator }).map(drop),
            };
            let place = parser.declare(&declarator)?;
            let action = match declarator.kind {
                Type::Scalar(_) => Action::Assign(parser.written(place), value),
                Type::Record(_) => Action::Evaluate(Vec::new()),
            };
            sequence.push(Statement { labels: Vec::new(), site, kind: StatementKind::Action(action) });
            Ok(())
        })
    }

    /// The counter of the loops over a channel in the current block, under a name that no user can write.
    pub(super) fn loop_counter(&mut self, beside: &Token) -> Parsed<Place> {
        const NAME: &str = "(for)";
        if let Some(Meaning::Variable(counter)) = self.scopes.last().and_then(|scope| scope.names.get(NAME)) {
            return Ok(Place { slot: SlotId(counter.offset), indices: Vec::new() });
        }
        let name = Token { text: NAME.into(), ..beside.clone() };
        self.declare(&Declarator { name, kind: Type::Scalar(Scalar::Signed(16)), length: None, initial: None })
    }
}
