//! Binds a call's arguments to a native function's parameters.

use crate::class::{Slot, StaticType};
use crate::prelude::*;

/// What the macros record of a function's parameters.
pub struct Signature {
    /// The function's name and then each parameter's, separated by spaces.
    pub names: &'static str,
    pub class: Option<fn() -> &'static StaticType>,
    pub positional_only: u8,
    pub positional: u8,
    /// A bit for each parameter that must be given.
    pub required: u32,
    pub takes_rest: bool,
    pub takes_keywords: bool,
    pub position_of: PositionOf,
}

/// Finds the parameter that may be given by a name.
pub type PositionOf = fn(&[u8]) -> Option<usize>;

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// The `position_of` of a function whose parameters are all positional-only.
pub fn no_position(_: &[u8]) -> Option<usize> {
    None
}

impl Signature {
    /// Each parameter's value, if it was given.
    #[inline(always)]
    pub fn bind<'a, const N: usize>(&self, args: Args<'a>) -> PyResult<[Option<&'a Obj>; N]> {
        let (values, positional) = (args.all(), usize::from(self.positional));
        let enough = values.len() >= self.least() && self.least() <= positional;
        if args.names().is_none() && enough && (self.takes_rest || values.len() <= positional) {
            return Ok(std::array::from_fn(|index| values.get(index).filter(|_| index < positional)));
        }
        if N == usize::from(self.positional_only) && !self.takes_keywords {
            return Err(self.refuse_positional(args));
        }
        let mut given = [None; N];
        if self.bind_by_name(args, &mut given).is_none() {
            self.check(args, &mut given)?;
        }
        Ok(given)
    }

    /// Binds a call that is plainly right.
    #[inline(always)]
    fn bind_by_name<'a, const N: usize>(&self, args: Args<'a>, given: &mut [Option<&'a Obj>; N]) -> Option<()> {
        let (values, positional) = (args.values(), usize::from(self.positional));
        (self.takes_rest || values.len() <= positional).then_some(())?;
        *given = std::array::from_fn(|index| values.get(index).filter(|_| index < positional));
        let named = self.place_keywords(args, given)?;
        let present = named | ((1_u64 << values.len().min(positional)) - 1) as u32;
        (self.required & !present == 0).then_some(())
    }

    /// Returns a bit for each parameter that was given by name, or `None` if a name is unknown or repeated.
    #[inline(never)]
    fn place_keywords<'a>(&self, args: Args<'a>, given: &mut [Option<&'a Obj>]) -> Option<u32> {
        let (names, mut named) = (args.names().map_or(&[][..], Tuple::as_slice), 0);
        for (name, value) in names.iter().zip(&args.all()[args.values().len()..]) {
            match (self.position_of)(name.exact::<Str>()?.as_ascii()?.as_bytes()) {
                Some(index) if given.get_mut(index)?.replace(value).is_none() => named |= 1 << index,
                None if self.takes_keywords => {}
                _ => return None,
            }
        }
        Some(named)
    }

    /// A `__new__` or `__init__` that takes no keywords ignores them if a subclass overrides the other of the two.
    #[inline(always)]
    pub fn for_constructor<'a>(&self, receiver: &Obj, args: Args<'a>) -> Args<'a> {
        if args.names().is_some() && self.partner_is_overridden(receiver) {
            Args::positional(args.values())
        } else {
            args
        }
    }

    #[cold]
    fn partner_is_overridden(&self, receiver: &Obj) -> bool {
        let (class, partner) = match receiver.cast::<Type>() {
            Some(class) if self.names.starts_with("__new__") => (&**class, Slot::Init),
            _ => (receiver.class(), Slot::New),
        };
        self.class.is_some_and(|own| !class.slots().same(own().class().slots(), partner))
    }

    #[inline(always)]
    const fn least(&self) -> usize {
        (u32::BITS - self.required.leading_zeros()) as usize
    }

    #[inline(always)]
    pub fn rest<'a>(&self, args: Args<'a>) -> &'a [Obj] {
        args.values().get(usize::from(self.positional)..).unwrap_or_default()
    }

    #[inline]
    pub fn other_keywords<'a>(&self, args: Args<'a>) -> Keywords<'a> {
        let mut keywords = args.keywords();
        keywords.taken = Some(self.position_of);
        keywords
    }

    fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.names.split(' ').skip(1)
    }

    /// The name in messages: a constructor goes by its class's.
    fn function(&self) -> String {
        match (self.names.split(' ').next().unwrap_or_default(), self.class) {
            ("__new__" | "__init__", Some(class)) => class().class().short_name().to_string(),
            (name, _) => name.to_owned(),
        }
    }

    #[cold]
    fn refuse_positional(&self, args: Args<'_>) -> Exc {
        let (name, given, least, most) =
            (self.function(), args.values().len(), self.least(), usize::from(self.positional));
        let method_of = self.class.filter(|_| self.names.starts_with(&name));
        let full_name = method_of.map_or(name.clone(), |class| format!("{}.{name}", class().class().short_name()));
        let fixed = least == most && !self.takes_rest && (self.class.is_none() || method_of.is_some());
        match most {
            _ if args.names().is_some() && !self.takes_keywords => {
                type_error!("{full_name}() takes no keyword arguments")
            }
            0 if fixed => type_error!("{full_name}() takes no arguments ({given} given)"),
            1 if fixed => type_error!("{full_name}() takes exactly one argument ({given} given)"),
            _ if least == most && !self.takes_rest => {
                type_error!("{name} expected {most} argument{}, got {given}", plural(most))
            }
            _ if given < least => {
                type_error!("{name} expected at least {least} argument{}, got {given}", plural(least))
            }
            _ => type_error!("{name} expected at most {most} argument{}, got {given}", plural(most)),
        }
    }

    /// Binds any call, or says what is wrong with it.
    #[cold]
    #[inline(never)]
    fn check<'a>(&self, args: Args<'a>, given: &mut [Option<&'a Obj>]) -> PyResult<()> {
        given.fill(None);
        let (values, positional, positional_only) =
            (args.values(), usize::from(self.positional), usize::from(self.positional_only));
        let count_error = |bound: &str, count: usize, kind: &str, actual: usize| {
            type_error!("{}() takes {bound} {count} {kind}argument{} ({actual} given)", self.function(), plural(count))
        };
        if !self.takes_rest && !self.takes_keywords && args.all().len() > given.len() {
            return Err(count_error(
                "at most",
                given.len(),
                if values.is_empty() { "keyword " } else { "" },
                args.all().len(),
            ));
        }
        if !self.takes_rest && values.len() > positional {
            return Err(match positional {
                0 => type_error!("{}() takes no positional arguments", self.function()),
                _ => count_error(
                    if self.least() < positional { "at most" } else { "exactly" },
                    positional,
                    "positional ",
                    values.len(),
                ),
            });
        }
        given.iter_mut().zip(values).take(positional).for_each(|(place, value)| *place = Some(value));
        let mut unexpected = None;
        for (name, value) in args.keywords().iter() {
            match name.as_ascii().and_then(|name| (self.position_of)(name.as_bytes())) {
                Some(index) if index < given.len() && given[index].replace(value).is_some() => {
                    let function = self.function();
                    return Err(type_error!(
                        "argument for {function}() given by name ('{name}') and position ({})",
                        index + 1
                    ));
                }
                None if !self.takes_keywords => unexpected = unexpected.or(Some(name)),
                _ => {}
            }
        }
        let present = given.iter().rev().fold(0u32, |bits, value| bits << 1 | u32::from(value.is_some()));
        if self.required & !present == 0 && unexpected.is_none() {
            return Ok(());
        }
        let missing = self
            .parameters()
            .zip(given)
            .enumerate()
            .find(|(index, (_, value))| self.required >> index & 1 != 0 && value.is_none());
        match (missing, unexpected) {
            (Some((index, _)), _) if index < positional_only => {
                let least = self.least().min(positional_only);
                Err(count_error(
                    if least < positional || self.takes_rest { "at least" } else { "exactly" },
                    least,
                    "positional ",
                    values.len(),
                ))
            }
            (Some((index, (name, _))), _) => {
                Err(type_error!("{}() missing required argument '{name}' (pos {})", self.function(), index + 1))
            }
            (None, Some(name)) => Err(type_error!("{}() got an unexpected keyword argument '{name}'", self.function())),
            (None, None) => Ok(()),
        }
    }
}

