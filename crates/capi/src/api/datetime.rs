//! The table of classes and constructors that `datetime.h` reaches through a capsule.

use krait_object::types::Capsule;

use super::calls::unpack;
use crate::classes::view::builtin_constructor;
use crate::prelude::*;

/// Makes an instance as the builtin class does, whatever `__new__` a subclass has.
unsafe fn construct(class: P, numbers: &[c_int], zone: Option<P>, fold: c_int) -> P {
    returned(|| {
        let class = Ref::<Type>::from_c(class)?;
        let mut values: smallvec::SmallVec<[Obj; 9]> = numbers.iter().map(|&number| number.into_obj()).collect();
        values.extend(zone.map(|zone| Obj::from_c(zone)).transpose()?);
        let names = (fold != 0).then(|| Tuple::new([name!("fold").to_obj()]));
        values.extend(names.as_ref().map(|_| fold.into_obj()));
        builtin_constructor(&class)?(class.as_obj(), Args::new(&values, names.as_deref()))
    })
}

unsafe extern "C" fn date(year: c_int, month: c_int, day: c_int, class: P) -> P {
    construct(class, &[year, month, day], None, 0)
}

unsafe extern "C" fn moment(
    y: c_int,
    m: c_int,
    d: c_int,
    h: c_int,
    min: c_int,
    s: c_int,
    us: c_int,
    zone: P,
    class: P,
) -> P {
    folded_moment(y, m, d, h, min, s, us, zone, 0, class)
}

unsafe extern "C" fn folded_moment(
    year: c_int,
    month: c_int,
    day: c_int,
    hour: c_int,
    minute: c_int,
    second: c_int,
    micro: c_int,
    zone: P,
    fold: c_int,
    class: P,
) -> P {
    construct(class, &[year, month, day, hour, minute, second, micro], Some(zone), fold)
}

unsafe extern "C" fn time(hour: c_int, minute: c_int, second: c_int, micro: c_int, zone: P, class: P) -> P {
    folded_time(hour, minute, second, micro, zone, 0, class)
}

unsafe extern "C" fn folded_time(
    hour: c_int,
    minute: c_int,
    second: c_int,
    micro: c_int,
    zone: P,
    fold: c_int,
    class: P,
) -> P {
    construct(class, &[hour, minute, second, micro], Some(zone), fold)
}

unsafe extern "C" fn delta(days: c_int, seconds: c_int, micro: c_int, _normalizes: c_int, class: P) -> P {
    construct(class, &[days, seconds, micro], None, 0)
}

unsafe extern "C" fn zone(offset: P, name: P) -> P {
    let values: Vec<_> = [offset, name].into_iter().filter(|value| !value.is_null()).map(|value| own(value)).collect();
    returned(|| call_in("_datetime", name!("timezone"), &values))
}

unsafe extern "C" fn moment_at(class: P, values: P, keywords: P) -> P {
    returned(|| {
        let method = Obj::from_c(class)?.get_attr(name!("fromtimestamp"))?;
        unpack(Option::from_c(values)?.as_ref(), Option::from_c(keywords)?.as_ref(), |args| method.call_args(args))
    })
}

unsafe extern "C" fn date_at(class: P, values: P) -> P {
    moment_at(class, values, null_mut())
}

pub fn capsule(module: &Ref<Module>) -> PyResult<Obj> {
    let objects = ["date", "datetime", "time", "timedelta", "tzinfo", "UTC"].into_iter();
    let objects = objects.map(|name| Ok(give(module.as_obj().get_attr(&Str::new(name))?).cast_const().cast()));
    let mut table = objects.collect::<PyResult<Vec<*const ()>>>()?;
    table.extend([date as *const (), moment as _, time as _, delta as _, zone as _, moment_at as _, date_at as _]);
    table.extend([folded_moment as *const (), folded_time as _]);
    let capsule = Capsule::default();
    capsule.pointer.set(table.leak().as_mut_ptr().cast());
    // SAFETY: the name is static.
    unsafe { capsule.set_name(c"datetime.datetime_CAPI".as_ptr()) };
    Ok(Ref::new(capsule).into())
}
