//! What is written reads back the same, and arbitrary bytes never make a reader panic.

use krait_bytecode::location_table;
use krait_bytecode::{Code, CodeView, Const, Location, Opcode, exception_table, flags, image, instructions};

/// A seeded generator of numbers below a bound.
fn generator() -> impl FnMut(u32) -> u32 {
    let mut state = 1u64;
    move |bound| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as u32 % bound
    }
}

#[test]
fn locations_read_back() {
    let mut below = generator();
    let mut writer = location_table::Writer::new(7);
    let mut written = Vec::new();
    for _ in 0..2000 {
        let (line, column) = (1 + below(4) as i32, below(150) as i32);
        let location = match below(8) {
            0 => Location::NONE,
            1 => Location { line: line * 999, end_line: line * 999, ..Location::NONE },
            _ => Location { line, end_line: line + below(2) as i32, column, end_column: column + below(20) as i32 },
        };
        writer.push(location, 2 + 2 * below(8));
        written.push(location);
    }
    let read: Vec<_> = location_table::entries(&writer.finish(), 7).map(|entry| entry.unwrap().location).collect();
    assert_eq!(read, written);
}

#[test]
fn handlers_read_back() {
    let mut below = generator();
    for bits in 1..30 {
        let (start, target) = (2 * below(1 << bits), 2 * below(1 << bits));
        let entry = exception_table::Entry { start, end: start + 8, target, depth: below(99), push_lasti: bits > 9 };
        let mut table = Vec::new();
        exception_table::write(&mut table, entry);
        assert_eq!(exception_table::find(&table, start + 6), Ok(Some(entry)));
        assert_eq!(exception_table::find(&table, start + 8), Ok(None));
    }
}

#[test]
fn prefixes_fold_and_caches_are_skipped() {
    let code = [Opcode::ExtendedArg as u8, 1, Opcode::ForIter as u8, 2, 0, 0, Opcode::Nop as u8, 0];
    let decoded: Vec<_> = instructions(&code).map(Result::unwrap).collect();
    assert_eq!((decoded.len(), decoded[0].offset, decoded[0].arg), (2, 2, 258));
    assert_eq!(decoded[0].jump_target(), Ok(Some(6 + 2 * 258)));
    assert!(instructions(&code[..4]).next().unwrap().is_err());
}

#[test]
fn readers_end_on_arbitrary_bytes() {
    let mut below = generator();
    for _ in 0..5000 {
        let bytes: Vec<u8> = (0..below(24)).map(|_| below(256) as u8).collect();
        assert!(instructions(&bytes).flatten().flat_map(|each| each.jump_target()).count() <= bytes.len());
        assert!(location_table::entries(&bytes, 1).count() <= bytes.len());
        assert!(exception_table::entries(&bytes).count() <= bytes.len());
    }
}

#[test]
fn images_read_back() {
    let nested = |name: &str, flags, consts| {
        Const::Code(Box::new(Code { name: name.into(), flags, consts, bytecode: vec![1, 2], ..Code::default() }))
    };
    let scalars = vec![
        Const::Int(-5),
        Const::Complex(1.0, -2.0),
        Const::BigInt { negative: true, magnitude: vec![9; 9] },
        Const::Slice(Box::new([Const::None, Const::Bool(true), Const::Str(b"f".into())])),
    ];
    let consts = vec![
        nested("f", flags::OPTIMIZED, vec![nested("g", 0, scalars)]),
        Const::Tuple(vec![nested("C", 0, vec![nested("m", flags::OPTIMIZED, vec![Const::Float(0.5)])])]),
    ];
    let code = Code { consts, names: vec![b"f".into(), b"C".into()], linetable: vec![3], ..Code::default() };
    assert_eq!(CodeView::new(&image::write(&code)).to_code(), code);
}
