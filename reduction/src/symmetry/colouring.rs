//! Colour refinement with individualisation, in the manner of nauty and saucy.
//!
//! A class is named by where it starts in the order of the vertices. That depends on the shape of the graph alone, so
//! two colourings that an automorphism maps to each other name their classes alike.

use super::sketch::{Sketch, Vertex, scatter};

pub type Class = u32;

#[derive(Clone)]
pub struct Colouring {
    order: Vec<Vertex>,
    positions: Vec<u32>,
    classes: Vec<Class>,
    ends: Vec<u32>,
}

impl Colouring {
    pub fn class(&self, vertex: Vertex) -> Class {
        self.classes[vertex as usize]
    }

    pub fn members(&self, class: Class) -> &[Vertex] {
        &self.order[class as usize..self.ends[class as usize] as usize]
    }

    pub fn peers(&self, vertex: Vertex) -> &[Vertex] {
        self.members(self.class(vertex))
    }

    fn put(&mut self, vertex: Vertex, position: u32) {
        let (from, other) = (self.positions[vertex as usize], self.order[position as usize]);
        self.order.swap(from as usize, position as usize);
        (self.positions[other as usize], self.positions[vertex as usize]) = (from, position);
    }
}

pub struct Refiner<'s> {
    sketch: &'s Sketch,
    /// For each vertex, a hash of its edges into the class at hand; 0 if there is none.
    weights: Vec<u64>,
    is_pending: Vec<bool>,
    pending: Vec<Class>,
    pub work: usize,
}

impl<'s> Refiner<'s> {
    /// With the coarsest stable colouring.
    pub fn new(sketch: &'s Sketch) -> (Self, Colouring) {
        let count = sketch.colours.len();
        let (weights, is_pending) = (vec![0; count], vec![false; count]);
        let mut refiner = Self { sketch, weights, is_pending, pending: Vec::new(), work: 0 };
        let order: Vec<_> = (0..count as Vertex).collect();
        let mut colouring =
            Colouring { positions: order.clone(), order, classes: vec![0; count], ends: vec![count as u32; count] };
        let mut keyed: Vec<_> = (0..).zip(&sketch.colours).map(|(vertex, &colour)| (0, colour, vertex)).collect();
        keyed.sort_unstable();
        refiner.enqueue(0);
        refiner.split(&mut colouring, &keyed);
        refiner.refine(&mut colouring);
        (refiner, colouring)
    }

    /// Gives the vertex a class of its own. The result is a hash of all the splits that follow.
    pub fn single_out(&mut self, colouring: &mut Colouring, vertex: Vertex) -> u64 {
        self.split(colouring, &[(colouring.class(vertex), 1, vertex)]);
        self.refine(colouring)
    }

    fn enqueue(&mut self, class: Class) {
        if !std::mem::replace(&mut self.is_pending[class as usize], true) {
            self.pending.push(class);
        }
    }

    fn refine(&mut self, colouring: &mut Colouring) -> u64 {
        let (mut trace, mut touched) = (0, Vec::new());
        while let Some(splitter) = self.pending.pop() {
            self.is_pending[splitter as usize] = false;
            for &member in colouring.members(splitter) {
                self.work += 1 + self.sketch.arcs(member).len();
                for &(vertex, label) in self.sketch.arcs(member) {
                    if colouring.peers(vertex).len() > 1 {
                        let weight = &mut self.weights[vertex as usize];
                        touched.extend((*weight == 0).then(|| (colouring.class(vertex), 0, vertex)));
                        *weight += 1 + (scatter(label) >> 32);
                    }
                }
            }
            touched.iter_mut().for_each(|it| it.1 = std::mem::take(&mut self.weights[it.2 as usize]));
            touched.sort_unstable();
            trace = touched.iter().fold(trace, |trace, (class, weight, _)| scatter((trace, class, weight)));
            touched.chunk_by(|one, other| one.0 == other.0).for_each(|of_class| self.split(colouring, of_class));
            touched.clear();
        }
        trace
    }

    /// Splits some members off their class, by their keys, in which order they come. As in Hopcroft's algorithm, the
    /// largest part need not split others.
    fn split(&mut self, colouring: &mut Colouring, keyed: &[(Class, u64, Vertex)]) {
        let class = keyed[0].0;
        let end = colouring.ends[class as usize];
        let mut position = end - keyed.len() as u32;
        colouring.ends[class as usize] = position;
        for part in keyed.chunk_by(|one, other| one.1 == other.1) {
            let start = position;
            for &(.., vertex) in part {
                colouring.put(vertex, position);
                colouring.classes[vertex as usize] = start;
                position += 1;
            }
            colouring.ends[start as usize] = position;
        }
        let next = |&part: &Class| Some(colouring.ends[part as usize]).filter(|&next| next < end);
        let parts = || std::iter::successors(Some(class), next);
        let largest = parts().max_by_key(|&part| colouring.members(part).len());
        let spared = largest.filter(|_| !self.is_pending[class as usize]);
        parts().filter(|&part| Some(part) != spared).for_each(|part| self.enqueue(part));
    }
}
