//! The table numbers states as a plain map does, at every width, through growth and widening.

use std::collections::{HashMap, HashSet};

use statemill_storage::StateTable;

#[test]
fn table_agrees_with_a_map() {
    for (seed, first_words) in [1, 2, 3, 4, 6, 11, 13, 40, 300].into_iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut table = StateTable::new(first_words);
        let mut numbers = HashMap::new();
        let mut states: Vec<Vec<u64>> = vec![vec![0; first_words + 1]];
        for round in 0..40 {
            if round == 20 {
                table.widen(first_words + 1);
            }
            if round == 30 {
                table.drop_index();
            }
            let words = table.words();
            let (mut batch, mut expected) = (Vec::new(), Vec::new());
            for position in 0..[0, 1, 5, 30, 2000][random.usize(..5)] {
                let mut state = states[random.usize(..states.len())].clone();
                state[random.usize(..words)] ^= random.u64(..2) << random.u32(..64);
                batch.extend(state[..words].iter().chain([&position]));
                let fresh = numbers.len() as u32;
                expected.push((position, *numbers.entry(state.clone()).or_insert(fresh)));
                states.push(state);
            }
            let mut found = Vec::new();
            table.insert_batch(&batch, words + 1, |rest, number| found.push((rest[0], number)));
            assert_eq!(found, expected, "{first_words} words, round {round}");
        }
        assert_eq!(table.len(), numbers.len());
        let mut read = vec![0; table.words()];
        for (state, number) in numbers {
            table.read(number, &mut read);
            assert_eq!(read, state);
        }
    }
}

#[test]
fn the_first_of_each_state_is_told_new() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let words = random.usize(1..5);
        let (mut table, mut seen) = (StateTable::new(words), HashSet::new());
        for _ in 0..8 {
            let values = Vec::from_iter((0..[0, 1, 63, 64, 65, 500][random.usize(..6)]).map(|_| random.u64(..900)));
            let states = Vec::from_iter(values.iter().flat_map(|&value| vec![value; words]));
            let (mut news, mut expected) = (vec![7], vec![7]);
            table.insert_telling(&states, &mut news);
            for values in values.chunks(64) {
                expected.push((0..).zip(values).map(|(bit, &value)| u64::from(seen.insert(value)) << bit).sum());
            }
            assert_eq!(news, expected, "seed {seed}");
        }
    }
}

#[test]
fn states_keep_their_numbers_when_the_index_is_dropped() {
    for count in [3, 5000] {
        let mut table = StateTable::new(1);
        (0..count).for_each(|state| _ = table.insert(&[state]));
        table.drop_index();
        assert_eq!((table.insert(&[2]), table.insert(&[count])), (2, count as u32));
    }
}

#[test]
fn states_added_as_new_are_found() {
    for (words, count) in [(1, 5), (1, 767), (1, 768), (2, 769), (3, 20_000)] {
        let mut table = StateTable::new(words);
        (0..count).for_each(|number| table.add_new(&vec![number; words]));
        assert!((0..count + 9).all(|number| u64::from(table.insert(&vec![number; words])) == number));
    }
}

#[test]
fn work_done_ahead_changes_no_state() {
    for (words, count) in [(2, 400_000), (3, 150_000), (13, 50_000)] {
        let mut random = fastrand::Rng::with_seed(words as u64);
        let state = |number: u64| Vec::from_iter((0..words).map(|word| !(number >> word)));
        let (mut table, mut collapsed, mut touched) = (StateTable::new(words), 0, 0);
        for number in 0..count {
            assert_eq!(u64::from(table.insert(&state(number))), number);
            if random.u32(..200) == 0 {
                while table.collapse_ahead() {
                    collapsed += 1;
                }
                while table.touch_ahead() {
                    touched += 1;
                }
            }
        }
        assert_eq!((collapsed > 0, touched), if words == 2 { (false, 3) } else { (true, 0) });
        assert!((0..count).all(|number| u64::from(table.insert(&state(number))) == number));
    }
}

#[test]
fn states_keep_their_numbers_under_any_forecast() {
    for (words, share) in [(1, 0.0), (2, 0.5), (3, 0.3), (1, 7.0)] {
        let state = |number: u64| vec![number * number * 977; words];
        let mut table = StateTable::new(words);
        table.expect_growth(share);
        for _ in 0..2 {
            assert!((0..70_000).all(|number| u64::from(table.insert(&state(number))) == number));
        }
    }
}
