//! `format()` for decimal numbers.

use krait_decimal::{Decimal, Notation};
use krait_object::prelude::*;
use krait_text::format::{Align, Locale, Number as Layout, Spec};

/// The separators of the current locale, or those that a mapping gives instead.
fn locale(given: Option<&Obj>) -> PyResult<Locale> {
    let conventions = given.map_or_else(
        || interpreter().import_from("_locale", name!("localeconv"))?.call(&[]),
        |given| Ok(given.clone()),
    )?;
    let entry = |name: &str| conventions.get_item(&name.into_obj());
    let sizes = entry("grouping")?;
    let sizes: Vec<u32> = match sizes.cast::<Str>() {
        Some(sizes) => sizes.text().iter().collect(),
        None => sizes.iterate()?.map(|size| size?.parse()).collect::<PyResult<_>>()?,
    };
    let [point, separator] = [entry("decimal_point")?, entry("thousands_sep")?];
    let [point, separator] = [point.parse::<Text>()?, separator.parse()?];
    if point.len() != 1 || separator.len() > 1 || sizes.iter().any(|&size| size > 127) {
        return Err(value_error!("invalid override dict"));
    }
    Ok(Locale {
        decimal_point: point.into(),
        thousands_separator: separator.into(),
        grouping: sizes.into_iter().map(|size| size as u8).collect(),
    })
}

fn zeros(text: &mut String, count: i64) -> PyResult<()> {
    text.try_reserve(count.max(0) as usize)?;
    text.extend(std::iter::repeat_n('0', count.max(0) as usize));
    Ok(())
}

pub fn format(number: &Decimal, specification: Text<'_>, conventions: Option<&Obj>) -> PyResult<TextBuf> {
    if conventions.is_some_and(|conventions| !conventions.is_a::<Dict>()) {
        return Err(type_error!("optional argument must be a dict"));
    }
    let context = crate::current()?;
    let is_upper_locale = specification.iter().next_back() == Some(b'N'.into());
    let lowered: Option<TextBuf> =
        is_upper_locale.then(|| specification.slice(..specification.len() - 1).iter().chain([b'n'.into()]).collect());
    let spec = Spec::parse(
        lowered.as_ref().map_or(specification, TextBuf::as_text),
        if context.capitals.get() { 'G' } else { 'g' },
        "Decimal",
    )
    .ok();
    let is_sane = |spec: &Spec| "eEfFgGn%".contains(spec.kind) && spec.width.max(spec.precision.unwrap_or(0)) < 1 << 59;
    let mut spec = spec.filter(is_sane).ok_or_else(|| value_error!("invalid format string"))?;
    if is_upper_locale {
        interpreter().warn(
            &exc::DeprecationWarning,
            "Format specifier 'N' is deprecated and slated for removal in Python 3.18",
        )?;
    }
    let (kind, mut out) = (spec.kind.to_ascii_lowercase(), TextBuf::new());
    let percent = if kind == '%' { "%" } else { "" };
    if !number.is_finite() {
        if spec.fill == u32::from(b'0') && spec.align == Align::AfterSign && specification.get(1) != Some(b'='.into()) {
            (spec.fill, spec.align) = (b' '.into(), Align::Right);
        }
        let word = number.with_sign(false).to_text(Notation::Scientific, true) + percent;
        Layout { negative: number.negative, prefix: "", whole: &[], rest: word.as_bytes() }
            .write(&mut out, &spec, None)?;
        return Ok(out);
    }
    let rounding = context.settings.get().rounding;
    let rescaled = |number: &Decimal, exponent| {
        number.rescaled(exponent, rounding).map(|(number, _)| number).map_err(|_| memory_error())
    };
    let to_digits = |number: &Decimal, count: i64| {
        let rounded = rescaled(number, number.adjusted() + 1 - count)?;
        if rounded.digits() > count { rescaled(&rounded, rounded.exponent + 1) } else { Ok(rounded) }
    };
    let (number, is_fixed) =
        (Decimal { exponent: number.exponent + 2 * percent.len() as i64, ..number.clone() }, "f%".contains(kind));
    let precision = spec.precision.map(|precision| precision as i64);
    let number = match precision {
        Some(places) if is_fixed => rescaled(&number, -places)?,
        None if is_fixed && number.is_zero() => rescaled(&number, number.exponent.min(0))?,
        _ if number.is_zero() => number,
        Some(places) if kind == 'e' => to_digits(&number, places + 1)?,
        Some(count) if number.digits() > count.max(1) => to_digits(&number, count.max(1))?,
        _ => number,
    };
    let (length, natural) = (number.digits(), number.exponent + number.digits());
    let before = match kind {
        'e' if number.is_zero() => 1 - precision.unwrap_or(0),
        'e' => 1,
        _ if is_fixed || (number.exponent <= 0 && natural > -6) => natural,
        _ => 1,
    };
    let mut digits = String::new();
    zeros(&mut digits, 1 - before)?;
    number.write_digits(&mut digits);
    zeros(&mut digits, before - length)?;
    let (whole, fraction) = digits.split_at(before.max(1) as usize);
    let point = if fraction.is_empty() && !spec.alternate { "" } else { "." };
    let mut rest = [point, fraction].concat();
    if kind == 'e' || before != natural {
        rest += &format!(
            "{}{:+}",
            if is_upper_locale || spec.kind.is_ascii_uppercase() { 'E' } else { 'e' },
            natural - before
        );
    }
    rest += percent;
    let locale = (kind == 'n' || conventions.is_some()).then(|| locale(conventions)).transpose()?;
    let negative = number.negative && !(spec.no_negative_zero && number.is_zero());
    Layout { negative, prefix: "", whole: whole.as_bytes(), rest: rest.as_bytes() }.write(
        &mut out,
        &spec,
        locale.as_ref(),
    )?;
    Ok(out)
}
