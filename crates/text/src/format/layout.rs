//! Lays out a value from its parts: sign, prefix, grouped digits and padding.
//!
//! Invariant: zeros that pad a grouped number are grouped too, and no number starts with a separator.

use super::{Align, Sign, Spec};
use crate::{NoMemory, Text, TextBuf};

/// The C locale's conventions for numbers, which the presentation type `n` follows.
#[derive(Clone, Debug, Default)]
pub struct Locale {
    pub decimal_point: TextBuf,
    pub thousands_separator: TextBuf,
    /// The sizes of the groups, from the right. The last repeats, unless it is 127 or more, which ends the grouping.
    pub grouping: Vec<u8>,
}

/// A number in ASCII.
pub struct Number<'a> {
    pub negative: bool,
    pub prefix: &'a str,
    /// The digits before the point.
    pub whole: &'a [u8],
    /// The point, the fraction and the exponent, or a word such as `inf`.
    pub rest: &'a [u8],
}

/// Appends `text`, padded to the width in `spec`.
pub(super) fn push_padded(out: &mut TextBuf, text: Text<'_>, spec: &Spec) -> Result<(), NoMemory> {
    let (left, right) = share_padding(spec, text.len());
    out.try_push_repeated(spec.fill, left)?;
    out.try_push_text(text)?;
    out.try_push_repeated(spec.fill, right)
}

fn share_padding(spec: &Spec, len: usize) -> (usize, usize) {
    let padding = spec.width.saturating_sub(len);
    match spec.align {
        Align::Left => (0, padding),
        Align::Center => (padding / 2, padding.div_ceil(2)),
        Align::Right | Align::AfterSign => (padding, 0),
    }
}

impl Number<'_> {
    /// Appends the number. Without a locale, `n` follows the C locale.
    pub fn write(&self, out: &mut TextBuf, spec: &Spec, locale: Option<&Locale>) -> Result<(), NoMemory> {
        let sign = match spec.sign {
            _ if self.negative => "-",
            Some(Sign::Plus) => "+",
            Some(Sign::Space) => " ",
            Some(Sign::Minus) | None => "",
        };
        let head_len = sign.len() + self.prefix.len();
        if spec.width == 0
            && let (Some(separator), None, None | Some(10)) = (spec.grouping, spec.fraction_grouping, spec.radix())
        {
            out.try_reserve(head_len + 2 * self.whole.len() + self.rest.len())?;
            out.try_push_text(Text::ascii(sign))?;
            for (index, group) in self.whole.rchunks(3).rev().enumerate() {
                out.extend((index > 0).then_some(separator.into()));
                out.extend(group.iter().map(|&digit| u32::from(digit)));
            }
            return out.try_push_text(Text::Latin1(self.rest));
        }
        let locale = locale.filter(|_| spec.kind == 'n');
        let grouped;
        let body = if locale.is_some() || spec.grouping.is_some() || spec.fraction_grouping.is_some() {
            grouped = self.grouped(spec, locale, head_len)?;
            [grouped.0.as_text(), grouped.1.as_text()]
        } else {
            [Text::Latin1(self.whole), Text::Latin1(self.rest)]
        };
        let len = head_len + body[0].len() + body[1].len();
        out.try_reserve(len.max(spec.width))?;
        let (left, right) = share_padding(spec, len);
        let (outer, inner) = if spec.align == Align::AfterSign { (0, left) } else { (left, 0) };
        out.try_push_repeated(spec.fill, outer)?;
        out.try_push_text(Text::ascii(sign))?;
        out.try_push_text(Text::ascii(self.prefix))?;
        out.try_push_repeated(spec.fill, inner)?;
        out.try_push_text(body[0])?;
        out.try_push_text(body[1])?;
        out.try_push_repeated(spec.fill, right)
    }

    /// The whole part and the rest, with their separators.
    fn grouped(&self, spec: &Spec, locale: Option<&Locale>, head_len: usize) -> Result<(TextBuf, TextBuf), NoMemory> {
        let mut rest = TextBuf::new();
        rest.try_reserve(self.rest.len() * 2)?;
        let mut tail = self.rest;
        if let Some(fraction) = tail.strip_prefix(b".") {
            rest.push_text(locale.map_or(Text::ascii("."), |locale| locale.decimal_point.as_text()));
            let digits;
            (digits, tail) = split_digits(fraction);
            for (index, group) in digits.chunks(3).enumerate() {
                rest.extend(spec.fraction_grouping.filter(|_| index > 0).map(u32::from));
                rest.push_text(Text::Latin1(group));
            }
        }
        rest.push_text(Text::Latin1(tail));

        let (separator, sizes): (Text<'_>, &[u8]) = match (locale, &spec.grouping) {
            (Some(locale), _) => (locale.thousands_separator.as_text(), &locale.grouping),
            (None, None) => (Text::EMPTY, &[]),
            (None, separator) if spec.radix().is_some_and(|radix| radix != 10) => {
                (Text::Latin1(separator.as_slice()), &[4])
            }
            (None, separator) => (Text::Latin1(separator.as_slice()), &[3]),
        };
        let zero_padded = spec.fill == 0x30 && spec.align == Align::AfterSign && !self.whole.is_empty();
        let width = if zero_padded { spec.width.saturating_sub(head_len + rest.len()) } else { 0 };
        Ok((group_digits(self.whole, separator, sizes, width)?, rest))
    }
}

/// Splits `text` after its leading decimal digits.
pub(super) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Puts `separator` between groups of `digits`, adding leading zeros until the result is `width` long.
fn group_digits(digits: &[u8], separator: Text<'_>, sizes: &[u8], width: usize) -> Result<TextBuf, NoMemory> {
    let mut reversed = TextBuf::new();
    reversed.try_reserve(width.max(digits.len() * 2))?;
    let mut sizes = sizes.iter().take_while(|&&size| size != 0);
    let mut size = usize::MAX;
    let mut next_size = || {
        size = sizes.next().map_or(size, |&size| if size < 127 { size.into() } else { usize::MAX });
        size
    };
    let mut room = next_size();
    let mut digits = digits.iter().rev();
    while digits.len() > 0 || reversed.len() < width {
        if room == 0 {
            reversed.extend(separator.iter().rev());
            room = next_size();
        }
        reversed.push(digits.next().map_or(0x30, |&digit| digit.into()));
        room -= 1;
    }
    let mut out = TextBuf::new();
    out.try_reserve(reversed.len())?;
    out.extend(reversed.as_text().iter().rev());
    Ok(out)
}