/// Which parameter a value is for, to word a conversion error.
#[derive(Clone, Copy)]
pub struct Parameter {
    signature: Option<&'static Signature>,
    index: usize,
}

impl Parameter {
    /// A value that belongs to no named parameter.
    pub const OPERAND: Self = Self { signature: None, index: 0 };

    #[inline(always)]
    pub const fn new(signature: &'static Signature, index: usize) -> Self {
        Self { signature: Some(signature), index }
    }

    /// The names of the function and of the parameter, unless this is an operand.
    pub fn names(self) -> Option<(String, &'static str)> {
        Some((self.signature?.function(), self.signature?.parameters().nth(self.index)?))
    }

    /// The error for a value that is not what the parameter takes.
    #[cold]
    pub fn mismatch(self, expected: &str, value: &Obj) -> Exc {
        let actual = if value.is_none() { "None".to_owned() } else { value.class().name() };
        let Some(signature) = self.signature else { return type_error!("must be {expected}, not {actual}") };
        let which = match signature.parameters().nth(self.index) {
            Some(name) if self.index >= usize::from(signature.positional_only) => format!(" '{name}'"),
            _ if signature.parameters().count() == 1 && signature.required == 1 => String::new(),
            _ => format!(" {}", self.index + 1),
        };
        type_error!("{}() argument{which} must be {expected}, not {actual}", signature.function())
    }
}

/// The value of a required parameter, which `bind` has checked.
#[inline(always)]
pub fn present(value: Option<&Obj>) -> &Obj {
    value.expect("a required parameter is bound")
}

pub fn not_deleted<'a>(value: Option<&'a Obj>, name: &str) -> PyResult<&'a Obj> {
    value.ok_or_else(|| type_error!("cannot delete {name} attribute"))
}

/// The value for an attribute that holds a C boolean.
pub fn strict_bool(value: Option<&Obj>) -> PyResult<bool> {
    let value = value.ok_or_else(|| type_error!("can't delete numeric/char attribute"))?;
    value.as_bool().ok_or_else(|| type_error!("attribute value type must be bool"))
}
