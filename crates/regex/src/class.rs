//! Sets of code points: everything in a pattern that matches exactly one.
//!
//! Invariant: a class's table answers for code points below 256 just as its items would.

use std::sync::OnceLock;

use krait_text::unicode::{self, Case};
use krait_text::{Text, Unit, search};

use crate::opcode::*;

/// The C locale's view of the 256 bytes, which patterns with the `LOCALE` flag follow.
#[derive(Clone, PartialEq, Eq)]
pub struct Locale {
    pub lower: [u8; 256],
    pub upper: [u8; 256],
    pub is_alnum: [bool; 256],
}

impl Locale {
    /// Builds the tables from the lower case, the upper case and the alphanumeric property of each byte.
    pub fn from_fn(describe: impl Fn(u8) -> (u8, u8, bool)) -> Self {
        let mut locale = Self { lower: [0; 256], upper: [0; 256], is_alnum: [false; 256] };
        for index in 0..256 {
            (locale.lower[index], locale.upper[index], locale.is_alnum[index]) = describe(index as u8);
        }
        locale
    }
}

/// Whose notion of letters, digits and case applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rules {
    Ascii,
    Locale,
    Unicode,
}

impl Rules {
    #[inline]
    pub fn is_word(self, c: u32, locale: Option<&Locale>) -> bool {
        match (self, locale) {
            _ if c == b'_'.into() => true,
            (Self::Unicode, _) => unicode::is_alnum(c),
            (Self::Locale, Some(locale)) => locale.is_alnum.get(c as usize) == Some(&true),
            _ => c < 0x80 && unicode::is_alnum(c),
        }
    }

