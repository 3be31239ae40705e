//! See `marshal_target.py`.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| krait_fuzz::check_in_python(include_str!("marshal_target.py"), input));
