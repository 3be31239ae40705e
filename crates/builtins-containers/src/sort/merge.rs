//! A stable merge sort for comparisons that are slow, can fail and may contradict themselves.
//!
//! It finds natural runs, lengthens short ones by binary insertion, merges them in Munro and Wild's
//! powersort order, and gallops through lopsided merges, all to call `less` as rarely as it can.
//!
//! Invariant: whatever `less` returns, the slice ends as a permutation of what it held.

/// Slices shorter than this are sorted by insertion alone.
const MIN_MERGE: usize = 64;
/// How many wins in a row make galloping worth a try, and worth keeping up.
const GALLOP_STREAK: usize = 7;

pub trait Less<T, E>: FnMut(T, T) -> Result<bool, E> {}

impl<T, E, F: FnMut(T, T) -> Result<bool, E>> Less<T, E> for F {}

pub fn sort<T: Copy, E>(items: &mut [T], less: &mut impl Less<T, E>) -> Result<(), E> {
    let (total, min_run) = (items.len(), min_run(items.len()));
    let mut merger = Merger { scratch: Vec::new(), patience: GALLOP_STREAK };
    // Each run that awaits merging: its start, and the power of the boundary at its end.
    let mut pending: Vec<(usize, u32)> = Vec::new();
    let (mut start, mut end) = (0, next_run(items, min_run, less)?);
    loop {
        let next_end = end + next_run(&mut items[end..], min_run, less)?;
        let power = if end == total { 0 } else { boundary_power(start + end, end + next_end, total) };
        while let Some((left, _)) = pending.pop_if(|(_, earlier)| *earlier > power) {
            merger.merge(&mut items[left..end], start - left, less)?;
            start = left;
        }
        if end == total {
            return Ok(());
        }
        pending.push((start, power));
        (start, end) = (end, next_end);
    }
}

/// A run length that splits `total` into a power of two of runs, or slightly fewer.
fn min_run(total: usize) -> usize {
    let halvings = usize::BITS - (total / MIN_MERGE).leading_zeros();
    total.div_ceil(1 << halvings)
}

/// The depth, in a perfectly balanced merge tree, of the node between two runs, given twice their midpoints.
fn boundary_power(left_middle: usize, right_middle: usize, total: usize) -> u32 {
    let fraction = |middle: usize| (((middle as u128) << 63) / total as u128) as u64;
    (fraction(left_middle) ^ fraction(right_middle)).leading_zeros() + 1
}

/// Sorts a prefix of at least `min_run` items, if there are as many, and returns its length.
fn next_run<T: Copy, E>(items: &mut [T], min_run: usize, less: &mut impl Less<T, E>) -> Result<usize, E> {
    let natural = natural_run(items, less)?;
    let length = natural.max(min_run).min(items.len());
    for at in natural..length {
        let item = items[at];
        let place = bisect(&items[..at], |other| Ok(!less(item, other)?))?;
        items.copy_within(place..at, place + 1);
        items[place] = item;
    }
    Ok(length)
}

/// The end of the ascent that continues `items[..end]`.
fn ascent<T: Copy, E>(items: &[T], mut end: usize, less: &mut impl Less<T, E>) -> Result<usize, E> {
    while end < items.len() && !less(items[end], items[end - 1])? {
        end += 1;
    }
    Ok(end.min(items.len()))
}

/// The length of the leading run, which is turned round if it descends.
fn natural_run<T: Copy, E>(items: &mut [T], less: &mut impl Less<T, E>) -> Result<usize, E> {
    let level = ascent(items, 1, less)?;
    if level == items.len() || (level > 1 && less(items[0], items[level - 1])?) {
        return Ok(level);
    }
    // Each stretch of equal items is reversed twice, which keeps the sort stable.
    items[..level].reverse();
    let (mut stretch, mut end) = (level, level + 1);
    while end < items.len() {
        if less(items[end], items[end - 1])? {
            items[stretch..end].reverse();
            stretch = end;
        } else if less(items[end - 1], items[end])? {
            break;
        }
        end += 1;
    }
    items[stretch..end].reverse();
    items[..end].reverse();
    ascent(items, end, less)
}

/// How many leading items satisfy `precedes`, by bisection.
fn bisect<T: Copy, E>(items: &[T], mut precedes: impl FnMut(T) -> Result<bool, E>) -> Result<usize, E> {
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low.midpoint(high);
        if precedes(items[middle])? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

/// Like [`bisect`], in fewer comparisons when the answer is small.
fn gallop<T: Copy, E>(items: &[T], mut precedes: impl FnMut(T) -> Result<bool, E>) -> Result<usize, E> {
    let (mut known, mut probe) = (0, 0);
    while probe < items.len() && precedes(items[probe])? {
        (known, probe) = (probe + 1, 2 * probe + 1);
    }
    Ok(known + bisect(&items[known..probe.min(items.len())], precedes)?)
}

struct Merger<T> {
    scratch: Vec<T>,
    /// The streak that starts galloping; it shrinks while galloping pays, and grows when it does not.
    patience: usize,
}

impl<T: Copy> Merger<T> {
    /// Merges the sorted runs `items[..middle]` and `items[middle..]`.
    fn merge<E>(&mut self, items: &mut [T], middle: usize, less: &mut impl Less<T, E>) -> Result<(), E> {
        let (left_last, right_first) = (items[middle - 1], items[middle]);
        let settled = gallop(&items[..middle], |item| Ok(!less(right_first, item)?))?;
        if settled == middle {
            return Ok(());
        }
        self.scratch.clear();
        self.scratch.extend(items[middle..].iter().rev());
        let end = items.len() - gallop(&self.scratch, |item| Ok(!less(item, left_last)?))?;
        if end == middle {
            return Ok(());
        }
        self.scratch.clear();
        self.scratch.extend_from_slice(&items[settled..middle]);
        let mut merge = Merge { left: &self.scratch, right: middle, items: &mut items[..end] };
        let outcome = merge.interleave(&mut self.patience, less);
        merge.take_left(merge.left.len());
        outcome
    }
}

/// A merge in progress. The output ends where a gap just long enough for `left` precedes `items[right..]`.
struct Merge<'a, T> {
    items: &'a mut [T],
    left: &'a [T],
    right: usize,
}

