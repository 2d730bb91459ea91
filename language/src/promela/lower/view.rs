//! How a state is shown: the globals, then each live process with its place in the source and its locals.

use std::sync::Arc;

use statemill_model::{BinaryOp, Cell, Expr, ModelBuilder, Shape, Symbols, View};

use super::layout::{ChannelId, Layout, ProcessId, Storage};
use super::value::compare;
use crate::promela::census::first_channel;
use crate::promela::syntax::{Initial, Scalar, SlotId, Syntax};

struct Viewer<'a> {
    syntax: &'a Syntax,
    layout: &'a Layout<'a>,
    builder: &'a mut ModelBuilder,
    mtypes: Vec<Symbols>,
    channels: Symbols,
    /// The process whose entries are being added, the prefix of their names, and the condition that it exists.
    owner: Option<ProcessId>,
    prefix: String,
    present: Expr,
}

fn from_one(names: impl Iterator<Item = Arc<str>>) -> Symbols {
    std::iter::once("".into()).chain(names).collect()
}

pub fn add_views<'a>(syntax: &'a Syntax, layout: &'a Layout<'a>, builder: &'a mut ModelBuilder) {
    let mtypes = syntax.mtypes.iter().map(|names| names[..].into()).collect();
    let channels = from_one((1..=layout.channel_count).map(|id| layout[ChannelId(id)].name.clone()));
    let mut viewer =
        Viewer { syntax, layout, builder, mtypes, channels, owner: None, prefix: String::new(), present: Expr::TRUE };
    syntax.globals.slots.iter().for_each(|&slot| viewer.slot(slot));
    if let Some(last) = &layout.last {
        viewer.add("_last", Shape::Value(last.load(), None));
    }
    let mut places = vec![None; syntax.proctypes.len()];
    for id in layout.processes() {
        let (process, flow) = (&layout[id], layout[id].flow);
        let places = places[process.instance.proctype.0].get_or_insert_with(|| {
            let positions = flow.resting.iter().map(|&point| &flow.point(point).site.position);
            from_one(positions.map(|position| format!("{}:{}", position.file(), position.line()).into()))
        });
        (viewer.owner, viewer.prefix) = (Some(id), process.name.to_string());
        viewer.present = compare(BinaryOp::NotEqual, process.control.load(), 0);
        viewer.add("@", Shape::Value(process.control.load(), Some(places.clone())));
        viewer.prefix.push(':');
        if let Storage::Variable(priority) = process.priority {
            viewer.add("_priority", Shape::Value(Cell::scalar(priority).load(), None));
        }
        flow.proctype.locals.slots.iter().for_each(|&slot| viewer.slot(slot));
    }
}

impl Viewer<'_> {
    fn add(&mut self, name: &str, shape: Shape) {
        self.builder.view(View { name: format!("{}{name}", self.prefix), present: self.present.clone(), shape });
    }

    fn symbols(&self, scalar: Scalar) -> Option<Symbols> {
        match scalar {
            Scalar::Mtype(set) => Some(self.mtypes[set.0].clone()),
            Scalar::Channel => Some(self.channels.clone()),
            Scalar::Unsigned(_) | Scalar::Signed(_) => None,
        }
    }

    /// A variable that is declared with a channel lends it its name. If it is also assigned to, it is shown as `&name`.
    fn slot(&mut self, id: SlotId) {
        let slot = &self.syntax.slots[id.0];
        let makes_channels = matches!(slot.initial, Initial::Channels(_));
        let first = first_channel(self.syntax, self.owner.map(|owner| self.layout[owner].instance), id);
        for cell in 0..slot.cells() {
            let name = slot.cell_name(cell);
            if makes_channels {
                self.queue(&name, ChannelId(first + cell));
            }
            let value = match self.layout.storage(self.owner, id, slot) {
                Storage::Variable(variable) => Cell::element(variable, Expr::Const(cell as i64)).load(),
                Storage::Constant(value) if !makes_channels => Expr::Const(value),
                _ => continue,
            };
            self.add(
                &if makes_channels { format!("&{name}") } else { name },
                Shape::Value(value, self.symbols(slot.scalar)),
            );
        }
    }

    fn queue(&mut self, name: &str, channel: ChannelId) {
        let channel = &self.layout[channel];
        if let Some(length) = &channel.length {
            let fields =
                channel.fields.iter().zip(&channel.kind.fields).map(|(&field, &scalar)| (field, self.symbols(scalar)));
            self.add(name, Shape::Queue { length: length.load(), fields: fields.collect() });
        }
    }
}
