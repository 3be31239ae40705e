//! The three storage widths of a code point.
//!
//! Invariant: one unit is always one whole code point; there are no multi-unit sequences.

use crate::Text;

/// A code point stored in one, two or four bytes.
pub trait Unit: Copy + Ord + Default + 'static {
    /// The greatest code point that fits.
    const MAX: u32;
    /// The code point.
    fn code(self) -> u32;
    /// The unit for a code point that is known to fit.
    fn narrow(c: u32) -> Self;
    /// A view of `units`.
    fn text(units: &[Self]) -> Text<'_>;
    /// The units of `text`, if it is stored at this width.
    fn units(text: Text<'_>) -> Option<&[Self]>;
}

macro_rules! unit {
    ($type:ty, $variant:ident, $max:expr) => {
        impl Unit for $type {
            const MAX: u32 = $max;

            #[inline(always)]
            fn code(self) -> u32 {
                self.into()
            }

            #[inline(always)]
            fn narrow(c: u32) -> Self {
                c as Self
            }

            #[inline(always)]
            fn text(units: &[Self]) -> Text<'_> {
                Text::$variant(units)
            }

            #[inline(always)]
            fn units(text: Text<'_>) -> Option<&[Self]> {
                if let Text::$variant(units) = text { Some(units) } else { None }
            }
        }
    };
}

unit!(u8, Latin1, 0xFF);
unit!(u16, Ucs2, 0xFFFF);
unit!(u32, Ucs4, crate::MAX_CHAR);
