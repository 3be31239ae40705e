//! The `_suggestions` module, which finds the name that a misspelling was meant to be.
//!
//! Invariant: distances are over UTF-8 bytes, and a change of case costs half as much as any other edit.

use krait_object::prelude::*;

pub(crate) const MODULE: ModuleDef = ModuleDef {
    name: "_suggestions",
    doc: "Spelling suggestions for tracebacks.",
    init: |module| module.add_functions::<Functions>(),
};

const EDIT_COST: usize = 2;
const CASE_COST: usize = 1;
const MAX_CANDIDATES: usize = 750;
const MAX_DIFFERING_BYTES: usize = 40;

/// `None` if the parts that differ are too long to be worth comparing.
fn distance(mut a: &[u8], mut b: &[u8]) -> Option<usize> {
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b)
        && x == y
    {
        (a, b) = (a_rest, b_rest);
    }
    while let ([a_rest @ .., x], [b_rest @ .., y]) = (a, b)
        && x == y
    {
        (a, b) = (a_rest, b_rest);
    }
    if !a.is_empty() && !b.is_empty() && a.len().max(b.len()) > MAX_DIFFERING_BYTES {
        return None;
    }
    let mut row: Vec<usize> = (0..=b.len()).map(|length| length * EDIT_COST).collect();
    for x in a {
        let mut diagonal = row[0];
        row[0] += EDIT_COST;
        for (index, y) in b.iter().enumerate() {
            let change = if x == y {
                0
            } else if x.eq_ignore_ascii_case(y) {
                CASE_COST
            } else {
                EDIT_COST
            };
            let best = (diagonal + change).min(row[index].min(row[index + 1]) + EDIT_COST);
            diagonal = std::mem::replace(&mut row[index + 1], best);
        }
    }
    row.last().copied()
}

#[py_functions]
impl Functions {
    /// Return the candidate that is closest to item, or None if none is close.
    fn _generate_suggestions(candidates: &Obj, item: &str) -> PyResult<Option<Obj>> {
        let candidates =
            candidates.exact::<List>().ok_or_else(|| type_error!("candidates must be a list"))?.to_vec()?;
        let mut best: Option<(usize, &Obj)> = None;
        for candidate in &candidates {
            let text = candidate
                .cast::<Str>()
                .ok_or_else(|| type_error!("all elements in 'candidates' must be strings"))?
                .as_str()?;
            // At most about a third of the characters may differ.
            let limit = best.map_or(usize::MAX, |best| best.0 - 1).min((item.len() + text.len() + 3) * EDIT_COST / 6);
            if let Some(found) = distance(item.as_bytes(), text.as_bytes()).filter(|found| (1..=limit).contains(found))
            {
                best = Some((found, candidate));
            }
        }
        Ok(best.filter(|_| candidates.len() < MAX_CANDIDATES).map(|best| best.1.clone()))
    }
}
