//! Sorts records across workers by sampling: each worker ends up with one stretch of the whole order.

use statemill_cluster::{Worker, WorkerId};

const SAMPLES_PER_WORKER: u64 = 64;
const POLL_INTERVAL: usize = 1024;

/// One worker's stretch. It follows those of the workers before it, and records with equal keys are in the same one.
pub struct Stretch {
    words: Vec<u64>,
    width: usize,
    order: Vec<u32>,
}

impl Stretch {
    /// Collective. `fill` writes each of this worker's `count` records, whose first `key_words` words are its key.
    pub fn sort(
        worker: &mut Worker,
        count: usize,
        [key_words, other_words]: [usize; 2],
        fill: impl Fn(usize, &mut [u64]),
    ) -> Self {
        let (width, workers) = (key_words + other_words, worker.count());
        let mut record = vec![0; width];
        let [total] = worker.sum([count as u64]);
        let mut own_samples = Vec::new();
        for index in (0..count).step_by((total / SAMPLES_PER_WORKER / workers as u64).max(1) as usize) {
            fill(index, &mut record);
            own_samples.extend_from_slice(&record[..key_words]);
        }
        let samples = worker.all_gather(&own_samples).concat();
        let mut samples: Vec<_> = samples.chunks_exact(key_words).collect();
        samples.sort_unstable();
        let splitters: Vec<_> = (1..workers).filter_map(|to| samples.get(to * samples.len() / workers)).collect();

        let mut words = Vec::new();
        for index in 0..count {
            fill(index, &mut record);
            let to = splitters.partition_point(|&&splitter| splitter <= &record[..key_words]);
            worker.send(WorkerId(to as u32), &record);
            if index % POLL_INTERVAL == 0 {
                worker.poll(|batch| words.extend_from_slice(batch));
            }
        }
        worker.finish([], |batch| words.extend_from_slice(batch));
        let received = u32::try_from(words.len() / width).expect("a worker's records are numbered in 32 bits");
        let mut order: Vec<_> = (0..received).collect();
        // The stable sort merges the runs that senders often have in order already.
        order.sort_by_key(|&index| &words[index as usize * width..][..key_words]);
        Self { words, width, order }
    }

    pub fn records(&self) -> impl ExactSizeIterator<Item = &[u64]> + Clone {
        self.order.iter().map(|&index| &self.words[index as usize * self.width..][..self.width])
    }

    /// Collective. The sum of `own` over the workers before this one.
    pub fn sum_before(worker: &mut Worker, own: u64) -> u64 {
        worker.all_gather(&[own]).concat()[..worker.id().index()].iter().sum()
    }
}
