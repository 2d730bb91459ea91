//! Code for the statements on whole arrays, a word at a time.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use statemill_model::VariableId;

use super::emitter::{Emitter, Word};
use super::operand::Operand;
use crate::layout::{Slab, low_mask};

/// Longer transient arrays are filled by the interpreter.
const UNROLLED_FILL: u32 = 256;

fn piece_mask(piece: &Slab) -> u64 {
    low_mask(piece.elements.len() as u32 * piece.bits)
}

impl Emitter<'_, '_> {
    pub fn fill(&mut self, id: VariableId, value: Operand) {
        let length = self.model().variable(id).length;
        if self.is_transient(id) {
            if length > UNROLLED_FILL {
                return self.give_up();
            }
            return (0..length).for_each(|element| {
                let index = self.constant(element.into());
                self.assign(id, index, value);
            });
        }
        let code = self.code_of(id, value);
        if self.is_cut_short(id) {
            self.give_up_if(code);
        }
        for piece in self.pieces(id) {
            let part = self.part_for(&piece, code);
            let ones = piece_mask(&piece) / low_mask(piece.bits);
            let repeated = self.ins().imul_imm_s(part, ones as i64);
            let first = self.constant(0);
            self.replace_from(&piece, first, repeated);
        }
    }

    pub fn remove(&mut self, id: VariableId, index: Operand) {
        // Where 0 is in range its code is 0, so the elements past the stored ones need no moving.
        if self.is_transient(id) || !self.model().variable(id).admits(0) {
            return self.give_up();
        }
        self.move_elements(id, index, |this, piece, bits| {
            let count = piece.elements.len() as u32;
            let entering = this.neighbour(id, piece, piece.elements.end.into());
            let entering = this.shift_up(entering, (count - 1) * piece.bits);
            if count == 1 {
                return entering;
            }
            let lowered = this.ins().ushr_imm_u(bits, i64::from(piece.bits));
            this.ins().bor(lowered, entering)
        });
    }

    pub fn insert(&mut self, id: VariableId, index: Operand, value: Operand) {
        if self.is_transient(id) {
            return self.give_up();
        }
        if self.is_cut_short(id) {
            let last = self.constant(i64::from(self.layout().extents().0[id.index()].length) - 1);
            let leaving = self.code_at(id, last);
            self.give_up_if(leaving);
        }
        self.move_elements(id, index, |this, piece, bits| {
            let entering = this.neighbour(id, piece, i64::from(piece.elements.start) - 1);
            if piece.elements.len() == 1 {
                return entering;
            }
            let raised = this.shift_up(bits, piece.bits);
            this.ins().bor(raised, entering)
        });
        self.assign(id, index, value);
    }

    /// Whether the last elements are not stored, and so must stay 0.
    fn is_cut_short(&self, id: VariableId) -> bool {
        self.layout().extents().0[id.index()].length < self.model().variable(id).length
    }

    fn pieces(&self, id: VariableId) -> Vec<Slab> {
        self.layout().slabs(id).iter().flat_map(Slab::pieces).collect()
    }

    /// Gives the elements from `index` on the bits that `moved` makes of each piece's. All is read before any is written.
    fn move_elements(&mut self, id: VariableId, index: Operand, moved: impl Fn(&mut Self, &Slab, Value) -> Value) {
        let pieces = self.pieces(id);
        let new_bits = |piece: &Slab| {
            let word = self.read(Word::At(piece.word));
            let lowered = self.ins().ushr_imm_u(word, i64::from(piece.offset));
            let bits = self.ins().band_imm_s(lowered, piece_mask(piece) as i64);
            moved(self, piece, bits)
        };
        let new_bits: Vec<_> = pieces.iter().map(new_bits).collect();
        pieces.iter().zip(new_bits).for_each(|(piece, bits)| self.replace_from(piece, index, bits));
    }

    /// The piece's part of another element's code; 0 if there is no such element.
    fn neighbour(&mut self, id: VariableId, piece: &Slab, element: i64) -> Value {
        let index = self.constant(element);
        let code = self.code_at(id, index);
        self.part_for(piece, code)
    }

    fn part_for(&mut self, piece: &Slab, code: Value) -> Value {
        let lowered = self.ins().ushr_imm_u(code, i64::from(piece.shift));
        self.ins().band_imm_s(lowered, low_mask(piece.bits) as i64)
    }

    /// Takes the piece's elements from `index` on from `bits`, which start at bit 0.
    fn replace_from(&mut self, piece: &Slab, index: Operand, bits: Value) {
        let mut mask = self.constant((piece_mask(piece) << piece.offset) as i64).value;
        if index.bounds.max > i64::from(piece.elements.start) {
            let zero = self.constant(0).value;
            let before = self.add_constant(index.value, -i64::from(piece.elements.start));
            let before = self.ins().smax(before, zero);
            let kept_bits = self.ins().imul_imm_u(before, i64::from(piece.bits));
            let moved_up = self.ins().ishl(mask, kept_bits);
            let remaining = self.ins().band(mask, moved_up);
            let has_any = self.ins().icmp_imm_s(IntCC::SignedLessThan, before, piece.elements.len() as i64);
            mask = self.ins().select(has_any, remaining, zero);
        }
        let raised = self.shift_up(bits, piece.offset);
        let bits = self.ins().band(raised, mask);
        self.replace_bits(Word::At(piece.word), mask, bits);
    }
}
