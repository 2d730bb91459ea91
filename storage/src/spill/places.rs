//! The order in which doubtful states are sought. How long ago a state that comes again was first seen depends on the
//! model's cycles, so those places come first where most have lately been found.

use std::cmp::Reverse;

/// Places come and go, so what was found is noted under something that lasts: a piece's size, or a run's age.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// Among the recent states.
    Piece { index: usize, words: usize },
    /// The newest has the age 0.
    Run { age: usize },
}

impl Place {
    fn key(self) -> usize {
        match self {
            Self::Piece { words, .. } => words.ilog2() as usize,
            Self::Run { age } => usize::BITS as usize + age,
        }
    }
}

#[derive(Default)]
pub(super) struct Finds(Vec<usize>);

impl Finds {
    /// Places that have done equally well keep their order.
    pub fn best_first(&self, places: impl Iterator<Item = Place>) -> Vec<Place> {
        let mut places = Vec::from_iter(places);
        places.sort_by_key(|place| Reverse(self.0.get(place.key()).copied().unwrap_or(0)));
        places
    }

    pub fn note(&mut self, place: Place, found: usize) {
        self.0.resize(self.0.len().max(place.key() + 1), 0);
        self.0[place.key()] = self.0[place.key()] / 2 + found;
    }
}
