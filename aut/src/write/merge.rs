//! Every worker formats its own states, and the leader, who alone need see the file, writes them in order.
//!
//! A round ends at the first state that some worker has not formatted yet, so memory is bounded whatever the degrees.

use statemill_cluster::{Worker, WorkerId};
use statemill_graph::LocalId;

use super::ranking::Ranking;
use super::sink::Sink;
use crate::bytes;

/// What the leader receives in a round, unless that would leave a worker less or more than its range.
const ROUND_BYTES: usize = 32 << 20;
const WORKER_BYTES: std::ops::RangeInclusive<usize> = 16 << 10..=512 << 10;

/// `format` appends text of a state, may stop when the text has reached the given length, and says whether the state
/// is done. If not, it is called for the same state again.
pub fn write_in_order(
    worker: &mut Worker,
    sink: &mut Sink,
    ranking: &Ranking,
    mut format: impl FnMut(LocalId, u64, &mut Vec<u8>, usize) -> bool,
) {
    let budget = (ROUND_BYTES / worker.count()).clamp(*WORKER_BYTES.start(), *WORKER_BYTES.end());
    // For each run of consecutive states in the text: its first number, and where it starts.
    let (mut text, mut pieces) = (Vec::new(), Vec::<(u64, usize)>::new());
    let (mut position, mut received) = (0, Vec::new());
    loop {
        let mut following = None;
        while let Some((state, number)) = ranking.at(position).filter(|_| text.len() < budget && pieces.len() < budget)
        {
            if following != Some(number) {
                pieces.push((number, text.len()));
            }
            following = Some(number + 1);
            position += usize::from(format(state, number, &mut text, budget));
        }
        let unformatted = ranking.at(position).map_or(u64::MAX, |(_, number)| number);
        let news = worker.all_gather(&[unformatted, sink.has_failed().into()]);
        if news[WorkerId::LEADER.index()][1] != 0 {
            return;
        }
        let frontier = news.iter().map(|news| news[0]).min().expect("a job has a worker");

        let ready = pieces.partition_point(|&(first, _)| first <= frontier);
        let start_of = |piece: usize| pieces.get(piece).map_or(text.len(), |&(_, start)| start);
        worker.send_with(WorkerId::LEADER, |outbox| {
            for (piece, &(first, start)) in pieces[..ready].iter().enumerate() {
                outbox.push(first);
                bytes::append(outbox, &text[start..start_of(piece + 1)]);
            }
        });
        let sent = start_of(ready);
        text.drain(..sent);
        pieces.drain(..ready);
        pieces.iter_mut().for_each(|(_, start)| *start -= sent);

        received.clear();
        worker.finish([], |words| received.extend_from_slice(words));
        let mut words = &received[..];
        let mut arrived: Vec<_> =
            std::iter::from_fn(|| Some((*words.split_off_first()?, bytes::take(&mut words)?))).collect();
        arrived.sort_by_key(|&(first, _)| first);
        arrived.iter().for_each(|(_, piece)| sink.write(piece));
        if frontier == u64::MAX {
            return;
        }
        worker.report(Some(position as f64 / ranking.numbers.len().max(1) as f64), || {
            format!("writing state {frontier}")
        });
    }
}
