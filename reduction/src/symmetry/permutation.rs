//! Permutations of cells, of the values of variables that hold pids, and of nodes.

use std::collections::BTreeMap;

use statemill_model::{NodeId, Valuation};

use super::sorts::{Sort, Sorts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point {
    Cell(usize),
    Value(Sort, i64),
    Node(NodeId),
}

/// Holds only the points that it moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permutation(BTreeMap<Point, Point>);

impl FromIterator<(Point, Point)> for Permutation {
    fn from_iter<Pairs: IntoIterator<Item = (Point, Point)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().filter(|(from, to)| from != to).collect())
    }
}

impl Permutation {
    pub fn moves(&self) -> impl Iterator<Item = (Point, Point)> {
        self.0.iter().map(|(&from, &to)| (from, to))
    }

    pub fn moved_cells(&self) -> impl Iterator<Item = usize> {
        self.0.keys().map_while(|point| if let Point::Cell(cell) = point { Some(*cell) } else { None })
    }

    pub fn moved_values(&self, sort: Option<Sort>) -> impl Iterator<Item = i64> {
        let of_sort = move |sort| self.0.range(Point::Value(sort, i64::MIN)..=Point::Value(sort, i64::MAX));
        let value = |(point, _): (&Point, _)| if let Point::Value(_, value) = point { Some(*value) } else { None };
        sort.into_iter().flat_map(of_sort).filter_map(value)
    }

    fn image(&self, point: Point) -> Point {
        self.0.get(&point).copied().unwrap_or(point)
    }

    pub fn cell(&self, cell: usize) -> usize {
        if let Point::Cell(image) = self.image(Point::Cell(cell)) { image } else { cell }
    }

    pub fn value(&self, sort: Option<Sort>, value: i64) -> i64 {
        if let Some(Point::Value(_, image)) = sort.map(|sort| self.image(Point::Value(sort, value))) {
            image
        } else {
            value
        }
    }

    pub fn node(&self, node: NodeId) -> NodeId {
        if let Point::Node(image) = self.image(Point::Node(node)) { image } else { node }
    }

    pub fn then(&self, other: &Self) -> Self {
        self.0.keys().chain(other.0.keys()).map(|&point| (point, other.image(self.image(point)))).collect()
    }

    pub fn inverse(&self) -> Self {
        self.moves().map(|(from, to)| (to, from)).collect()
    }

    pub fn is_involution(&self) -> bool {
        self.moves().all(|(from, to)| self.image(to) == from)
    }

    /// The part that acts on a state with so many cells.
    pub fn on_states(&self, cells: usize) -> Self {
        let acts = |point| matches!(point, Point::Value(..)) || point < Point::Cell(cells);
        self.moves().filter(|&(from, _)| acts(from)).collect()
    }

    pub fn apply(&self, sorts: &Sorts, state: &[i64]) -> Valuation {
        let mut image = state.to_vec();
        for &cell in sorts.sorted_cells().iter().take_while(|&&cell| cell < state.len()) {
            image[cell] = self.value(sorts.of_cell(cell), state[cell]);
        }
        for cell in self.moved_cells().take_while(|&cell| cell < state.len()) {
            image[self.cell(cell)] = self.value(sorts.of_cell(cell), state[cell]);
        }
        image
    }
}
