//! Code that reads and writes one element of a variable, in whichever slabs hold it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use statemill_model::{Cell, Role, VariableId};

use super::emitter::{Emitter, Word};
use super::operand::{Bounds, Operand};
use crate::extents::{encode, is_interleaved};
use crate::layout::{Slab, low_mask};

/// Where an element lies in a slab.
struct Place {
    word: Word,
    offset: Value,
    /// The slab's bits of a code, moved down to bit 0; no bits if the element turns out not to be in the slab.
    mask: Value,
}

impl Emitter<'_, '_> {
    /// The cell's index, checked.
    pub fn index(&mut self, cell: &Cell) -> Operand {
        let index = self.expression(&cell.index);
        self.require(index, Bounds::indices(self.model().variable(cell.variable).length as usize))
    }

    pub fn is_transient(&self, variable: VariableId) -> bool {
        self.model().variable(variable).role == Role::Transient
    }

    /// The values that the variable has room for.
    fn storable(&self, id: VariableId) -> Bounds {
        let (variable, bits) = (self.model().variable(id), self.layout().extents().0[id.index()].bits);
        let room = match bits {
            _ if self.is_transient(id) => Bounds::ANY,
            0 if is_interleaved(variable) => Bounds::new(0, 0),
            64 => Bounds::ANY,
            _ if is_interleaved(variable) => Bounds::of_bits(bits, true),
            _ => Bounds::new(variable.min, variable.min.saturating_add(low_mask(bits) as i64)),
        };
        room.overlap(Bounds::new(variable.min, variable.max)).expect("there is room for the initial value")
    }

    pub fn element(&mut self, id: VariableId, index: Operand) -> Operand {
        let (variable, bounds) = (self.model().variable(id), self.storable(id));
        if self.is_transient(id) {
            let word = self.transient_word(id, index);
            return Operand { value: self.read(word), bounds: bounds.hull(Bounds::new(0, 0)) };
        }
        let code = self.code_at(id, index);
        let value = if is_interleaved(variable) {
            let (half, sign) = (self.ins().ushr_imm_u(code, 1), self.ins().band_imm_u(code, 1));
            let flip = self.ins().ineg(sign);
            self.ins().bxor(half, flip)
        } else {
            self.add_constant(code, variable.min)
        };
        Operand { value, bounds }
    }

    pub fn code_at(&mut self, id: VariableId, index: Operand) -> Value {
        let mut code = None;
        for slab in self.layout().slabs(id) {
            if let Some(Place { word, offset, mask }) = self.place(slab, index) {
                let word = self.read(word);
                let lowered = self.ins().ushr(word, offset);
                let part = self.ins().band(lowered, mask);
                let part = self.shift_up(part, slab.shift);
                code = Some(code.map_or(part, |code| self.ins().bor(code, part)));
            }
        }
        code.unwrap_or_else(|| self.constant(0).value)
    }

    /// Compares an element with a constant without shifting it out of its word, where that is possible.
    pub fn compare_in_place(&mut self, cell: &Cell, comparison: IntCC, constant: i64) -> Option<Value> {
        let variable = self.model().variable(cell.variable);
        let [slab] = self.layout().slabs(cell.variable) else { return None };
        let element = u32::try_from(cell.index.constant()?).ok().filter(|element| slab.elements.contains(element))?;
        if is_interleaved(variable) || !self.storable(cell.variable).contains(constant) {
            return None;
        }
        let (word, offset) = slab.place(element);
        let word = self.read(Word::At(word));
        let field = self.ins().band_imm_s(word, (low_mask(slab.bits) << offset) as i64);
        Some(match (comparison, encode(variable, constant)) {
            (IntCC::SignedGreaterThanOrEqual, 1) => self.ins().icmp_imm_s(IntCC::NotEqual, field, 0),
            (_, code) => self.ins().icmp_imm_s(comparison.unsigned(), field, (code << offset) as i64),
        })
    }

