//! The encodings in which each character has a fixed sequence of bytes.
//!
//! A table, which `data/generate.py` writes, starts with the length of the sequences that begin with each byte. Runs
//! follow: a kind in the top byte of a first key, a size, and that many bytes of UTF-16. A key is a sequence as a number.

use std::sync::OnceLock;

use foldhash::HashMap;
use krait_object::prelude::*;
use krait_text::Unit;

use super::scheme::Step;

const DECODE_ONLY: u32 = 1;
const ENCODE_ONLY: u32 = 2;
/// The run is two code points that share one key.
const PAIR: u32 = 3;
/// The run is the first and last of a range of code points, and the key counts GB 18030's four-byte sequences.
const RANGE: u32 = 4;

/// The place value, the least value and the number of values of each byte in such a sequence.
const FOUR_BYTES: [(u32, u32, u32); 4] = [(12_600, 0x81, 126), (1260, 0x30, 10), (10, 0x81, 126), (1, 0x30, 10)];

/// KS X 1001 spells out a syllable that it lacks as this filler and three letters.
const FILLER: [u8; 2] = [0xA4, 0xD4];
const LEADS: &str = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ";
const VOWELS: &str = "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ";
const TRAILS: &str = "\u{3164}ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ";

#[derive(Default)]
pub struct Table {
    lengths: &'static [u8],
    /// The second code point is zero unless there are two.
    decoded: HashMap<u32, [u32; 2]>,
    encoded: HashMap<[u32; 2], u32>,
    /// The commonest cases again, by position: a key of up to two bytes and one code point below U+10000. Zero is none.
    quick_decoded: Vec<u16>,
    quick_encoded: Vec<u16>,
    pair_starts: Vec<u32>,
    /// The first number, first code point and last code point of each range, in order.
    ranges: Vec<[u32; 3]>,
    spells_syllables: bool,
}

macro_rules! tables {
    ($($name:literal)*) => {
        /// The table of an encoding, which is unpacked at its first use.
        pub fn named(name: &str) -> Option<&'static Table> {
            match name {
                $($name => {
                    static TABLE: OnceLock<Table> = OnceLock::new();
                    Some(TABLE.get_or_init(|| Table::unpack(name, include_bytes!(concat!("../../data/", $name, ".bin")))))
                })*
                _ => None,
            }
        }
    };
}

tables!("big5" "big5hkscs" "cp932" "cp949" "cp950" "euc_jis_2004" "euc_jisx0213" "euc_jp" "euc_kr" "gb18030" "gb2312"
    "gbk" "johab" "shift_jis" "shift_jis_2004" "shift_jisx0213");

pub fn key_of(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |key, &byte| key << 8 | u32::from(byte))
}

impl Table {
    fn unpack(name: &str, data: &'static [u8]) -> Self {
        let (lengths, mut rest) = data.split_at(256);
        let mut table = Self { lengths, spells_syllables: name == "euc_kr", ..Self::default() };
        (table.quick_decoded, table.quick_encoded) = (vec![0; 1 << 16], vec![0; 1 << 16]);
        while let [a, b, c, kind, low, high, ref tail @ ..] = *rest {
            let (key, units) = (u32::from_le_bytes([a, b, c, 0]), &tail[..u16::from_le_bytes([low, high]).into()]);
            let chars = char::decode_utf16(units.as_chunks().0.iter().copied().map(u16::from_le_bytes));
            match (kind.into(), &chars.flatten().map(u32::from).collect::<Vec<_>>()[..]) {
                (RANGE, &[first, last]) => table.ranges.push([key, first, last]),
                (PAIR, &[first, second]) => {
                    table.pair_starts.push(first);
                    table.add(PAIR, key, [first, second]);
                }
                (kind, chars) => (key..).zip(chars).for_each(|(key, &c)| table.add(kind, key, [c, 0])),
            }
            rest = &tail[units.len()..];
        }
        if table.spells_syllables {
            table.quick_decoded[key_of(&FILLER) as usize] = 0;
        }
        table
            .pair_starts
            .iter()
            .for_each(|&first| table.quick_encoded.get_mut(first as usize).into_iter().for_each(|key| *key = 0));
        table
    }

    fn add(&mut self, kind: u32, key: u32, text: [u32; 2]) {
        let quick = u16::try_from(key).ok().zip(u16::try_from(text[0]).ok()).filter(|_| text[1] == 0);
        if kind != ENCODE_ONLY {
            self.decoded.insert(key, text);
            quick.into_iter().for_each(|(key, c)| self.quick_decoded[usize::from(key)] = c);
        }
        if kind != DECODE_ONLY {
            self.encoded.insert(text, key);
            quick.into_iter().for_each(|(key, c)| self.quick_encoded[usize::from(c)] = key);
        }
    }

    /// Encodes the common characters at the start of `units`, and returns how many there are.
    pub fn encode_common<U: Unit>(&self, units: &[U], out: &mut Vec<u8>) -> usize {
        let (mut block, mut done) = ([0; 256], 0);
        loop {
            let (mut length, before) = (0, done);
            for unit in units[done..].iter().take(block.len() / 2) {
                let Some(&key @ 1..) = self.quick_encoded.get(unit.code() as usize) else { break };
                let [high, low] = key.to_be_bytes();
                block[length & 255] = high;
                length += usize::from(high != 0);
                block[length & 255] = low;
                (length, done) = (length + 1, done + 1);
            }
            out.extend_from_slice(&block[..length]);
            if done - before < block.len() / 2 {
                return done;
            }
        }
    }

