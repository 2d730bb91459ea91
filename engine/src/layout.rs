//! Where each variable lies in a packed state.
//!
//! A layout only ever grows by adding slabs in bits that were 0, so a state packed earlier, padded with zero words,
//! is the same state: widening moves nothing between workers and never starts a search again.

use std::ops::Range;

use statemill_model::{Model, VariableId};

use crate::extents::{Extent, Extents, decode, encode, stored_variables};

/// How many of the last words are searched for room. Looking further back would tear neighbours apart.
const LOOK_BACK: usize = 3;

pub(crate) fn low_mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

/// Bits `shift..shift + bits` of the codes of some elements of a variable. No element crosses a word boundary.
#[derive(Clone, Debug)]
pub(crate) struct Slab {
    pub elements: Range<u32>,
    pub shift: u32,
    pub bits: u32,
    pub word: usize,
    /// 0 in a slab of several words, which has those words to itself.
    pub offset: u32,
}

impl Slab {
    pub fn per_word(&self) -> u32 {
        64 / self.bits
    }

    pub fn has_several_words(&self) -> bool {
        self.elements.len() > self.per_word() as usize
    }

    /// The word and the offset in it.
    pub fn place(&self, element: u32) -> (usize, u32) {
        let position = element - self.elements.start;
        (self.word + (position / self.per_word()) as usize, self.offset + position % self.per_word() * self.bits)
    }

    /// The slab cut at word boundaries.
    pub fn pieces(&self) -> impl Iterator<Item = Self> + use<> {
        let (whole, step) = (self.clone(), self.per_word());
        self.elements.clone().step_by(step as usize).map(move |start| Self {
            elements: start..whole.elements.end.min(start + step),
            word: whole.place(start).0,
            ..whole
        })
    }
}

/// One element's part of a slab, laid out for packing quickly.
#[derive(Clone, Debug)]
struct Field {
    cell: u32,
    word: u32,
    offset: u8,
    shift: u8,
    bits: u8,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout<'m> {
    model: &'m Model,
    extents: Extents,
    slabs: Vec<Vec<Slab>>,
    fields: Vec<Field>,
    /// The bits in use in each word.
    used: Vec<u32>,
    indexed_words: Vec<bool>,
    /// The variables whose codes differ from their values.
    recoded: Vec<VariableId>,
    /// For each cell, the bits that its code may have.
    room: Vec<u64>,
}

impl<'m> Layout<'m> {
    pub fn new(model: &'m Model, extents: &Extents) -> Self {
        let mut layout = Self {
            model,
            extents: Extents(vec![Extent::default(); model.variables.len()]),
            slabs: vec![Vec::new(); model.variables.len()],
            fields: Vec::new(),
            used: Vec::new(),
            indexed_words: Vec::new(),
            recoded: stored_variables(model).filter(|&id| model.variable(id).min != 0).collect(),
            room: vec![0; model.state_cells()],
        };
        stored_variables(model).for_each(|id| layout.extend(id, extents.0[id.index()]));
        layout
    }