    pub fn convert(self, c: u32, case: Case, locale: Option<&Locale>) -> u32 {
        match (self, locale) {
            (Self::Locale, Some(locale)) => {
                let table = if case == Case::Lower { &locale.lower } else { &locale.upper };
                table.get(c as usize).map_or(c, |&byte| byte.into())
            }
            _ if c < 0x80 || self == Self::Unicode => case.map(c),
            _ => c,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Item {
    Range(u32, u32),
    /// Also holds code points whose upper case is in the range.
    RangeIgnoringCase(u32, u32),
    /// One of the categories, numbered as in `re._constants`: each is followed by its complement.
    Category(u32),
    /// One bit for each code point below 256.
    Bits([u32; 8]),
    /// The number of the block for each 256 code points below 65536, one to a byte; then blocks like `Bits`.
    Blocks(Box<[u32]>),
}

impl Item {
    fn contains(&self, c: u32, locale: Option<&Locale>) -> bool {
        let has_bit = |words: &[u32], bit: usize| words.get(bit / 32).is_some_and(|word| word >> (bit % 32) & 1 != 0);
        match *self {
            Self::Range(low, high) => (low..=high).contains(&c),
            Self::RangeIgnoringCase(low, high) => [c, Case::Upper.map(c)].iter().any(|c| (low..=high).contains(c)),
            Self::Category(number) => {
                let member = match number / 2 {
                    0 => matches!(c, 0x30..=0x39),
                    1 => matches!(c, 9..=13 | 0x20),
                    2 => Rules::Ascii.is_word(c, None),
                    3 => c == 0x0A,
                    4 => Rules::Locale.is_word(c, locale),
                    5 => unicode::is_decimal(c),
                    6 => unicode::is_space(c),
                    7 => Rules::Unicode.is_word(c, None),
                    _ => unicode::is_line_break(c),
                };
                member == number.is_multiple_of(2)
            }
            Self::Bits(ref words) => has_bit(words, c as usize),
            Self::Blocks(ref words) if c < 0x1_0000 => {
                let block = words[c as usize >> 10].to_ne_bytes()[c as usize >> 8 & 3];
                has_bit(&words[64..], usize::from(block) << 8 | c as usize & 255)
            }
            Self::Blocks(_) => false,
        }
    }

    fn may_be_wide(&self) -> bool {
        !matches!(self, Self::Range(_, ..=0xFF) | Self::Bits(_) | Self::Category(0 | 2 | 4 | 6 | 8))
    }
}

/// A set as the input describes it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Set {
    items: Vec<Item>,
    negated: bool,
    ignore_case: Option<Rules>,
}

impl Set {
    /// Reads the instruction at the start of `code`, if it matches one code point, and returns its length too.
    pub fn parse(code: &[u32]) -> Option<(Self, usize)> {
        let opcode = *code.first()?;
        let ignore_case = match opcode {
            IN_IGNORE | LITERAL_IGNORE | NOT_LITERAL_IGNORE => Some(Rules::Ascii),
            IN_LOC_IGNORE | LITERAL_LOC_IGNORE | NOT_LITERAL_LOC_IGNORE => Some(Rules::Locale),
            IN_UNI_IGNORE | LITERAL_UNI_IGNORE | NOT_LITERAL_UNI_IGNORE => Some(Rules::Unicode),
            _ => None,
        };
        let only = |c: u32| vec![Item::Range(c, c)];
        let (items, negated, len) = match opcode {
            FAILURE => (Vec::new(), false, 1),
            ANY_ALL => (Vec::new(), true, 1),
            ANY => (only(0x0A), true, 1),
            LITERAL | LITERAL_IGNORE | LITERAL_LOC_IGNORE | LITERAL_UNI_IGNORE => (only(*code.get(1)?), false, 2),
            NOT_LITERAL | NOT_LITERAL_IGNORE | NOT_LITERAL_LOC_IGNORE | NOT_LITERAL_UNI_IGNORE => {
                (only(*code.get(1)?), true, 2)
            }
            IN | IN_IGNORE | IN_LOC_IGNORE | IN_UNI_IGNORE => {
                let len = 1 + *code.get(1)? as usize;
                let (items, negated) = parse_items(code.get(2..len)?)?;
                (items, negated, len)
            }
            _ => return None,
        };
        Some((Self { items, negated, ignore_case }, len))
    }

    /// Whether each code point below 256 is a member.
    fn table(&self, locale: Option<&Locale>) -> [bool; 256] {
        if self.ignore_case == Some(Rules::Locale) {
            return std::array::from_fn(|c| self.contains(c as u32, locale));
        }
        let mut table = [false; 256];
        for item in &self.items {
            match *item {
                Item::Range(low, high) => {
                    table.get_mut(low as usize..=high.min(255) as usize).unwrap_or_default().fill(true)
                }
                Item::Bits(words) => (0..256).for_each(|c| table[c] |= words[c / 32] >> (c % 32) & 1 != 0),
                Item::Category(number) if !matches!(number, 8 | 9) => {
                    static CATEGORIES: [OnceLock<[bool; 256]>; 18] = [const { OnceLock::new() }; _];
                    let members = CATEGORIES[number as usize]
                        .get_or_init(|| std::array::from_fn(|c| item.contains(c as u32, None)));
                    table.iter_mut().zip(members).for_each(|(is_listed, is_member)| *is_listed |= is_member);
                }
                _ => (0..256).for_each(|c| table[c] |= item.contains(c as u32, locale)),
            }
        }
        if self.ignore_case.is_some() {
            // In Latin-1, as in ASCII, a capital lies 32 before its small letter.
            table.copy_within(0x61..=0x7A, 0x41);
        }
        if self.ignore_case == Some(Rules::Unicode) {
            table.copy_within(0xE0..=0xF6, 0xC0);
            table.copy_within(0xF8..=0xFE, 0xD8);
        }
        table.iter_mut().for_each(|is_member| *is_member ^= self.negated);
        table
    }

    fn contains(&self, c: u32, locale: Option<&Locale>) -> bool {
        let listed = |c| self.items.iter().any(|item| item.contains(c, locale));
        let found = match self.ignore_case {
            None => listed(c),
            Some(rules @ Rules::Locale) => {
                listed(c) || [Case::Lower, Case::Upper].iter().any(|&case| listed(rules.convert(c, case, locale)))
            }
            Some(rules) => listed(rules.convert(c, Case::Lower, locale)),
        };
        found != self.negated
    }
}

fn parse_items(mut code: &[u32]) -> Option<(Vec<Item>, bool)> {
    let (mut items, mut negated) = (Vec::new(), false);
    loop {
        let (item, len) = match *code {
            [FAILURE] => return Some((items, negated)),
            [NEGATE, ref rest @ ..] => {
                (negated, code) = (!negated, rest);
                continue;
            }
            [LITERAL, c, ..] => (Item::Range(c, c), 2),
            [RANGE, low, high, ..] => (Item::Range(low, high), 3),
            [RANGE_UNI_IGNORE, low, high, ..] => (Item::RangeIgnoringCase(low, high), 3),
            [CATEGORY, number @ 0..18, ..] => (Item::Category(number), 2),
            [CHARSET, ref rest @ ..] => (Item::Bits(*rest.first_chunk()?), 9),
            [BIGCHARSET, blocks @ ..=256, ref rest @ ..] => {
                let words = rest.get(..64 + 8 * blocks as usize)?;
                (Item::Blocks(words.into()), 2 + words.len())
            }
            _ => return None,
        };
        items.push(item);
        code = &code[len..];
    }
}

/// A quick way to find the end of a run of a class's members.
#[derive(Clone, Copy)]
enum Scan {
    Table,
    /// Every code point is a member.
    All,
    /// Every code point is a member but this one.
    Until(u32),
    /// Every byte is a member but these.
    UntilBytes([u8; 3]),
}

/// A set, prepared for matching.
pub(crate) struct Class {
    pub table: [bool; 256],
    /// Some member may be above 255.
    pub wide: bool,
    scan: Scan,
    set: Set,
}

impl Class {
    pub fn new(set: Set, locale: Option<&Locale>) -> Self {
        let table: [bool; 256] = set.table(locale);
        let wide = set.negated || set.ignore_case == Some(Rules::Unicode) || set.items.iter().any(Item::may_be_wide);
        let excluded: Vec<u8> = (0..=u8::MAX).filter(|&byte| !table[usize::from(byte)]).take(4).collect();
        let scan = match (&set.items[..], &excluded[..]) {
            ([], _) if set.negated => Scan::All,
            (&[Item::Range(low, high)], _) if set.negated && set.ignore_case.is_none() && low == high => {
                Scan::Until(low)
            }
            (_, &[a, b]) => Scan::UntilBytes([a, b, b]),
            (_, &[a, b, c]) => Scan::UntilBytes([a, b, c]),
            _ => Scan::Table,
        };
        Self { table, wide, scan, set }
    }

    pub fn uses_locale(&self) -> bool {
        self.set.ignore_case == Some(Rules::Locale)
            || self.set.items.iter().any(|item| matches!(item, Item::Category(8 | 9)))
    }

    #[inline(always)]
    pub fn contains(&self, c: u32) -> bool {
        match self.table.get(c as usize) {
            Some(&member) => member,
            // A locale has nothing to say above 255.
            None => self.wide && self.set.contains(c, None),
        }
    }

    /// How many units at the start are members.
    #[inline(always)]
    pub fn run_len<U: Unit>(&self, units: &[U]) -> usize {
        let end = match (self.scan, U::text(units)) {
            (Scan::All, _) => None,
            (Scan::Until(c), text) => search::find_char(text, c),
            (Scan::UntilBytes([a, b, c]), Text::Latin1(bytes)) if bytes.len() >= 16 => memchr::memchr3(a, b, c, bytes),
            _ => units.iter().position(|unit| !self.contains(unit.code())),
        };
        end.unwrap_or(units.len())
    }
}
