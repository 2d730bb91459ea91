//! A vector of 64-bit numbers that takes 32 bits for each while they all fit.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct NarrowVec {
    low: Vec<u32>,
    /// Empty until a number needs it; then as long as `low`.
    high: Vec<u32>,
}

/// For loops that read many numbers: unlike a reference to the vector, it can be kept in registers.
#[derive(Clone, Copy)]
pub struct NarrowSlice<'a> {
    low: &'a [u32],
    high: &'a [u32],
}

impl NarrowSlice<'_> {
    #[inline(always)]
    pub fn get(self, index: usize) -> u64 {
        let low = u64::from(self.low[index]);
        if self.high.is_empty() { low } else { low | u64::from(self.high[index]) << 32 }
    }

    /// The same, if all numbers are narrow. Code that is inlined for it does not test for that again.
    #[inline(always)]
    pub fn narrow(self) -> Option<Self> {
        self.high.is_empty().then_some(Self { low: self.low, high: &[] })
    }

    #[inline(always)]
    pub fn prefetch(self, index: usize) {
        statemill_storage::prefetch(self.low.as_ptr().wrapping_add(index));
    }
}

/// Like a [`NarrowSlice`], for loops that count down, and so never widen a number.
pub(crate) struct Countdown<'a> {
    low: &'a mut [u32],
    high: &'a mut [u32],
}

impl Countdown<'_> {
    #[inline(always)]
    pub fn as_slice(&self) -> NarrowSlice<'_> {
        NarrowSlice { low: self.low, high: self.high }
    }

    /// Takes 1 from a number, and gives the result.
    #[inline(always)]
    pub fn decrement(&mut self, index: usize) -> u64 {
        let value = self.as_slice().get(index) - 1;
        self.low[index] = value as u32;
        if !self.high.is_empty() {
            self.high[index] = (value >> 32) as u32;
        }
        value
    }
}

impl NarrowVec {
    pub fn zeros(length: usize) -> Self {
        Self { low: vec![0; length], high: Vec::new() }
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self { low: Vec::with_capacity(capacity), high: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.low.len()
    }

    pub fn is_empty(&self) -> bool {
        self.low.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> u64 {
        self.as_slice().get(index)
    }

    #[inline(always)]
    pub fn as_slice(&self) -> NarrowSlice<'_> {
        NarrowSlice { low: &self.low, high: &self.high }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: u64) {
        self.low[index] = value as u32;
        self.set_high(index, value);
    }

    #[inline]
    pub fn push(&mut self, value: u64) {
        self.low.push(value as u32);
        if self.high.is_empty() {
            self.set_high(self.low.len() - 1, value);
        } else {
            self.high.push((value >> 32) as u32);
        }
    }

    /// Sets the numbers from `first` on.
    pub(crate) fn set_all(&mut self, first: usize, values: &[u64]) {
        self.low[first..first + values.len()].iter_mut().zip(values).for_each(|(low, &value)| *low = value as u32);
        if !self.high.is_empty() || values.iter().fold(0, |bits, value| bits | value) >> 32 != 0 {
            (first..).zip(values).for_each(|(index, &value)| self.set_wide(index, value));
        }
    }

    pub(crate) fn append_to(&self, indices: Range<usize>, values: &mut Vec<u64>) {
        match self.high.is_empty() {
            true => values.extend(self.low[indices].iter().map(|&low| u64::from(low))),
            false => values.extend(indices.map(|index| self.get(index))),
        }
    }

    /// Sets these numbers to one that is narrow.
    pub fn fill(&mut self, indices: Range<usize>, value: u32) {
        self.low[indices.clone()].fill(value);
        self.high.get_mut(indices).into_iter().for_each(|high| high.fill(0));
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        self.as_slice().prefetch(index);
    }

    #[inline(always)]
    pub(crate) fn countdown(&mut self) -> Countdown<'_> {
        Countdown { low: &mut self.low, high: &mut self.high }
    }

    /// See [`statemill_storage::memory::seal`].
    pub(crate) fn seal(&self) {
        [&self.low, &self.high].into_iter().for_each(|half| statemill_storage::memory::seal(half));
    }

    pub fn clear(&mut self) {
        self.low.clear();
        self.high.clear();
    }

    /// Adds 1 to a number, and gives the result.
    #[inline(always)]
    pub fn increment(&mut self, index: usize) -> u64 {
        let value = self.get(index) + 1;
        self.set(index, value);
        value
    }

    /// Takes 1 from a number, and gives the result.
    #[inline(always)]
    pub fn decrement(&mut self, index: usize) -> u64 {
        self.countdown().decrement(index)
    }

