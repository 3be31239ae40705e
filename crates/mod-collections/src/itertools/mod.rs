//! `itertools`.
//!
//! Invariant: an iterator takes from its sources only what its next result needs.

mod combinatoric;
mod combining;
mod endless;
mod grouping;
pub mod saved;
mod selecting;
mod tee;

use krait_builtins_containers::pull;
use krait_object::prelude::*;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let classes = [
        combinatoric::Combinations::class(),
        combinatoric::CombinationsWithReplacement::class(),
        combinatoric::Permutations::class(),
        combinatoric::Product::class(),
        combining::Accumulate::class(),
        combining::Chain::class(),
        combining::StarMap::class(),
        combining::ZipLongest::class(),
        endless::Count::class(),
        endless::Cycle::class(),
        endless::Repeat::class(),
        grouping::Batched::class(),
        grouping::Group::class(),
        grouping::GroupBy::class(),
        grouping::Pairwise::class(),
        selecting::Compress::class(),
        selecting::DropWhile::class(),
        selecting::FilterFalse::class(),
        selecting::ISlice::class(),
        selecting::TakeWhile::class(),
        tee::Tee::class(),
    ];
    classes.into_iter().try_for_each(|class| module.add_type(class))?;
    module.add_functions::<tee::TeeFunction>()
}

/// Takes the next item, and lets the source go if it ends or fails.
fn pull_or_close(source: &Field<Option<Obj>>) -> PyResult<Option<Obj>> {
    let outcome = source.get().map_or(Ok(None), |source| pull(&source));
    if !matches!(outcome, Ok(Some(_))) {
        source.set(None);
    }
    outcome
}
