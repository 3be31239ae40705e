//! The C library's math functions that Rust's standard library lacks, or computes less accurately.
//!
//! Invariant: each takes and returns plain numbers, and is defined for all of them.
#![allow(unsafe_code)]

// SAFETY: these are the C standard's signatures, and none of the functions has a precondition.
unsafe extern "C" {
    pub safe fn acosh(x: f64) -> f64;
    pub safe fn asinh(x: f64) -> f64;
    pub safe fn atanh(x: f64) -> f64;
    pub safe fn erf(x: f64) -> f64;
    pub safe fn erfc(x: f64) -> f64;
    pub safe fn ldexp(x: f64, exponent: std::ffi::c_int) -> f64;
    pub safe fn remainder(x: f64, y: f64) -> f64;
}
