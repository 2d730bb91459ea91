//! Which worker owns a state.

use statemill_cluster::WorkerId;

/// The top bits of a weighted sum of a state's words are its bucket. Buckets are dealt to workers in ranges.
const BUCKET_BITS: u32 = 24;
/// The words' weights are its powers.
const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

/// Its top bits only have to spread evenly, which takes half the work of a hash that tells states apart. A bit moves only those
/// above it, but layouts fill words from the lowest. Zero words at the end do not count, so a state keeps its owner when
/// all states grow by a word.
#[inline(always)]
pub(crate) fn weighted_sum(state: &[u64]) -> u64 {
    let (mut sum, mut weight) = (0u64, BASE);
    for word in state {
        (sum, weight) = (sum.wrapping_add(word.wrapping_mul(weight)), weight.wrapping_mul(BASE));
    }
    sum
}

#[inline(always)]
pub(crate) fn owner(state: &[u64], workers: usize) -> WorkerId {
    let bucket = weighted_sum(state) >> (u64::BITS - BUCKET_BITS);
    WorkerId(((bucket * workers as u64) >> BUCKET_BITS) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_anywhere_in_a_state_are_dealt_evenly() {
        let mut random = fastrand::Rng::with_seed(1);
        for (words, workers) in [1, 2, 5, 40].into_iter().flat_map(|words| [2, 3, 16].map(|workers| (words, workers))) {
            for _ in 0..20 {
                let mut fields = Vec::from_iter(0..words * 16);
                random.shuffle(&mut fields);
                let mut loads = vec![0; workers];
                for digits in 0..1 << 12 {
                    let mut state = vec![0; words];
                    for (digit, field) in fields[..4].iter().enumerate() {
                        state[field / 16] |= (digits >> (3 * digit) & 7) << (field % 16 * 4);
                    }
                    loads[owner(&state, workers).index()] += 1;
                }
                assert!(loads.iter().all(|load| load * workers < 5 << 10), "{:?}: {loads:?}", &fields[..4]);
            }
        }
    }
}