    /// Decodes the common characters at the start of `input`, and returns how many bytes they take.
    pub fn decode_common(&self, input: &[u8], out: &mut TextBuf) -> usize {
        let (mut block, mut rest) = ([0; 128], input);
        loop {
            let mut count = 0;
            while count < block.len() {
                let (key, after) = match *rest {
                    [only, ref after @ ..] if self.lengths[usize::from(only)] == 1 => (u16::from(only), after),
                    [high, low, ref after @ ..] if self.lengths[usize::from(high)] == 2 => {
                        (u16::from_be_bytes([high, low]), after)
                    }
                    _ => break,
                };
                let c @ 1.. = self.quick_decoded[usize::from(key)] else { break };
                (block[count], count, rest) = (c, count + 1, after);
            }
            out.push_text(Text::Ucs2(&block[..count]));
            if count < block.len() {
                return input.len() - rest.len();
            }
        }
    }

    /// Appends the text of a key, and says whether it has any.
    pub fn push_text(&self, key: u32, out: &mut TextBuf) -> bool {
        self.decoded.get(&key).map(|text| out.extend(text[..1 + usize::from(text[1] != 0)].iter().copied())).is_some()
    }

    pub fn may_start_pair(&self, c: u32) -> bool {
        self.pair_starts.contains(&c)
    }

    /// The key for `c`, or for it and `next` together, with the number of code points that it covers.
    pub fn key_for(&self, c: u32, next: Option<u32>) -> Option<(u32, usize)> {
        let pair = next
            .filter(|&next| next != 0 && !self.pair_starts.is_empty())
            .and_then(|next| self.encoded.get(&[c, next]));
        pair.map(|&key| (key, 2)).or_else(|| Some((*self.encoded.get(&[c, 0])?, 1)))
    }

    /// Encodes one character, and returns the number of code points that it took.
    pub fn encode(&self, c: u32, next: Option<u32>, out: &mut Vec<u8>) -> Option<usize> {
        if let Some((key, count)) = self.key_for(c, next) {
            out.extend(&key.to_be_bytes()[(key | 1).leading_zeros() as usize / 8..]);
            return Some(count);
        }
        if self.spells_syllables && (0xAC00..0xD7A4).contains(&c) {
            let syllable = (c - 0xAC00) as usize;
            out.extend(FILLER);
            for (letters, index) in [(LEADS, syllable / 588), (VOWELS, syllable / 28 % 21), (TRAILS, syllable % 28)] {
                self.encode(letters.chars().nth(index)?.into(), None, out)?;
            }
            return Some(1);
        }
        let [start, first, _] = self.ranges.iter().find(|[_, first, last]| (*first..=*last).contains(&c))?;
        out.extend(FOUR_BYTES.map(|(place, least, count)| (least + (start + c - first) / place % count) as u8));
        Some(1)
    }

    /// Decodes the character at the start of `input`, which is not empty.
    pub fn decode(&self, input: &[u8], out: &mut TextBuf) -> Step {
        let length = match *input {
            [0x80..=0xFF, b'0'..=b'9', ..] if !self.ranges.is_empty() => 4,
            _ if self.spells_syllables && input.starts_with(&FILLER) => 8,
            _ => self.lengths[usize::from(input[0])].into(),
        };
        let Some(bytes) = input.get(..length) else { return Step::Incomplete };
        let found = match length {
            4 => self.decode_four_bytes(bytes).map(|c| out.push(c)).is_some(),
            8 => Self::decode_syllable(bytes).map(|c| out.push(c)).is_some(),
            _ => self.push_text(key_of(bytes), out),
        };
        if found { Step::Took(length) } else { Step::Illegal(1) }
    }

    fn decode_four_bytes(&self, bytes: &[u8]) -> Option<u32> {
        let digit = |(&byte, (place, least, count))| {
            Some(u32::from(byte).checked_sub(least).filter(|&digit| digit < count)? * place)
        };
        let number: u32 = bytes.iter().zip(FOUR_BYTES).map(digit).sum::<Option<_>>()?;
        let [start, first, last] =
            self.ranges[self.ranges.partition_point(|range| range[0] <= number).checked_sub(1)?];
        Some(first + number - start).filter(|&c| c <= last)
    }

    fn decode_syllable(bytes: &[u8]) -> Option<u32> {
        let mut letters = bytes[2..].chunks(2).zip([LEADS, VOWELS, TRAILS]);
        let syllable = letters.try_fold(0, |number, (key, choices)| {
            // The row of the filler lists the letters in Unicode's order.
            let letter = key_of(key).checked_sub(0xA4A1)? + 0x3131;
            Some(number * choices.chars().count() + choices.chars().position(|c| u32::from(c) == letter)?)
        });
        Some(0xAC00 + syllable? as u32)
    }
}