    /// The code of a value that is to be stored. Gives up if there is no room for it.
    pub fn code_of(&mut self, id: VariableId, value: Operand) -> Value {
        let variable = self.model().variable(id);
        let Operand { value, bounds } = self.require(value, self.storable(id));
        if let Some(constant) = bounds.constant() {
            self.constant(encode(variable, constant) as i64).value
        } else if is_interleaved(variable) {
            let (double, sign) = (self.ins().ishl_imm_u(value, 1), self.ins().sshr_imm_u(value, 63));
            self.ins().bxor(double, sign)
        } else {
            self.add_constant(value, -variable.min)
        }
    }

    pub fn assign(&mut self, id: VariableId, index: Operand, value: Operand) {
        if self.is_transient(id) {
            let value = self.require(value, self.storable(id)).value;
            return match self.transient_word(id, index) {
                Word::At(word) if self.model().variable(id).length == 1 => self.write_pending(word, value),
                word => self.write_through(word, value),
            };
        }
        let code = self.code_of(id, value);
        let stored = i64::from(self.layout().extents().0[id.index()].length);
        if index.bounds.max >= stored {
            let beyond = self.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, index.value, stored);
            let needs_room = self.ins().icmp_imm_s(IntCC::NotEqual, code, 0);
            let lost = self.ins().band(beyond, needs_room);
            self.give_up_if(lost);
        }
        let slabs = self.layout().slabs(id);
        for slab in slabs {
            if let Some(Place { word, offset, mask }) = self.place(slab, index) {
                let mut part = code;
                if slabs.len() > 1 {
                    part = self.ins().ushr_imm_u(part, i64::from(slab.shift));
                    part = self.ins().band(part, mask);
                }
                let (mask, part) = (self.ins().ishl(mask, offset), self.ins().ishl(part, offset));
                self.replace_bits(word, mask, part);
            }
        }
    }

    /// `bits` has none outside `mask`.
    pub fn replace_bits(&mut self, word: Word, mask: Value, bits: Value) {
        let (old, others) = (self.read(word), self.ins().bnot(mask));
        let kept = self.ins().band(old, others);
        let new = self.ins().bor(kept, bits);
        match word {
            Word::At(word) if !self.layout().is_indexed(word) => self.write_pending(word, new),
            _ => self.write_through(word, new),
        }
    }

    fn transient_word(&mut self, id: VariableId, index: Operand) -> Word {
        let first = self.program.frame.transients().start + self.model().cells(id).start - self.model().state_cells();
        match index.bounds.constant() {
            Some(element) => Word::At(first + element as usize),
            None => Word::Indexed(first, self.ins().ishl_imm_u(index.value, 3)),
        }
    }

    /// `None` if the element is never in the slab.
    fn place(&mut self, slab: &Slab, index: Operand) -> Option<Place> {
        let elements = Bounds::new(slab.elements.start.into(), i64::from(slab.elements.end) - 1);
        elements.overlap(index.bounds)?;
        let mut mask = self.constant(low_mask(slab.bits) as i64).value;
        if let Some(element) = index.bounds.constant() {
            let (word, offset) = slab.place(element as u32);
            return Some(Place { word: Word::At(word), offset: self.constant(offset.into()).value, mask });
        }
        let mut position = self.add_constant(index.value, -elements.min);
        if !elements.covers(index.bounds) {
            let inside = self.ins().icmp_imm_s(IntCC::UnsignedLessThan, position, slab.elements.len() as i64);
            let zero = self.constant(0).value;
            position = self.ins().select(inside, position, zero);
            mask = self.ins().select(inside, mask, zero);
        }
        let mut word = Word::At(slab.word);
        if slab.has_several_words() {
            let words = self.ins().udiv_imm_u(position, i64::from(slab.per_word()));
            word = Word::Indexed(slab.word, self.ins().ishl_imm_u(words, 3));
            position = self.ins().urem_imm_u(position, i64::from(slab.per_word()));
        }
        let offset = self.ins().imul_imm_u(position, i64::from(slab.bits));
        Some(Place { word, offset: self.add_constant(offset, slab.offset.into()), mask })
    }

    pub fn add_constant(&mut self, value: Value, constant: i64) -> Value {
        if constant == 0 { value } else { self.ins().iadd_imm_s(value, constant) }
    }

    pub fn shift_up(&mut self, value: Value, bits: u32) -> Value {
        if bits == 0 { value } else { self.ins().ishl_imm_u(value, i64::from(bits)) }
    }
}
