//! Checks that damaged code is either refused or runs safely, and that deep matches need no machine stack.

use krait_regex::{Abort, Anchor, MAX_REPEAT, Matcher, Program, Query};
use krait_text::Text;

/// The code for `(ab*|c?)*?(?<!x)(?=\w)(?>cd)(?:a|bb){0,2}+(?(1)\1?|[^e-g])\b`.
const EVERY_CONSTRUCT: &[u32] = &[
    14, 4, 0, 2, MAX_REPEAT, 23, 31, 0, MAX_REPEAT, 17, 0, 7, 12, 16, 97, 24, 6, 0, MAX_REPEAT, 16, 98, 1, 15, 12, 10,
    24, 6, 0, 1, 16, 99, 1, 15, 2, 0, 17, 1, 19, 5, 5, 1, 16, 120, 1, 4, 8, 0, 13, 4, 8, 14, 0, 1, 27, 6, 16, 99, 16,
    100, 1, 28, 17, 0, 2, 7, 5, 16, 97, 15, 9, 7, 16, 98, 16, 98, 15, 2, 0, 1, 12, 0, 11, 23, 5, 0, 1, 11, 0, 18, 15,
    8, 13, 6, 21, 22, 101, 103, 0, 6, 10, 1,
];
/// The code for `(a|aa)*c`.
const REPEATED_GROUP: &[u32] = &[
    14, 4, 0, 1, MAX_REPEAT, 23, 19, 0, MAX_REPEAT, 17, 0, 16, 97, 7, 3, 15, 7, 5, 16, 97, 15, 2, 0, 17, 1, 18, 16, 99,
    1,
];

fn query(text: &[u8]) -> Query<'_> {
    Query { text: Text::Latin1(text), start: 0, anchor: Anchor::None, must_advance: false }
}

#[test]
fn damaged_code_is_refused_or_stays_in_bounds() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut code = EVERY_CONSTRUCT.to_vec();
        for _ in 0..rng.usize(1..3) {
            let index = rng.usize(..code.len());
            code[index] = if rng.u8(..10) == 0 { MAX_REPEAT } else { rng.u32(..44) };
        }
        let Ok(program) = Program::new(&code, 1, None) else { continue };
        accepted += 1;
        if let Ok(Some(span)) = Matcher::default().find(&program, query(b"xabbcdab ef"), &mut || false) {
            assert!(span.end <= 11);
        }
    }
    assert!(accepted > 1000);
}

#[test]
fn a_million_passes_of_a_group_fit_on_the_heap() {
    let program = Program::new(REPEATED_GROUP, 1, None).unwrap();
    let mut matcher = Matcher::default();
    let subject = [&[b'a'; 1_000_000][..], b"c"].concat();
    assert_eq!(matcher.find(&program, query(&subject), &mut || true), Ok(Some(0..1_000_001)));
    assert_eq!(matcher.group(0), Some((999_999, 1_000_000)));
}

#[test]
fn the_poll_hook_stops_exponential_backtracking() {
    let program = Program::new(REPEATED_GROUP, 1, None).unwrap();
    assert_eq!(Matcher::default().find(&program, query(&[b'a'; 100]), &mut || false), Err(Abort::Interrupted));
}
