//! The four normalization forms of Unicode Standard Annex 15.
//!
//! Invariant: the work is O(n log n) even for one long run of combining marks.

use super::Version;
use super::table::{table, u32_at};
use crate::{Text, TextBuf};

table!(COMPOSITIONS, "compositions");

pub(super) const SYLLABLE_BASE: u32 = 0xAC00;
const LEAD_BASE: u32 = 0x1100;
const VOWEL_BASE: u32 = 0x1161;
/// One less than the first trailing consonant, as a syllable may have none.
const TRAIL_BASE: u32 = 0x11A7;
const LEADS: u32 = 19;
const VOWELS: u32 = 21;
const TRAILS: u32 = 28;
pub(super) const SYLLABLES: u32 = LEADS * VOWELS * TRAILS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Nfc,
    Nfkc,
    Nfd,
    Nfkd,
}

impl Form {
    fn composes(self) -> bool {
        matches!(self, Form::Nfc | Form::Nfkc)
    }
}

/// The numbers of the leading consonant, vowel and trailing consonant of a Hangul syllable.
pub(super) fn hangul_parts(c: u32) -> Option<[u32; 3]> {
    let index = c.checked_sub(SYLLABLE_BASE).filter(|&index| index < SYLLABLES)?;
    Some([index / (VOWELS * TRAILS), index / TRAILS % VOWELS, index % TRAILS])
}

/// The letters of a Hangul syllable, or nothing for another code point.
pub(super) fn hangul_jamo(c: u32) -> impl Iterator<Item = u32> {
    let jamo = hangul_parts(c).map(|[lead, vowel, trail]| [LEAD_BASE + lead, VOWEL_BASE + vowel, TRAIL_BASE + trail]);
    jamo.into_iter().flatten().filter(|&letter| letter != TRAIL_BASE)
}

/// Whether `text` is in the given form.
pub fn is_normalized(text: Text<'_>, form: Form, version: Version) -> bool {
    normalize(text, form, version).is_none_or(|normal| normal.as_text() == text)
}

/// `text` in the given form, or `None` if a quick check shows that it is so already.
pub fn normalize(text: Text<'_>, form: Form, version: Version) -> Option<TextBuf> {
    let mut last_class = 0;
    let is_settled = |c| {
        let record = Version::Current.record(c);
        let in_order = record.combining() == 0 || record.combining() >= last_class;
        last_class = record.combining();
        in_order && !record.changes_under(form) && !(form.composes() && record.follows())
    };
    if text.max_char() < 0x80 || text.iter().all(is_settled) {
        return None;
    }
    let mut chars = Vec::with_capacity(text.len());
    text.iter().for_each(|c| decompose(&mut chars, c, matches!(form, Form::Nfkc | Form::Nfkd), version));
    let class = |c: &u32| Version::Current.record(*c).combining();
    chars.split_mut(|c| class(c) == 0).for_each(|marks| marks.sort_by_key(class));
    if form.composes() {
        compose(&mut chars);
    }
    Some(Text::Ucs4(&chars).into())
}

fn decompose(out: &mut Vec<u32>, c: u32, compatibility: bool, version: Version) {
    let (tag, parts) = version.decomposition_step(c);
    if hangul_parts(c).is_some() {
        out.extend(hangul_jamo(c));
    } else if parts.len() > 0 && (tag == 0 || compatibility) {
        parts.for_each(|part| decompose(out, part, compatibility, version));
    } else {
        out.push(c);
    }
}

fn compose(chars: &mut Vec<u32>) {
    let mut starter = None;
    let mut last_class = 0;
    let mut len = 0;
    for index in 0..chars.len() {
        let c = chars[index];
        let record = Version::Current.record(c);
        if let Some(starter) = starter
            && record.follows()
            && (starter + 1 == len || last_class < record.combining())
            && let Some(composite) = composite(chars[starter], c)
        {
            chars[starter] = composite;
            continue;
        }
        last_class = record.combining();
        if last_class == 0 {
            starter = Some(len);
        }
        chars[len] = c;
        len += 1;
    }
    chars.truncate(len);
}

fn composite(first: u32, second: u32) -> Option<u32> {
    let (lead, vowel, trail) =
        (first.wrapping_sub(LEAD_BASE), second.wrapping_sub(VOWEL_BASE), second.wrapping_sub(TRAIL_BASE));
    if lead < LEADS && vowel < VOWELS {
        return Some(SYLLABLE_BASE + (lead * VOWELS + vowel) * TRAILS);
    }
    if matches!(hangul_parts(first), Some([_, _, 0])) && (1..TRAILS).contains(&trail) {
        return Some(first + trail);
    }
    let rows = COMPOSITIONS.as_chunks::<12>().0;
    let found = rows.binary_search_by_key(&(first, second), |row| (u32_at(row, 0), u32_at(row, 1))).ok()?;
    Some(u32_at(&rows[found], 2))
}
