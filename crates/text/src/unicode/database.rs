//! The properties that `unicodedata` reports.
//!
//! Invariant: the lists of names here are in the order in which `data/generate.py` numbers them.

use super::Form;
use super::table::{look_up, table, u32_at};

table!(INDEX, "record_index");
table!(INDEX_3_2, "record_index_3_2");
table!(RECORDS, "records");
table!(NUMERICS, "numerics");
table!(DECOMPOSITION_INDEX, "decomposition_index");
table!(DECOMPOSITION_INDEX_3_2, "decomposition_index_3_2");
table!(DECOMPOSITIONS, "decompositions");

const CATEGORIES: &str = "CnLuLlLtLmLoMnMcMeNdNlNoPcPdPsPePiPfPoSmScSkSoZsZlZpCcCfCsCo";
const DIRECTIONS: &str = " L LRE LRO R AL RLE RLO PDF EN ES ET AN CS B S WS ON NSM BN LRI RLI FSI PDI";
const WIDTHS: &str = "F H W Na A N";
const TAGS: &str =
    " font noBreak initial medial final isolated circle super sub vertical wide narrow small square fraction compat";

fn word(list: &'static str, index: u8) -> &'static str {
    list.split(' ').nth(index.into()).unwrap_or_default()
}

/// A release of the character database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Current,
    V3_2,
}

impl Version {
    #[inline]
    pub fn record(self, c: u32) -> Record {
        Record(&RECORDS.as_chunks().0[look_up(if self == Self::Current { INDEX } else { INDEX_3_2 }, c)])
    }

    /// One step of the decomposition of `c`, after the number of its tag. Hangul syllables are not listed.
    pub(super) fn decomposition_step(self, c: u32) -> (u8, impl ExactSizeIterator<Item = u32>) {
        let start = look_up(if self == Self::Current { DECOMPOSITION_INDEX } else { DECOMPOSITION_INDEX_3_2 }, c);
        let [len, tag, ..] = u32_at(DECOMPOSITIONS, start).to_le_bytes();
        (tag, (0..usize::from(len)).map(move |part| u32_at(DECOMPOSITIONS, start + 1 + part)))
    }

    /// The decomposition of `c` as the database spells it, such as `<compat> 0020 0301`.
    pub fn decomposition(self, c: u32) -> String {
        if !self.record(c).is_assigned() {
            return String::new();
        }
        let (tag, parts) = Self::Current.decomposition_step(c);
        let tag = (tag != 0).then(|| format!("<{}>", word(TAGS, tag)));
        let parts = parts.chain(super::normalize::hangul_jamo(c)).map(|part| format!("{part:04X}"));
        tag.into_iter().chain(parts).collect::<Vec<_>>().join(" ")
    }
}

/// The properties of one code point: category, direction, width, combining class, flags, decimal and numeric value.
#[derive(Clone, Copy)]
pub struct Record(&'static [u8; 7]);

impl Record {
    pub fn is_assigned(self) -> bool {
        self.0[0] != 0
    }

    pub fn category(self) -> &'static str {
        &CATEGORIES[usize::from(self.0[0]) * 2..][..2]
    }

    pub fn bidirectional(self) -> &'static str {
        word(DIRECTIONS, self.0[1])
    }

    pub fn east_asian_width(self) -> &'static str {
        word(WIDTHS, self.0[2])
    }

    #[inline]
    pub fn combining(self) -> u8 {
        self.0[3]
    }

    /// Whether normalizing the code point on its own changes it.
    #[inline]
    pub(super) fn changes_under(self, form: Form) -> bool {
        self.0[4] >> form as u8 & 1 != 0
    }

    /// Whether it can compose with the code point before it.
    #[inline]
    pub(super) fn follows(self) -> bool {
        self.0[4] & 1 << 4 != 0
    }

    pub fn mirrored(self) -> bool {
        self.0[4] & 1 << 5 != 0
    }

    pub fn decimal(self) -> Option<u8> {
        Some(self.0[5]).filter(|&value| value < 10)
    }

    pub fn numeric(self) -> Option<f64> {
        (self.0[6] != 0).then(|| f64::from_le_bytes(NUMERICS.as_chunks().0[usize::from(self.0[6])]))
    }
}