    /// Adds 1 to the number at the index of each entry, while it loads that for the entry so far `ahead`.
    #[inline]
    pub(crate) fn increment_all<T>(&mut self, entries: &[T], ahead: usize, index: impl Fn(&T) -> usize) {
        let (low, mut carries) = (&mut self.low[..], Vec::new());
        for (position, entry) in entries.iter().enumerate() {
            if let Some(later) = entries.get(position + ahead) {
                statemill_storage::prefetch(low.as_ptr().wrapping_add(index(later)));
            }
            let number = &mut low[index(entry)];
            *number = number.wrapping_add(1);
            if *number == 0 {
                carries.push(index(entry));
            }
        }
        carries.into_iter().for_each(|index| self.set(index, self.get(index) + (1 << 32)));
    }

    /// Replaces each number by the sum of those up to it, and gives the sum of all.
    pub fn accumulate(&mut self) -> u64 {
        let (mut narrow_sum, mut summed) = (0u32, 0);
        for number in self.low.iter_mut().take_while(|_| self.high.is_empty()) {
            let Some(sum) = narrow_sum.checked_add(*number) else { break };
            (*number, narrow_sum, summed) = (sum, sum, summed + 1);
        }
        let mut sum = u64::from(narrow_sum);
        for index in summed..self.len() {
            sum += self.get(index);
            self.set(index, sum);
        }
        sum
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        let numbers = self.as_slice();
        (0..self.len()).map(move |index| numbers.get(index))
    }

    /// Cuts it short, or adds zeros.
    pub fn resize(&mut self, length: usize) {
        let high_length = if self.high.is_empty() { 0 } else { length };
        for (half, length) in [(&mut self.low, length), (&mut self.high, high_length)] {
            half.reserve_exact(length.saturating_sub(half.len()));
            half.resize(length, 0);
            half.shrink_to_fit();
        }
    }

    #[inline(always)]
    fn set_high(&mut self, index: usize, value: u64) {
        if value >> 32 != 0 || !self.high.is_empty() {
            self.set_wide(index, value);
        }
    }

    #[inline(never)]
    fn set_wide(&mut self, index: usize, value: u64) {
        self.high.reserve_exact(self.low.capacity().saturating_sub(self.high.len()));
        self.high.resize(self.low.len(), 0);
        self.high[index] = (value >> 32) as u32;
    }
}

impl FromIterator<u64> for NarrowVec {
    fn from_iter<Numbers: IntoIterator<Item = u64>>(numbers: Numbers) -> Self {
        let numbers = numbers.into_iter();
        let (expected, mut high) = (numbers.size_hint().0, Vec::new());
        let split = |(index, number): (usize, u64)| {
            if number >> 32 != 0 {
                if high.len() < index || high.is_empty() {
                    high.reserve_exact(expected.saturating_sub(high.len()));
                    high.resize(index, 0);
                }
                high.push((number >> 32) as u32);
            }
            number as u32
        };
        let low: Vec<_> = numbers.enumerate().map(split).collect();
        if !high.is_empty() {
            high.resize(low.len(), 0);
        }
        Self { low, high }
    }
}

impl From<Vec<u32>> for NarrowVec {
    fn from(low: Vec<u32>) -> Self {
        Self { low, high: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_widening() {
        let numbers = [7, u64::from(u32::MAX), 1 << 32, 3, u64::MAX];
        let mut vector = NarrowVec::default();
        numbers.iter().for_each(|&number| vector.push(number));
        assert_eq!([0, 1, 2, 3, 4].map(|index| vector.get(index)), numbers);
        vector.set(2, 5);
        assert_eq!(vector.get(2), 5);
    }

    #[test]
    fn a_stretch_is_copied_whatever_the_widths() {
        let (narrow, wide) = ([1, 2, 3, 4], [5, 1 << 32, 6, u64::MAX]);
        for (from, mut expected) in [(narrow, narrow), (narrow, wide), (wide, narrow), (wide, wide)] {
            let (mut vector, mut stretch) = (NarrowVec::from_iter(expected), Vec::new());
            NarrowVec::from_iter(from).append_to(1..3, &mut stretch);
            vector.set_all(0, &stretch);
            expected[..2].copy_from_slice(&from[1..3]);
            assert_eq!(Vec::from_iter(vector.iter()), expected);
        }
    }

    #[test]
    fn whole_passes_carry_into_the_high_halves() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut number = || [0, 1, 2, u64::from(u32::MAX), 1 << 32][random.usize(..5)];
            let mut plain: Vec<u64> = (0..4).map(|_| number()).collect();
            let mut vector: NarrowVec = plain.iter().copied().collect();
            let indices = [(); 3].map(|()| random.usize(..4));
            vector.increment_all(&indices, 1, |&index| index);
            indices.iter().for_each(|&index| plain[index] += 1);
            (1..4).for_each(|index| plain[index] += plain[index - 1]);
            assert_eq!(vector.accumulate(), plain[3]);
            plain[indices[0]] -= 1;
            assert_eq!(vector.decrement(indices[0]), plain[indices[0]]);
            assert_eq!(Vec::from_iter(vector.iter()), plain);
        }
    }
}
