//! Sorting.

pub mod merge;