impl<T: Copy> Merge<'_, T> {
    fn take_left(&mut self, count: usize) {
        let output = self.right - self.left.len();
        let (taken, rest) = self.left.split_at(count);
        self.items[output..output + count].copy_from_slice(taken);
        self.left = rest;
    }

    fn take_right(&mut self, count: usize) {
        self.items.copy_within(self.right..self.right + count, self.right - self.left.len());
        self.right += count;
    }

    /// The left run's last item belongs after the whole right run, so it needs no comparison.
    fn is_decided(&self) -> bool {
        self.left.len() <= 1 || self.right == self.items.len()
    }

    /// Places the whole right run, whose first item is known to come first.
    fn interleave<E>(&mut self, patience: &mut usize, less: &mut impl Less<T, E>) -> Result<(), E> {
        self.take_right(1);
        while !self.is_decided() {
            self.compare_singly(*patience, less)?;
            while !self.is_decided() {
                if self.gallop_both(less)? < GALLOP_STREAK {
                    *patience += 1;
                    break;
                }
                *patience = (*patience - 1).max(1);
            }
        }
        self.take_right(self.items.len() - self.right);
        Ok(())
    }

    fn compare_singly<E>(&mut self, patience: usize, less: &mut impl Less<T, E>) -> Result<(), E> {
        let (mut streak, mut last_from_right) = (0, false);
        while streak < patience && !self.is_decided() {
            let (left, right) = (self.left[0], self.items[self.right]);
            let from_right = less(right, left)?;
            self.items[self.right - self.left.len()] = if from_right { right } else { left };
            self.right += usize::from(from_right);
            self.left = &self.left[usize::from(!from_right)..];
            streak = if from_right == last_from_right { streak + 1 } else { 1 };
            last_from_right = from_right;
        }
        Ok(())
    }

    /// Takes a stretch from each run, and returns the length of the longer.
    fn gallop_both<E>(&mut self, less: &mut impl Less<T, E>) -> Result<usize, E> {
        let next_right = self.items[self.right];
        let from_left = gallop(&self.left[..self.left.len() - 1], |item| Ok(!less(next_right, item)?))?;
        self.take_left(from_left);
        self.take_right(1);
        if self.is_decided() {
            return Ok(GALLOP_STREAK);
        }
        let next_left = self.left[0];
        let from_right = gallop(&self.items[self.right..], |item| less(item, next_left))?;
        self.take_right(from_right);
        self.take_left(1);
        Ok(from_left.max(from_right))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::sort;

    /// Keys in ascending, descending and shuffled stretches, each paired with its first position.
    fn any_items(rng: &mut Rng) -> Vec<(u32, usize)> {
        let (mut keys, spread) = (Vec::new(), 1 << rng.u32(..16));
        for _ in 0..rng.usize(..8) {
            let mut stretch: Vec<u32> = (0..rng.usize(..150)).map(|_| rng.u32(..spread)).collect();
            match rng.u8(..3) {
                0 => stretch.sort(),
                1 => stretch.sort_by(|a, b| b.cmp(a)),
                _ => {}
            }
            keys.extend(stretch);
        }
        keys.into_iter().zip(0..).collect()
    }

    fn comparisons(mut keys: Vec<u32>) -> usize {
        let mut count = 0;
        let outcome: Result<(), ()> = sort(&mut keys, &mut |a, b| {
            count += 1;
            Ok(a < b)
        });
        assert!(outcome.is_ok() && keys.is_sorted());
        count
    }

    #[test]
    fn sorts_stably() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..300 {
            let mut items = any_items(&mut rng);
            assert_eq!(sort(&mut items, &mut |a: (u32, usize), b: (u32, usize)| Ok::<_, ()>(a.0 < b.0)), Ok(()));
            assert!(items.is_sorted_by(|a, b| a < b));
        }
    }

    #[test]
    fn a_failing_or_lying_comparison_loses_nothing() {
        let mut rng = Rng::with_seed(2);
        for _ in 0..300 {
            let (original, bias) = (any_items(&mut rng), rng.f32());
            let mut items = original.clone();
            let _ = sort(&mut items, &mut |_, _| if rng.u32(..4000) == 0 { Err(()) } else { Ok(rng.f32() < bias) });
            items.sort_by_key(|item| item.1);
            assert_eq!(items, original);
        }
    }

    #[test]
    fn compares_sparingly() {
        const COUNT: u32 = 1 << 15;
        let mut rng = Rng::with_seed(3);
        assert_eq!(comparisons((0..COUNT).collect()), COUNT as usize - 1);
        assert_eq!(comparisons((0..COUNT).rev().collect()), COUNT as usize - 1);
        assert!(comparisons((0..COUNT).chain((0..10).map(|_| rng.u32(..COUNT))).collect()) < COUNT as usize + 400);
        let least_possible: f64 = (1..=COUNT).map(|n| f64::from(n).log2()).sum();
        assert!((comparisons((0..COUNT).map(|_| rng.u32(..)).collect()) as f64) < 1.015 * least_possible);
    }
}
