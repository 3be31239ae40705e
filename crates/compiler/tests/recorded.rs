//! The compiler's output equals what CPython 3.14 gave for the same source; `recorded/record.py` records that.

use krait_bytecode::{Code, Const};
use krait_compiler::{ErrorKind, Options, compile};

fn describe(code: &Code, lines: &mut Vec<String>) {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let names = |names: &[Vec<u8>]| String::from_utf8(names.join(&b',')).unwrap();
    let qualname = String::from_utf8_lossy(&code.qualname);
    lines.push(format!(
        "{qualname} flags={:x} stack={} consts={} names={}",
        code.flags,
        code.stacksize,
        code.consts.len(),
        names(&code.names)
    ));
    lines.extend(
        [&code.bytecode, &code.linetable, &code.exceptiontable].map(|table| format!("{qualname} [{}]", hex(table))),
    );
    for constant in &code.consts {
        if let Const::Code(inner) = constant {
            describe(inner, lines);
        }
    }
}

fn assert_recorded(lines: &[String], recorded: &str) {
    lines.iter().zip(recorded.lines()).for_each(|(line, recorded)| assert_eq!(line, recorded));
    assert_eq!(lines.len(), recorded.lines().count());
}

#[test]
fn code_objects_are_as_recorded() {
    let mut lines = Vec::new();
    describe(&compile(include_str!("recorded/syntax.txt"), &Options::default()).unwrap().code, &mut lines);
    assert_recorded(&lines, include_str!("recorded/syntax.out"));
}

#[test]
fn errors_and_warnings_are_as_recorded() {
    let report = |case: &str| match compile(&(case.replace('⏎', "\n") + "\n"), &Options::default()) {
        Ok(compiled) => compiled.warnings.into_iter().map(|warning| warning.message).collect(),
        Err(error) => format!(
            "{:?}Error {}:{}-{}:{} {}",
            error.kind, error.line, error.column, error.end_line, error.end_column, error.message
        ),
    };
    let lines: Vec<String> = include_str!("recorded/mistakes.txt").lines().map(report).collect();
    assert_recorded(&lines, include_str!("recorded/mistakes.out"));
}

#[test]
fn lone_surrogates_survive() {
    let code = compile(r"x = '\ud800' '\udc00'", &Options::default()).unwrap().code;
    assert_eq!(code.consts[0], Const::Str(b"\xED\xA0\x80\xED\xB0\x80".into()));
}

#[test]
fn deep_source_is_an_error() {
    for (before, after) in [("-", ""), ("", "+x"), ("", ".a"), ("lambda:", ""), ("x if y else ", "")] {
        for depth in [30_000, 300_000] {
            let error =
                compile(&format!("{}x{}", before.repeat(depth), after.repeat(depth)), &Options::default()).unwrap_err();
            assert!(matches!(error.kind, ErrorKind::TooDeep | ErrorKind::TooComplex), "{error}");
        }
    }
}

#[test]
fn damaged_source_compiles_or_fails_within_it() {
    let source: Vec<char> = include_str!("recorded/syntax.txt").chars().collect();
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for _ in 0..1000 {
        let mut damaged = source.clone();
        damaged[below(source.len())] = source[below(source.len())];
        if let Err(error) = compile(&damaged.iter().collect::<String>(), &Options::default()) {
            assert!(
                (1..=source.iter().filter(|&&each| each == '\n').count() as i32 + 1).contains(&error.line),
                "{error}"
            );
        }
    }
}
