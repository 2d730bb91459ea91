//! Numbers states densely in the order of their names. Up to 64 neighbouring names travel as one mask.

use statemill_cluster::Worker;
use statemill_graph::{Courier, LocalId, NarrowVec, Numbering, StateId, Stretch};

pub struct Ranking {
    /// For each of this worker's states, how many states of the whole job have a smaller name.
    pub numbers: NarrowVec,
    order: Order,
}

/// This worker's states by name, unless that is how they stand.
struct Order(Option<Vec<u32>>);

impl Order {
    #[inline]
    fn state(&self, position: usize) -> usize {
        self.0.as_ref().map_or(position, |order| order[position] as usize)
    }
}

impl Ranking {
    /// Collective.
    pub fn new(worker: &mut Worker, names: &NarrowVec) -> Self {
        let (count, numbering) = (names.len(), Numbering::new(worker));
        let order = Order((!(0..count).map(|state| names.get(state)).is_sorted()).then(|| {
            let mut order: Vec<_> = (0..count as u32).collect();
            order.sort_unstable_by_key(|&state| names.get(state as usize));
            order
        }));
        let name = |position| names.get(order.state(position));
        let group = |first: usize| (first..count).take_while(move |&position| name(position) / 64 == name(first) / 64);
        let firsts: Vec<_> = (0..count).filter(|&at| at == 0 || name(at - 1) / 64 != name(at) / 64).collect();
        let stretch = Stretch::sort(worker, firsts.len(), [1, 2], |index, record| {
            let first = firsts[index];
            let mask = group(first).fold(0, |mask, position| mask | 1 << (name(position) % 64));
            record.copy_from_slice(&[name(first) / 64, mask, numbering.global(LocalId(first as u32)).0]);
        });

        let own = stretch.records().map(|record| u64::from(record[1].count_ones())).sum();
        let mut before = Stretch::sum_before(worker, own);
        let mut numbers = NarrowVec::zeros(count);
        let mut number_group = |[first, before, mask]: [u64; 3]| {
            for position in group(first as usize) {
                let smaller = mask & ((1 << (name(position) % 64)) - 1);
                numbers.set(order.state(position), before + u64::from(smaller.count_ones()));
            }
        };
        let mut courier = Courier::new(worker);
        let (mut records, mut alike) = (stretch.records().peekable(), Vec::new());
        while let Some(record) = records.next() {
            alike.push(record);
            if records.peek().is_none_or(|next| next[0] != record[0]) {
                let mask = alike.iter().fold(0, |mask, record| mask | record[1]);
                for first in alike.drain(..).map(|record| StateId(record[2])) {
                    let reply = [numbering.local(first).0.into(), before, mask];
                    courier.post(numbering.owner(first), reply, &mut number_group);
                }
                before += u64::from(mask.count_ones());
            }
        }
        courier.finish([], number_group);
        Self { numbers, order }
    }

    /// This worker's state with the `position`-th least number, and that number.
    #[inline]
    pub fn at(&self, position: usize) -> Option<(LocalId, u64)> {
        let state = (position < self.numbers.len()).then(|| self.order.state(position))?;
        Some((LocalId(state as u32), self.numbers.get(state)))
    }
}
