//! A column of actions, in as few bytes each as the largest needs: none where all are internal.

use std::ops::Range;

use crate::Action;

/// Every read takes four bytes, so the last entry is followed by this many.
const PADDING: usize = size_of::<u32>();

#[derive(Clone, Debug)]
pub(crate) struct Actions {
    bytes: Vec<u8>,
    length: usize,
    width: usize,
    mask: u32,
}

/// For loops that read many actions.
#[derive(Clone, Copy)]
pub(crate) struct ActionSlice<'a> {
    bytes: &'a [u8],
    width: usize,
    mask: u32,
}

impl ActionSlice<'_> {
    /// The same, if it has no width, in a form that lets the compiler know.
    #[inline(always)]
    pub fn all_internal(self) -> Option<Self> {
        (self.width == 0).then_some(Self { bytes: &[], width: 0, mask: 0 })
    }

    #[inline(always)]
    pub fn get(self, position: usize) -> Action {
        if self.width == 0 {
            return Action::INTERNAL;
        }
        let start = position * self.width;
        Action(u32::from_le_bytes(self.bytes[start..start + 4].try_into().expect("four bytes")) & self.mask)
    }

    #[inline(always)]
    pub fn prefetch(self, position: usize) {
        if self.width > 0 {
            statemill_storage::prefetch(self.bytes.as_ptr().wrapping_add(position * self.width));
        }
    }
}

impl Default for Actions {
    fn default() -> Self {
        Self::new(0, Action::INTERNAL)
    }
}

impl Actions {
    /// A column of internal actions, which takes all up to `largest` without being widened.
    pub fn new(length: usize, largest: Action) -> Self {
        let width = largest.0.checked_ilog2().map_or(0, |top_bit| top_bit as usize / 8 + 1);
        Self { bytes: vec![0; length * width + PADDING], length, width, mask: ((1u64 << (8 * width)) - 1) as u32 }
    }

    pub fn of(length: usize, action: impl Fn(usize) -> Action) -> Self {
        let mut column = Self::new(length, Action::INTERNAL);
        (0..length).for_each(|position| column.set(position, action(position)));
        column
    }

    /// No action in it is larger.
    #[inline]
    pub fn largest(&self) -> Action {
        Action(self.mask)
    }

    #[inline(always)]
    pub fn as_slice(&self) -> ActionSlice<'_> {
        ActionSlice { bytes: &self.bytes, width: self.width, mask: self.mask }
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Action {
        self.as_slice().get(position)
    }

    #[inline(always)]
    pub fn set(&mut self, position: usize, action: Action) {
        if action > self.largest() {
            self.widen(action);
        }
        let (start, bytes) = (position * self.width, action.0.to_le_bytes());
        match self.width {
            0 => {}
            1 => self.bytes[start] = bytes[0],
            2 => self.bytes[start..start + 2].copy_from_slice(&bytes[..2]),
            width => self.bytes[start..start + width].copy_from_slice(&bytes[..width]),
        }
    }

    #[cold]
    fn widen(&mut self, largest: Action) {
        let mut wider = Self::new(self.length, largest);
        if self.width > 0 {
            (0..self.length).for_each(|position| wider.set(position, self.get(position)));
        }
        *self = wider;
    }

    pub fn copy_within(&mut self, positions: Range<usize>, to: usize) {
        self.bytes.copy_within(positions.start * self.width..positions.end * self.width, to * self.width);
    }

    pub fn seal(&self) {
        statemill_storage::memory::seal(&self.bytes);
    }

    /// Cuts it short, or adds entries that are yet to be set.
    pub fn resize(&mut self, length: usize) {
        self.length = length;
        self.bytes.resize(length * self.width + PADDING, 0);
        self.bytes.shrink_to_fit();
    }
}
