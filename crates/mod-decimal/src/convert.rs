//! Makes decimal numbers of other objects.

use std::borrow::Cow;

use krait_builtins_numbers::to_ascii;
use krait_decimal::condition::*;
use krait_decimal::{Context as Settings, Decimal, Kind};
use krait_object::prelude::*;

use crate::context::Context;
use crate::number::Number;

/// A number that mixes with decimals in arithmetic.
#[inline(always)]
pub fn find_operand(value: &Obj) -> Option<Cow<'_, Decimal>> {
    if let Some(number) = value.cast::<Number>() {
        return Some(Cow::Borrowed(&number.0));
    }
    Some(Cow::Owned(match value.int_view()? {
        IntView::Small(value) => value.into(),
        IntView::Big(value) => value.into(),
    }))
}

pub fn unsupported(value: &Obj) -> Exc {
    type_error!("conversion from {} to Decimal is not supported", value.class().name())
}

#[inline(always)]
pub fn operand(value: &Obj) -> PyResult<Cow<'_, Decimal>> {
    find_operand(value).ok_or_else(|| unsupported(value))
}

pub fn from_real(value: &Obj) -> Option<Decimal> {
    if value.is_a::<Int>() { find_operand(value).map(Cow::into_owned) } else { value.float_value().map(Decimal::from) }
}

fn from_sequence(parts: &[Obj]) -> PyResult<Decimal> {
    let [sign, digits, exponent] = parts else { return Err(value_error!("argument must be a sequence of length 3")) };
    let small = |value: &Obj, most| value.int_view()?.to_i64().filter(|value| (0..=most).contains(value));
    let negative = small(sign, 1).ok_or_else(|| value_error!("sign must be an integer with the value 0 or 1"))? == 1;
    let (kind, exponent) = match exponent.cast::<Str>().map(|letter| letter.as_ascii()) {
        Some(Some("F")) => (Kind::Infinite, 0),
        Some(Some("n")) => (Kind::Nan, 0),
        Some(Some("N")) => (Kind::SignalingNan, 0),
        Some(_) => return Err(value_error!("string argument in the third position must be 'F', 'n' or 'N'")),
        None if exponent.is_a::<Int>() => (Kind::Finite, exponent.parse::<isize>()? as i64),
        None => return Err(value_error!("exponent must be an integer")),
    };
    let digits = (digits.is_a::<Tuple>() || digits.is_a::<List>()).then(|| digits.to_vec()).transpose()?;
    let text: Option<String> =
        digits.and_then(|digits| digits.iter().map(|digit| char::from_digit(small(digit, 9)? as u32, 10)).collect());
    let text = text.ok_or_else(|| value_error!("coefficient must be a tuple of digits"))?;
    let coefficient = text.parse().ok().filter(|_| kind != Kind::Infinite).unwrap_or_default();
    Ok(Decimal { kind, ..Decimal::unfitted(negative, coefficient, exponent) })
}

/// The unfitted value of anything that the constructor takes. `None` for text that is no number.
fn read(value: &Obj, is_lenient: bool, signal: impl FnOnce(u16) -> PyResult<()>) -> PyResult<Option<Decimal>> {
    if let Some(text) = value.cast::<Str>() {
        let text = to_ascii(text);
        return Ok(Decimal::parse(&text).or_else(|| {
            let is_kept = |byte: &u8| !matches!(byte, b' ' | b'\t'..=b'\r' | 0x1C..=0x1F);
            let trimmed =
                &text[text.iter().position(is_kept).filter(|_| is_lenient)?..=text.iter().rposition(is_kept)?];
            Decimal::parse(&trimmed.iter().copied().filter(|&byte| byte != b'_').collect::<Vec<_>>())
        }));
    }
    Ok(Some(if let Some(real) = value.float_value() {
        signal(FLOAT_OPERATION).map(|()| real.into())?
    } else if value.is_a::<Tuple>() || value.is_a::<List>() {
        from_sequence(&value.to_vec()?)?
    } else {
        operand(value)?.into_owned()
    }))
}

/// The exact value. The context, which may be costly to find, only hears of what goes wrong.
pub fn exact(value: &Obj, context: Option<&Obj>) -> PyResult<Decimal> {
    let signal = |conditions| crate::chosen(context)?.signal(conditions);
    let Some(number) = read(value, true, signal)? else { return signal(CONVERSION_SYNTAX).map(|()| Decimal::nan()) };
    let mut widest = Settings::WIDEST.begin();
    let number = Some(number)
        .filter(|number| number.adjusted() <= krait_decimal::MAX_EXPONENT)
        .and_then(|number| widest.fit(number).ok());
    number
        .filter(|_| widest.conditions & !SUBNORMAL == 0)
        .map_or_else(|| signal(INVALID_OPERATION).map(|()| Decimal::nan()), Ok)
}

pub fn rounded(value: &Obj, context: &Context) -> PyResult<Decimal> {
    let number = read(value, false, |conditions| context.signal(conditions))?;
    context.work(|operation| match number.filter(|number| number.has_room_in(&operation.context)) {
        Some(number) => operation.fit(number),
        None => operation.fail(CONVERSION_SYNTAX),
    })
}
