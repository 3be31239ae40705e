//! The signatures of the methods that all three classes have.
//!
//! Invariant: bodies stay thin, as the macro writes each of them out three times.

use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray};
use krait_text::edit::{self, Justify};
use krait_text::split::Ends;
use krait_text::{Alphabet, Recase, search, unicode};

use super::operations::*;
use super::{Stringlike, View, edited, part};

macro_rules! shared_methods {
    ($block:ident, $class:ident, $operand:ty) => {
        #[py_methods($class)]
        impl $block {
            fn __len__(this: &$class) -> usize {
                this.len()
            }

            /// The lowest index of sub within self[start:end], or -1.
            fn find(this: &$class, sub: &Obj, start: Option<&Obj>, end: Option<&Obj>) -> PyResult<isize> {
                Ok(locate(this, sub, Window::new(start, end)?, "find", search::find)?.map_or(-1, usize::cast_signed))
            }

            /// The highest index of sub within self[start:end], or -1.
            fn rfind(this: &$class, sub: &Obj, start: Option<&Obj>, end: Option<&Obj>) -> PyResult<isize> {
                Ok(locate(this, sub, Window::new(start, end)?, "rfind", search::rfind)?.map_or(-1, usize::cast_signed))
            }

            /// Like find, but raises ValueError if sub is absent.
            fn index(this: &$class, sub: &Obj, start: Option<&Obj>, end: Option<&Obj>) -> PyResult<usize> {
                locate(this, sub, Window::new(start, end)?, "index", search::find)?.ok_or_else(not_found::<$class>)
            }

            /// Like rfind, but raises ValueError if sub is absent.
            fn rindex(this: &$class, sub: &Obj, start: Option<&Obj>, end: Option<&Obj>) -> PyResult<usize> {
                locate(this, sub, Window::new(start, end)?, "rindex", search::rfind)?.ok_or_else(not_found::<$class>)
            }

            /// How often sub occurs within self[start:end], without overlapping.
            fn count(this: &$class, sub: &Obj, start: Option<&Obj>, end: Option<&Obj>) -> PyResult<usize> {
                let count = |_, text: Text<'_>, needle: Text<'_>| Some(search::count(text, needle));
                Ok(examine(this, sub, Window::new(start, end)?, "count", count)?.unwrap_or(0))
            }

            /// Whether self[start:end] begins with the prefix, or with one of a tuple of them.
            fn startswith(this: &$class, prefix: &Obj, start: Option<&Obj>, end: Option<&Obj>) -> PyResult<bool> {
                has_affix(
                    this,
                    prefix,
                    Window::new(start, end)?,
                    "startswith",
                    #[inline(always)]
                    |text, prefix| search::starts_with(text, prefix),
                )
            }

            /// Whether self[start:end] ends with the suffix, or with one of a tuple of them.
            fn endswith(this: &$class, suffix: &Obj, start: Option<&Obj>, end: Option<&Obj>) -> PyResult<bool> {
                has_affix(
                    this,
                    suffix,
                    Window::new(start, end)?,
                    "endswith",
                    #[inline(always)]
                    |text, suffix| search::ends_with(text, suffix),
                )
            }

            /// A copy without the prefix, if it has it.
            fn removeprefix(this: &Ref<$class>, prefix: $operand) -> PyResult<Obj> {
                let found = search::starts_with(this.contents().view(), prefix.view());
                part(this, if found { prefix.len() } else { 0 }..this.len())
            }

            /// A copy without the suffix, if it has it.
            fn removesuffix(this: &Ref<$class>, suffix: $operand) -> PyResult<Obj> {
                let found = search::ends_with(this.contents().view(), suffix.view());
                part(this, 0..this.len() - if found { suffix.len() } else { 0 })
            }

            /// The pieces between separators, or between runs of whitespace, cutting at most maxsplit times.
            fn split(
                this: &Ref<$class>,
                #[arg(named, none)] sep: Option<&Obj>,
                #[arg(default = -1)] maxsplit: isize,
            ) -> PyResult<Ref<List>> {
                split(this, sep, maxsplit, false)
            }

            /// Like split, but makes its cuts from the end.
            fn rsplit(
                this: &Ref<$class>,
                #[arg(named, none)] sep: Option<&Obj>,
                #[arg(default = -1)] maxsplit: isize,
            ) -> PyResult<Ref<List>> {
                split(this, sep, maxsplit, true)
            }

            /// The lines, with their line breaks if keepends is true.
            fn splitlines(this: &Ref<$class>, #[arg(named, default = false)] keepends: bool) -> PyResult<Ref<List>> {
                lines(this, keepends).map(List::new)
            }

            /// What comes before the first separator, the separator, and what comes after it.
            fn partition(this: &Ref<$class>, sep: &Obj) -> PyResult<(Obj, Obj, Obj)> {
                partition(this, sep, false)
            }

            /// What comes before the last separator, the separator, and what comes after it.
            fn rpartition(this: &Ref<$class>, sep: &Obj) -> PyResult<(Obj, Obj, Obj)> {
                partition(this, sep, true)
            }

            /// A copy without whitespace, or any of chars, at either end.
            fn strip(this: &Ref<$class>, #[arg(none)] chars: Option<&Obj>) -> PyResult<Obj> {
                strip(this, chars, Ends::Both, "strip")
            }

            /// A copy without whitespace, or any of chars, at the start.
            fn lstrip(this: &Ref<$class>, #[arg(none)] chars: Option<&Obj>) -> PyResult<Obj> {
                strip(this, chars, Ends::Left, "lstrip")
            }

            /// A copy without whitespace, or any of chars, at the end.
            fn rstrip(this: &Ref<$class>, #[arg(none)] chars: Option<&Obj>) -> PyResult<Obj> {
                strip(this, chars, Ends::Right, "rstrip")
            }

            /// A copy padded on both sides to the width.
            fn center(this: &Ref<$class>, width: isize, fillchar: Option<&Obj>) -> PyResult<Obj> {
                pad(this, width, fillchar, Justify::Center, "center")
            }

            /// A copy padded on the right to the width.
            fn ljust(this: &Ref<$class>, width: isize, fillchar: Option<&Obj>) -> PyResult<Obj> {
                pad(this, width, fillchar, Justify::Left, "ljust")
            }

            /// A copy padded on the left to the width.
            fn rjust(this: &Ref<$class>, width: isize, fillchar: Option<&Obj>) -> PyResult<Obj> {
                pad(this, width, fillchar, Justify::Right, "rjust")
            }

            /// A copy padded with zeros to the width, after any sign.
            fn zfill(this: &Ref<$class>, width: isize) -> PyResult<Obj> {
                pad(this, width, None, Justify::Number, "zfill")
            }

            /// A copy in which each tab is replaced by spaces up to the next tab stop.
            fn expandtabs(this: &Ref<$class>, #[arg(named, default = 8)] tabsize: i32) -> PyResult<Obj> {
                let expanded = edit::expand_tabs(this.contents().view(), tabsize.max(0) as usize)?;
                edited(this, expanded)
            }

            /// A copy in lower case.
            fn lower(this: &$class) -> PyResult<Obj> {
                recase(this, Recase::Lower)
            }

            /// A copy in upper case.
            fn upper(this: &$class) -> PyResult<Obj> {
                recase(this, Recase::Upper)
            }

            /// A copy with upper and lower case exchanged.
            fn swapcase(this: &$class) -> PyResult<Obj> {
                recase(this, Recase::Swap)
            }

            /// A copy that starts with a capital and goes on in lower case.
            fn capitalize(this: &$class) -> PyResult<Obj> {
                recase(this, Recase::Capitalize)
            }

            /// A copy in which each word starts with a capital and goes on in lower case.
            fn title(this: &$class) -> PyResult<Obj> {
                recase(this, Recase::Title)
            }

            /// Whether it is all letters and digits, and not empty.
            fn isalnum(this: &$class) -> bool {
                $class::ALPHABET.all(this.contents().view(), unicode::is_alnum)
            }

            /// Whether it is all letters, and not empty.
            fn isalpha(this: &$class) -> bool {
                $class::ALPHABET.all(this.contents().view(), unicode::is_alpha)
            }

            /// Whether it is all digits, and not empty.
            fn isdigit(this: &$class) -> bool {
                $class::ALPHABET.all(this.contents().view(), unicode::is_digit)
            }

            /// Whether it is all whitespace, and not empty.
            fn isspace(this: &$class) -> bool {
                $class::ALPHABET.all(this.contents().view(), |c| $class::ALPHABET.is_space(c))
            }

            /// Whether it has cased letters, all in lower case.
            fn islower(this: &$class) -> bool {
                $class::ALPHABET.is_lower(this.contents().view())
            }

            /// Whether it has cased letters, all in upper case.
            fn isupper(this: &$class) -> bool {
                $class::ALPHABET.is_upper(this.contents().view())
            }

            /// Whether it has cased letters, with capitals at the start of each word and nowhere else.
            fn istitle(this: &$class) -> bool {
                $class::ALPHABET.is_title(this.contents().view())
            }

            fn __rmod__(this: &Obj, template: &Obj) -> PyResult<Obj> {
                template.cast::<$class>().map_or(Ok(not_implemented()), |template| Self::__mod__(template, this))
            }

            fn __mod__(this: &Ref<$class>, values: &Obj) -> PyResult<Obj> {
                let contents = this.contents();
                if $class::ALPHABET == Alphabet::Unicode
                    && matches!(contents.view(), Text::Latin1(b"%s"))
                    && let [only] =
                        values.exact::<Tuple>().map_or(std::slice::from_ref(values), |tuple| tuple.as_slice())
                    && only.exact::<Str>().is_some()
                {
                    return Ok(only.clone());
                }
                let formatted = crate::formatting::percent(contents.view(), values, $class::ALPHABET)?;
                edited(this, Some(formatted).filter(|formatted| formatted.as_text() != contents.view()))
            }
        }
    };
}

shared_methods!(StrMethods, Str, Text<'_>);
shared_methods!(BytesMethods, Bytes, Buffer);
shared_methods!(ByteArrayMethods, ByteArray, Buffer);
