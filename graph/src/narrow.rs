//! A vector of 64-bit numbers that takes 32 bits for each while they all fit.

#[derive(Clone, Debug, Default)]
pub struct NarrowVec {
    low: Vec<u32>,
    /// Empty until a number needs it; then as long as `low`.
    high: Vec<u32>,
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

    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        u64::from(self.low[index]) | self.high.get(index).map_or(0, |&high| u64::from(high) << 32)
    }

    #[inline]
    pub fn set(&mut self, index: usize, value: u64) {
        self.low[index] = value as u32;
        self.set_high(index, value);
    }

    #[inline]
    pub fn push(&mut self, value: u64) {
        self.low.push(value as u32);
        self.set_high(self.low.len() - 1, value);
    }

    pub fn truncate(&mut self, length: usize) {
        for half in [&mut self.low, &mut self.high] {
            half.truncate(length);
            half.shrink_to_fit();
        }
    }

    #[inline]
    fn set_high(&mut self, index: usize, value: u64) {
        if value >> 32 != 0 || !self.high.is_empty() {
            self.high.resize(self.low.len(), 0);
            self.high[index] = (value >> 32) as u32;
        }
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
}
