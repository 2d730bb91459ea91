//! How a state is taken to its representative: by stages, each of which keeps the least of a few images.
//!
//! Interchangeable blocks are sorted by a network of such stages; a ring or a small group is one stage. Whatever the
//! stages are, the result lies in the state's orbit. It is the same for the whole orbit in those plain cases.

use std::collections::{BTreeMap, BTreeSet};

use statemill_model::Valuation;

use super::permutation::Permutation;
use super::search::{Level, transversal};
use super::sorts::Sorts;

/// The most cells that all stages together may move. Every step pays for them, and so does the compiler.
pub const MOST_MOVES: usize = 1 << 15;
/// A group of this size may be listed in full.
const SMALL_GROUP: usize = 72;

pub struct Stage {
    /// All that can change, in the order in which states are compared.
    pub cells: Vec<usize>,
    pub elements: Vec<Permutation>,
}

impl Stage {
    fn new<Rank: Ord>(elements: Vec<Permutation>, cells: Cells, rank: impl Fn(usize) -> Rank) -> Self {
        let mut changing: BTreeSet<_> = elements.iter().flat_map(Permutation::moved_cells).collect();
        let is_renamed = |&cell: &usize| {
            elements.iter().any(|element| element.moved_values(cells.sorts.of_cell(cell)).next().is_some())
        };
        changing
            .extend(cells.sorts.sorted_cells().iter().copied().filter(|&cell| cell < cells.count).filter(is_renamed));
        let mut cells = Vec::from_iter(changing);
        cells.sort_by_key(|&cell| rank(cell));
        Self { cells, elements }
    }

    fn moves(&self) -> usize {
        self.cells.len() * self.elements.len()
    }

    /// The least image of the state and the element that gives it, unless the state itself is least.
    pub fn improve(&self, sorts: &Sorts, state: &[i64]) -> Option<(Valuation, &Permutation)> {
        let key = |state: &[i64]| Vec::from_iter(self.cells.iter().map(|&cell| state[cell]));
        let images = self.elements.iter().map(|element| (element.apply(sorts, state), element));
        images.min_by_key(|(image, _)| key(image)).filter(|(image, _)| key(image) < key(state))
    }
}

/// The cells of a state.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub count: usize,
    pub sorts: &'a Sorts,
}

/// Later levels act within what earlier ones move about, so their stages come first.
pub fn stages(levels: &[Level], cells: Cells) -> Vec<Stage> {
    let (mut by_level, mut room) = (Vec::new(), MOST_MOVES);
    for (depth, level) in levels.iter().enumerate() {
        let stages = match level {
            Level::Blocks(exchanges) => sorting(exchanges, cells, room),
            Level::Orbit(cell, generators) => {
                let elements = transversal(*cell, generators, room);
                let most = SMALL_GROUP.max(2 * elements.len());
                let whole = whole_group(&levels[depth..], most, room).map(|group| least_of(group, cells));
                if let Some(whole) = whole.filter(|whole| whole.moves() <= room) {
                    by_level.push(vec![whole]);
                    break;
                }
                Vec::from_iter(Some(least_of(elements.into_values(), cells)).filter(|stage| stage.moves() <= room))
            }
        };
        room -= stages.iter().map(Stage::moves).sum::<usize>();
        by_level.push(stages);
    }
    by_level.into_iter().rev().flatten().filter(|stage| stage.moves() > 0).collect()
}

fn least_of(elements: impl IntoIterator<Item = Permutation>, cells: Cells) -> Stage {
    Stage::new(elements.into_iter().filter(|element| *element != Permutation::default()).collect(), cells, |cell| cell)
}

fn whole_group(levels: &[Level], most: usize, most_moves: usize) -> Option<BTreeSet<Permutation>> {
    let (mut group, mut pending) = (BTreeSet::from([Permutation::default()]), vec![Permutation::default()]);
    let mut moves = 0;
    while let Some(element) = pending.pop() {
        for generator in levels.iter().flat_map(Level::generators) {
            let product = element.then(generator);
            if group.insert(product.clone()) {
                moves += product.moved_cells().count();
                pending.push(product);
            }
            if group.len() > most || moves > most_moves {
                return None;
            }
        }
    }
    Some(group)
}

/// Sorts as many of the blocks as there is room for.
fn sorting(exchanges: &[Permutation], cells: Cells, room: usize) -> Vec<Stage> {
    let ranks = ranks(exchanges, cells.sorts);
    let exchange = |(low, high): (usize, usize)| {
        let element = match low.checked_sub(1).map(|low| &exchanges[low]) {
            Some(with_low) => with_low.then(&exchanges[high - 1]).then(with_low),
            None => exchanges[high - 1].clone(),
        };
        Stage::new(vec![element], cells, |cell| ranks.get(&cell))
    };
    let moves = (1..=exchanges.len()).map(|high| exchange((0, high)).moves()).max().unwrap_or(0);
    let counts: Vec<_> = (2..=exchanges.len() + 1).collect();
    let blocks = 1 + counts.partition_point(|&blocks| merge_exchange(blocks).len() * moves <= room);
    let mut left = Some(room);
    let fits = |stage: &Stage| {
        left = left.and_then(|left| left.checked_sub(stage.moves()));
        left.is_some()
    };
    merge_exchange(blocks).into_iter().map(exchange).take_while(fits).collect()
}

/// An order of the moved cells under which every two blocks are compared alike: first by their plain cells, then by
/// those that hold pids, then by cells that belong to no one block. Cells outside, which may name a block, come before.
fn ranks(exchanges: &[Permutation], sorts: &Sorts) -> BTreeMap<usize, (u8, usize, usize)> {
    let mut ranks: BTreeMap<_, _> =
        exchanges.iter().flat_map(Permutation::moved_cells).map(|it| (it, (2, 0, it))).collect();
    let is_in_first_block = |&cell: &usize| match exchanges {
        [one, others @ ..] if !others.is_empty() => {
            others.iter().all(|other| other.cell(cell) != cell && other.cell(one.cell(cell)) == one.cell(cell))
        }
        _ => cell < exchanges[0].cell(cell),
    };
    for cell in exchanges[0].moved_cells().filter(is_in_first_block) {
        let copies = [cell].into_iter().chain(exchanges.iter().map(|exchange| exchange.cell(cell)));
        let holds_pids = u8::from(sorts.of_cell(cell).is_some());
        ranks.extend(copies.enumerate().map(|(block, copy)| (copy, (holds_pids, block, cell))));
    }
    ranks
}

/// The comparators of Batcher's odd-even merge sort.
fn merge_exchange(count: usize) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for run in (0..).map(|power| 1usize << power).take_while(|&run| run < count) {
        for gap in (0..=run.ilog2()).map(|halvings| run >> halvings) {
            let lows = (gap % run..count - gap).filter(|low| (low - gap % run) / gap % 2 == 0);
            pairs.extend(lows.filter(|low| low / (2 * run) == (low + gap) / (2 * run)).map(|low| (low, low + gap)));
        }
    }
    pairs
}
