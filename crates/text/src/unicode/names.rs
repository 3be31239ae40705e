//! Character names, name aliases and named sequences.
//!
//! Invariant: the rows are sorted by code point, and aliases are numbered on from the last code point. A row points at
//! a phrase of word numbers, each one byte or, with the top bit set, two; `#` in a word stands for the code point.

use super::normalize::{SYLLABLE_BASE, SYLLABLES, hangul_parts};
use super::table::{table, u16_at, u32_at};
use crate::MAX_CHAR;

table!(ROWS, "names");
table!(ORDER, "name_order");
table!(PHRASES, "name_phrases");
table!(WORD_ENDS, "name_word_ends");
table!(WORDS, "name_words");
table!(ALIASES, "aliases");
table!(IDEOGRAPHS, "ideographs");

const SYLLABLE_PREFIX: &str = "HANGUL SYLLABLE ";
const IDEOGRAPH_PREFIX: &str = "CJK UNIFIED IDEOGRAPH-";
const TANGUT_PREFIX: &str = "TANGUT IDEOGRAPH-";
const JAMO: [&str; 3] = [
    "G,GG,N,D,DD,R,M,B,BB,S,SS,,J,JJ,C,K,T,P,H",
    "A,AE,YA,YAE,EO,E,YEO,YE,O,WA,WAE,OE,YO,U,WEO,WE,WI,YU,EU,YI,I",
    ",G,GG,GS,N,NJ,NH,D,L,LG,LM,LB,LS,LT,LP,LH,M,B,BS,S,SS,NG,J,C,K,T,P,H",
];

/// What a name stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Named {
    Char(u32),
    Alias(u32),
    Sequence(Vec<u32>),
}

fn rows() -> &'static [[u8; 6]] {
    ROWS.as_chunks().0
}

/// The code point of a row, and the start of its phrase.
fn fields(&[a, b, c, d, e, f]: &[u8; 6]) -> (u32, usize) {
    (u32::from_le_bytes([a, b, c, 0]), u32::from_le_bytes([d, e, f, 0]) as usize)
}

fn spell(row: usize) -> String {
    let (code, start) = fields(&rows()[row]);
    let end = rows().get(row + 1).map_or(PHRASES.len(), |next| fields(next).1);
    let mut phrase = PHRASES[start..end].iter().map(|&byte| usize::from(byte));
    let mut name = String::new();
    while let Some(first) = phrase.next() {
        let word = if first < 0x80 { first } else { (first & 0x7F) << 8 | phrase.next().unwrap_or(0) };
        let letters = &WORDS[u32_at(WORD_ENDS, word) as usize..u32_at(WORD_ENDS, word + 1) as usize];
        name.extend(letters.iter().copied().map(char::from).chain([' ']));
    }
    name.pop();
    if name.contains('#') { name.replace('#', &format!("{code:04X}")) } else { name }
}

fn ideograph_prefix(c: u32) -> Option<&'static str> {
    if matches!(c, 0x1_7000..=0x1_87F7 | 0x1_8D00..=0x1_8D08) {
        return Some(TANGUT_PREFIX);
    }
    let mut ranges = IDEOGRAPHS.as_chunks::<8>().0.iter();
    ranges.any(|range| (u32_at(range, 0)..=u32_at(range, 1)).contains(&c)).then_some(IDEOGRAPH_PREFIX)
}

/// The name of a code point.
pub fn name(c: u32) -> Option<String> {
    if let Some(parts) = hangul_parts(c) {
        let letters = JAMO.iter().zip(parts).filter_map(|(list, part)| list.split(',').nth(part as usize));
        return Some([SYLLABLE_PREFIX].into_iter().chain(letters).collect());
    }
    match ideograph_prefix(c) {
        // Python looks Tangut names up, but does not report them.
        Some(TANGUT_PREFIX) => None,
        Some(prefix) => Some(format!("{prefix}{c:04X}")),
        None => rows().binary_search_by_key(&c, |row| fields(row).0).ok().filter(|_| c <= MAX_CHAR).map(spell),
    }
}

/// What `name` stands for, whatever its case.
pub fn lookup(name: &str) -> Option<Named> {
    let name = name.to_ascii_uppercase();
    if let Some(letters) = name.strip_prefix(SYLLABLE_PREFIX) {
        return syllable(letters).map(Named::Char);
    }
    if let Some(digits) = name.strip_prefix(IDEOGRAPH_PREFIX).or(name.strip_prefix(TANGUT_PREFIX)) {
        let c = u32::from_str_radix(digits, 16).ok()?;
        return (format!("{}{c:04X}", ideograph_prefix(c)?) == name).then_some(Named::Char(c));
    }
    let order = ORDER.as_chunks::<2>().0;
    let place = order.binary_search_by(|row| spell(u16_at(row, 0).into()).cmp(&name)).ok()?;
    let code = fields(&rows()[usize::from(u16_at(ORDER, place))]).0;
    let Some(alias) = code.checked_sub(MAX_CHAR + 1) else { return Some(Named::Char(code)) };
    let chars: Vec<_> =
        (0..4).map(|part| u32_at(ALIASES, alias as usize * 4 + part)).filter(|&c| c <= MAX_CHAR).collect();
    Some(if let [c] = chars[..] { Named::Alias(c) } else { Named::Sequence(chars) })
}

/// The code point that `\N{name}` stands for.
pub fn lookup_char(name: &str) -> Option<u32> {
    match lookup(name)? {
        Named::Char(c) | Named::Alias(c) => Some(c),
        Named::Sequence(_) => None,
    }
}

fn syllable(mut letters: &str) -> Option<u32> {
    let mut index = 0;
    for list in JAMO {
        let candidates = list.split(',').enumerate().filter(|(_, jamo)| letters.starts_with(jamo));
        let (part, jamo) = candidates.max_by_key(|(_, jamo)| jamo.len())?;
        index = index * list.split(',').count() + part;
        letters = &letters[jamo.len()..];
    }
    (letters.is_empty() && index < SYLLABLES as usize).then_some(SYLLABLE_BASE + index as u32)
}
