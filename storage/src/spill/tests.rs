//! The set against a map, with blocks and extents that are tiny in tests.

use std::collections::HashMap;

use super::*;

#[test]
fn every_state_has_one_number_through_flushes_merges_and_widenings() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut words, tag_words) = (random.usize(1..12), seed as usize % 2);
        let flush_rate = random.u32(2..20);
        let mut set = SpilledSet::new(StateTable::new(words), tag_words, 1 << random.u32(6..20), folder.path());
        let (mut numbers, mut seen) = (HashMap::new(), Vec::<Vec<u64>>::new());
        let padded = |state: &[u64], words| [state, &vec![0; words - state.len()]].concat();
        for _ in 0..60 {
            let (mut batch, mut records) = (Vec::new(), Vec::new());
            for tag in 0..random.u64(..200) {
                let state = match random.choice(&seen).filter(|_| random.bool()) {
                    // Steps from known states make the same differences again, as a model's do.
                    Some(state) if random.u8(..4) == 0 => [&[state[0].wrapping_add(1)], &state[1..words]].concat(),
                    Some(state) => state[..words].to_vec(),
                    None => (0..words).map(|_| random.u64(..4).wrapping_neg() << (random.u32(..3) * 31)).collect(),
                };
                records.extend(state.iter().chain(&[tag][..tag_words]));
                batch.push(padded(&state, 80));
            }
            let mut answers = Vec::new();
            set.receive(&records);
            set.sift(|tags, number| answers.push((tags[0], number)));
            for number in seen.len() as u32..set.log().len() as u32 {
                let mut state = vec![0; 80];
                set.log().read(number, &mut state[..words]);
                assert!(batch.contains(&state) && numbers.insert(state.clone(), number).is_none(), "seed {seed}");
                seen.push(state);
            }
            let expected: Vec<_> = (0..).zip(batch.iter().map(|state| numbers[state])).collect();
            assert_eq!(answers, expected[..tag_words * batch.len()], "seed {seed}");
            match random.u32(..30) {
                0 => {
                    words += 1;
                    set.widen(words);
                }
                29 => {
                    set.flush();
                    for _ in 0..random.u32(..100) {
                        let state = padded(&[random.u64(..)], 80);
                        set.add(&state[..words]);
                        numbers.insert(state.clone(), seen.len() as u32);
                        seen.push(state);
                    }
                    set.flush_added();
                }
                turn if turn < flush_rate => set.flush(),
                _ => {}
            }
        }
        let mut state = vec![0; words];
        for (number, expected) in (0..).zip(&seen) {
            set.log().read(number, &mut state);
            assert_eq!(state, expected[..words], "seed {seed}");
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