    pub fn model(&self) -> &'m Model {
        self.model
    }

    pub fn words(&self) -> usize {
        self.used.len().max(1)
    }

    /// Differs between layouts that pack a state differently.
    pub fn fingerprint(&self) -> u64 {
        self.fields.iter().fold(0, |hash, &Field { cell, word, offset, shift, bits }| {
            statemill_storage::hash_state(&[hash, cell.into(), word.into(), offset.into(), shift.into(), bits.into()])
        })
    }

    /// For each word, the bits that no field has.
    pub fn free_bits(&self) -> Vec<u64> {
        (0..self.words()).map(|word| !low_mask(self.used.get(word).copied().unwrap_or(0))).collect()
    }

    pub fn extents(&self) -> &Extents {
        &self.extents
    }

    pub fn slabs(&self, variable: VariableId) -> &[Slab] {
        &self.slabs[variable.index()]
    }

    /// Whether the word belongs to a slab of several words, and so may be reached through a computed address.
    pub fn is_indexed(&self, word: usize) -> bool {
        self.indexed_words.get(word).copied().unwrap_or(false)
    }

    /// Makes room for `needed`, with some to spare: a variable that has grown once is likely to grow again.
    pub fn widen(&mut self, needed: &Extents) {
        for id in stored_variables(self.model) {
            let (had, needed) = (self.extents.0[id.index()], needed.0[id.index()]);
            let most = Extent::declared(self.model.variable(id));
            let grown =
                |had: u32, needed: u32, most| if needed > had { needed.max(had + had / 2).min(most) } else { had };
            let (length, bits) =
                (grown(had.length, needed.length, most.length), grown(had.bits, needed.bits, most.bits));
            self.extend(id, Extent { length, bits });
        }
    }

    fn extend(&mut self, id: VariableId, extent: Extent) {
        let had = std::mem::replace(&mut self.extents.0[id.index()], extent);
        self.add_slab(id, 0..had.length, had.bits..extent.bits);
        self.add_slab(id, had.length..extent.length, 0..extent.bits);
        self.room[self.model.cells(id)][..extent.length as usize].fill(low_mask(extent.bits));
    }

    fn add_slab(&mut self, id: VariableId, elements: Range<u32>, code_bits: Range<u32>) {
        if elements.is_empty() || code_bits.is_empty() {
            return;
        }
        let mut slab = Slab { elements, shift: code_bits.start, bits: code_bits.len() as u32, word: 0, offset: 0 };
        if slab.has_several_words() {
            slab.word = self.used.len();
            self.used.resize(slab.word + slab.pieces().count(), 64);
        } else {
            (slab.word, slab.offset) = self.find_room(slab.elements.len() as u32 * slab.bits);
        }
        self.indexed_words.resize(self.used.len(), slab.has_several_words());
        self.fields.extend(slab.elements.clone().map(|element| {
            let (word, offset) = slab.place(element);
            let cell = self.model.cells(id).start as u32 + element;
            Field { cell, word: word as u32, offset: offset as u8, shift: slab.shift as u8, bits: slab.bits as u8 }
        }));
        self.slabs[id.index()].push(slab);
    }

    fn find_room(&mut self, bits: u32) -> (usize, u32) {
        let mut recent = self.used.len().saturating_sub(LOOK_BACK)..self.used.len();
        let word = recent.find(|&word| self.used[word] + bits <= 64).unwrap_or_else(|| {
            self.used.push(0);
            self.used.len() - 1
        });
        self.used[word] += bits;
        (word, self.used[word] - bits)
    }

    /// Packs `state` into `packed`, if there is room for it. `codes` is scratch space.
    pub fn pack(&self, state: &[i64], codes: &mut Vec<u64>, packed: &mut [u64]) -> bool {
        codes.clear();
        codes.extend(state.iter().map(|&value| value as u64));
        for &id in &self.recoded {
            let variable = self.model.variable(id);
            codes[self.model.cells(id)].iter_mut().for_each(|code| *code = encode(variable, *code as i64));
        }
        packed.fill(0);
        for field in &self.fields {
            let part = codes[field.cell as usize] >> field.shift & u64::MAX >> (64 - field.bits);
            packed[field.word as usize] |= part << field.offset;
        }
        codes.iter().zip(&self.room).fold(0, |excess, (code, room)| excess | code & !room) == 0
    }

    pub fn unpack(&self, packed: &[u64], state: &mut Vec<i64>) {
        state.clear();
        state.resize(self.model.state_cells(), 0);
        for field in &self.fields {
            let part = packed[field.word as usize] >> field.offset & u64::MAX >> (64 - field.bits);
            state[field.cell as usize] |= (part << field.shift) as i64;
        }
        for &id in &self.recoded {
            let variable = self.model.variable(id);
            state[self.model.cells(id)].iter_mut().for_each(|value| *value = decode(variable, *value as u64));
        }
    }
}
