//! Which sequences of hops make the counterexample: the likeliest whole ones if few will do, and else beginnings.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use statemill_chain::Rational;

use super::folding::Folded;
use super::{Effort, MAX_PATHS, TooLarge};

/// The paths that enter components at these states, and then reach the goal.
#[derive(Clone)]
pub(super) struct Rail {
    pub entries: Vec<usize>,
    pub mass: Rational,
    /// The product of its hops.
    product: Rational,
    /// Whether it is to stay as it is.
    is_final: bool,
}

type Enough<'a> = &'a dyn Fn(&Rational) -> bool;

/// In descending order of mass. None could be left out.
pub(super) fn select(
    folded: &Folded,
    start: usize,
    is_enough: Enough,
    effort: &mut Effort,
) -> Result<Vec<Rail>, TooLarge> {
    assert!(is_enough(&folded.total[start]), "exact arithmetic confirms a violation");
    let whole = likeliest(folded, start, is_enough, effort)?;
    whole.map_or_else(|| beginnings(folded, start, is_enough, effort), Ok)
}

/// Each next one leaves an earlier one at some hop, and goes on in the best way.
fn likeliest(
    folded: &Folded,
    start: usize,
    is_enough: Enough,
    effort: &mut Effort,
) -> Result<Option<Vec<Rail>>, TooLarge> {
    let (mut rails, mut sum) = (Vec::<Rail>::new(), Rational::ZERO);
    // The mass; the earlier rail and how many entries it shares; the next entry, and the product of the hops to that.
    let mut open = BinaryHeap::from([(folded.best[start].0.clone(), Reverse((0, 0, start)), Rational::ONE)]);
    while !is_enough(&sum) {
        if rails.len() == MAX_PATHS {
            return Ok(None);
        }
        let (mass, Reverse((earlier, shared, mut last)), mut product) = open.pop().expect("all rails are enough");
        let mut entries = rails.get(earlier).map_or(Vec::new(), |rail| rail.entries[..shared].to_vec());
        entries.push(last);
        while last != folded.goal {
            let best = folded.best[last].1;
            for (&other, probability) in folded.hops[last].iter().filter(|&(&next, _)| next != best) {
                let product = effort.product(&product, probability)?;
                let mass = effort.product(&product, &folded.best[other].0)?;
                open.push((mass, Reverse((rails.len(), entries.len(), other)), product));
            }
            (product, last) = (effort.product(&product, &folded.hops[last][&best])?, best);
            entries.push(last);
        }
        sum += &mass;
        rails.push(Rail { entries, mass, product, is_final: true });
    }
    Ok(Some(rails))
}

/// Splits the heaviest rail by its next hop, again and again, unless too many would then be needed.
fn beginnings(folded: &Folded, start: usize, is_enough: Enough, effort: &mut Effort) -> Result<Vec<Rail>, TooLarge> {
    let mut sum = folded.total[start].clone();
    let mut rails = vec![Rail { entries: vec![start], mass: sum.clone(), product: Rational::ONE, is_final: false }];
    while let Some(heaviest) = rails.iter().position(|rail| !rail.is_final) {
        let mut finer = rails.clone();
        let Rail { entries, product, .. } = finer.remove(heaviest);
        for (&next, probability) in &folded.hops[entries[entries.len() - 1]] {
            let product = effort.product(&product, probability)?;
            let mass = effort.product(&product, &folded.total[next])?;
            let place = finer.partition_point(|rail| rail.mass >= mass);
            let entries = [&entries[..], &[next]].concat();
            finer.insert(place, Rail { entries, mass, product, is_final: next == folded.goal });
        }
        let mut rest = sum.clone();
        while let Some(lightest) = finer.pop_if(|lightest| is_enough(&(&rest - &lightest.mass))) {
            rest -= lightest.mass;
        }
        if finer.len() <= MAX_PATHS {
            (rails, sum) = (finer, rest);
        } else {
            rails[heaviest].is_final = true;
        }
    }
    Ok(rails)
}
