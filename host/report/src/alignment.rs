//! Lines up two sequences, in time that grows little faster than their length.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, capture_diff_slices};

/// An exact alignment is quadratic at worst, so a longer changed stretch is first cut at its landmarks.
const LONGEST_ALIGNED: usize = 256;

/// An index on each side. Two items that are paired need not be equal.
pub(crate) type Positions = (Option<usize>, Option<usize>);

pub(crate) fn align<T: Ord>(before: &[T], after: &[T]) -> Vec<Positions> {
    if before.is_empty() || after.is_empty() || before == after {
        return side_by_side(0..before.len(), 0..after.len()).collect();
    }
    let mut numbers = BTreeMap::new();
    let [before, after] = [before, after].map(|items| {
        let number = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        items.iter().map(number).collect::<Vec<_>>()
    });
    let is_long = before.len().max(after.len()) > LONGEST_ALIGNED;
    let cuts = if is_long { landmarks(&before, &after, numbers.len()) } else { Vec::new() };
    let (mut positions, mut from) = (Vec::new(), (0, 0));
    for to in cuts.into_iter().chain([(before.len(), after.len())]) {
        let found = align_stretch(&before[from.0..to.0], &after[from.1..to.1]).into_iter();
        positions.extend(found.map(|(old, new)| (old.map(|old| old + from.0), new.map(|new| new + from.1))));
        from = to;
    }
    positions
}

/// The longest run, in order on both sides, of items that occur once on each.
fn landmarks(before: &[usize], after: &[usize], distinct: usize) -> Vec<(usize, usize)> {
    let mut seen = vec![(0, 0, 0); distinct];
    before.iter().for_each(|item| seen[*item].0 += 1);
    for (new, item) in after.iter().enumerate() {
        seen[*item] = (seen[*item].0, seen[*item].1 + 1, new);
    }
    let place = |old: usize| seen[before[old]].2;
    // `ends[n]` ends the best run of n + 1 so far.
    let (mut ends, mut previous) = (Vec::new(), vec![None; before.len()]);
    for old in (0..before.len()).filter(|old| matches!(seen[before[*old]], (1, 1, _))) {
        let length = ends.partition_point(|end| place(*end) < place(old));
        previous[old] = ends[..length].last().copied();
        if length == ends.len() { ends.push(old) } else { ends[length] = old }
    }
    let backwards = std::iter::successors(ends.last().copied(), |old| previous[*old]);
    let mut run: Vec<_> = backwards.map(|old| (old, place(old))).collect();
    run.reverse();
    run
}

fn align_stretch(before: &[usize], after: &[usize]) -> Vec<Positions> {
    let head = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    let backwards = before[head..].iter().rev().zip(after[head..].iter().rev());
    let tail = backwards.take_while(|(old, new)| old == new).count();
    let (old, new) = (head..before.len() - tail, head..after.len() - tail);
    let mut positions: Vec<_> = side_by_side(0..head, 0..head).collect();
    if old.is_empty() || new.is_empty() || old.len().max(new.len()) > LONGEST_ALIGNED {
        positions.extend(side_by_side(old.clone(), new.clone()));
    } else {
        let shifted = |range: Range<usize>| range.start + head..range.end + head;
        for stretch in capture_diff_slices(Algorithm::Myers, &before[old.clone()], &after[new.clone()]) {
            positions.extend(side_by_side(shifted(stretch.old_range()), shifted(stretch.new_range())));
        }
    }
    positions.extend(side_by_side(old.end..before.len(), new.end..after.len()));
    positions
}

fn side_by_side(mut old: Range<usize>, mut new: Range<usize>) -> impl Iterator<Item = Positions> {
    (0..old.len().max(new.len())).map(move |_| (old.next(), new.next()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_appears_once_and_in_order() {
        for (length, modulus) in [(5, 3), (200, 7), (2000, 5), (2000, 2003), (2000, 1500)] {
            let before: Vec<usize> = (0..length).map(|n| n * 31 % modulus).collect();
            let after: Vec<usize> = (0..length + 9).map(|n| n * 17 % modulus).collect();
            let positions = align(&before, &after);
            assert!(positions.iter().filter_map(|pair| pair.0).eq(0..before.len()));
            assert!(positions.iter().filter_map(|pair| pair.1).eq(0..after.len()));
        }
    }
}
