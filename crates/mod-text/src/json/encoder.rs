//! Turns Python values into JSON.
//!
//! Invariant: an error gains a note for each container that it leaves, so that it says where the bad value was.

use foldhash::HashSet;
use krait_object::prelude::*;
use krait_text::json;

use super::StringEncoders;

/// Writes a value when called with it and an indent level: make_encoder(markers, default, encoder, indent,
/// key_separator, item_separator, sort_keys, skipkeys, allow_nan).
#[py_class("_json.Encoder")]
pub struct Encoder {
    checks_cycles: bool,
    default: Obj,
    string_encoder: Obj,
    /// Set if the string encoder is one of ours: whether it is the one for ASCII.
    ascii_only: Option<bool>,
    indent: Obj,
    key_separator: Ref<Str>,
    item_separator: Ref<Str>,
    sort_keys: bool,
    skip_keys: bool,
    allow_nan: bool,
}

#[py_methods]
impl Encoder {
    fn __new__(
        class: &Type,
        #[arg(named)] markers: &Obj,
        default: Obj,
        #[arg(name = "encoder")] string_encoder: Obj,
        indent: Obj,
        key_separator: Ref<Str>,
        item_separator: Ref<Str>,
        sort_keys: bool,
        #[arg(name = "skipkeys")] skip_keys: bool,
        allow_nan: bool,
    ) -> PyResult<Ref<Self>> {
        if !markers.is_none() && !markers.is_a::<Dict>() {
            return Err(type_error!("make_encoder() argument 1 must be dict or None, not {}", markers.class().name()));
        }
        let ours = interpreter().state::<StringEncoders>().0.get();
        let ascii_only =
            ours.iter().flatten().position(|function| function.is(&string_encoder)).map(|index| index == 1);
        let checks_cycles = !markers.is_none();
        Ref::new_of(
            class,
            Self {
                checks_cycles,
                default,
                string_encoder,
                ascii_only,
                indent,
                key_separator,
                item_separator,
                sort_keys,
                skip_keys,
                allow_nan,
            },
        )
    }

    fn __call__(
        &self,
        #[arg(named)] obj: &Obj,
        #[arg(name = "_current_indent_level")] level: isize,
    ) -> PyResult<(TextBuf,)> {
        let indent = (!self.indent.is_none()).then(|| self.indent.parse()).transpose()?;
        let (out, open, deep) = (TextBuf::with_capacity(256), Vec::new(), HashSet::default());
        let mut writer = Writer { encoder: self, indent, level: level.max(0) as usize, out, open, deep };
        writer.value(obj).map(|()| (writer.out,))
    }
}

const SHALLOW: usize = 16;

struct Writer<'a> {
    encoder: &'a Encoder,
    indent: Option<Text<'a>>,
    level: usize,
    out: TextBuf,
    /// The ids of the containers that are being written.
    open: Vec<u64>,
    /// Those beyond the first `SHALLOW`, which are too many to search one by one.
    deep: HashSet<u64>,
}

impl Writer<'_> {
    #[inline]
    fn push(&mut self, text: &str) -> PyResult<()> {
        Ok(self.out.try_push_text(Text::ascii(text))?)
    }

    fn value(&mut self, value: &Obj) -> PyResult<()> {
        match value.cast::<Str>() {
            Some(string) => self.string(string),
            None if let Some(natural) = value.small_int().and_then(|small| u64::try_from(small).ok()) => {
                Ok(self.out.try_push_text(Text::Latin1(krait_text::format::small_digits(&mut [0; 64], natural, 10)))?)
            }
            None if self.scalar(value)? => Ok(()),
            None => self.container(value),
        }
    }

    #[inline]
    fn string(&mut self, string: &Ref<Str>) -> PyResult<()> {
        if let Some(ascii_only) = self.encoder.ascii_only {
            return Ok(json::push_string(&mut self.out, string.text(), ascii_only)?);
        }
        let encoded = self.encoder.string_encoder.call1(string.as_obj())?;
        let encoded = encoded
            .cast::<Str>()
            .ok_or_else(|| type_error!("encoder() must return a string, not {}", encoded.class().name()))?;
        Ok(self.out.try_push_text(encoded.text())?)
    }

    /// Writes `None`, a boolean or a number, and says whether the value was one.
    fn scalar(&mut self, value: &Obj) -> PyResult<bool> {
        let mut push_number = |number: Obj| krait_builtins_text::format_into(&mut self.out, &number, Text::EMPTY);
        match (value.as_bool(), value.int_view(), value.float_value()) {
            _ if value.is_none() => self.push("null"),
            (Some(truth), ..) => self.push(if truth { "true" } else { "false" }),
            (_, Some(integer), _) => push_number(integer.to_obj()),
            (.., Some(float)) if float.is_finite() => push_number(Obj::float(float)),
            (.., Some(_)) if !self.encoder.allow_nan => {
                Err(value_error!("Out of range float values are not JSON compliant: {}", value.repr()?))
            }
            (.., Some(float)) if float.is_nan() => self.push("NaN"),
            (.., Some(float)) => self.push(if float > 0.0 { "Infinity" } else { "-Infinity" }),
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    fn container(&mut self, value: &Obj) -> PyResult<()> {
        thread().check_stack()?;
        let (id, is_deep) = (value.id(), self.open.len() == SHALLOW);
        if self.encoder.checks_cycles && (self.open.contains(&id) || (is_deep && !self.deep.insert(id))) {
            return Err(value_error!("Circular reference detected"));
        }
        self.open.extend((!is_deep).then_some(id));
        match value.cast::<Dict>() {
            Some(dict) => self.object(dict)?,
            None if value.is_a::<List>() || value.is_a::<Tuple>() => self.array(value)?,
            None => self
                .value(&self.encoder.default.call1(value)?)
                .map_err(|error| noted(error, value, Ok("object".to_owned())))?,
        }
        _ = if is_deep { self.deep.take(&id) } else { self.open.pop() };
        Ok(())
    }

    #[inline]
    fn new_line(&mut self) -> PyResult<()> {
        if let Some(indent) = self.indent {
            self.push("\n")?;
            self.out.try_reserve(indent.len().saturating_mul(self.level))?;
            (0..if indent.is_empty() { 0 } else { self.level }).try_for_each(|_| self.out.try_push_text(indent))?;
        }
        Ok(())
    }

    /// Writes what comes before the item with this index.
    #[inline]
    fn begin_item(&mut self, index: usize) -> PyResult<()> {
        if index == 0 {
            self.level += 1
        } else {
            self.out.try_push_text(self.encoder.item_separator.text())?
        }
        self.new_line()
    }

    fn end_items(&mut self, count: usize, closer: &str) -> PyResult<()> {
        if count > 0 {
            self.level -= 1;
            self.new_line()?;
        }
        self.push(closer)
    }

    fn array(&mut self, sequence: &Obj) -> PyResult<()> {
        self.push("[")?;
        let mut count = 0;
        for item in sequence.iterate()? {
            self.begin_item(count)?;
            self.value(&item?).map_err(|error| noted(error, sequence, Ok(format!("item {count}"))))?;
            count += 1;
        }
        self.end_items(count, "]")
    }

    fn object(&mut self, dict: &Ref<Dict>) -> PyResult<()> {
        self.push("{")?;
        let mut count = 0;
        let sort_keys = self.encoder.sort_keys;
        let mut member =
            |key: &Obj, value: &Obj| self.member(dict, count, key, value).map(|written| count += usize::from(written));
        if dict.is_empty() || (dict.as_obj().exact::<Dict>().is_some() && !sort_keys) {
            dict.entries().try_for_each(|(key, value)| member(&key, &value))?;
        } else {
            for item in items_of(dict, sort_keys)?.iter() {
                let Some([key, value]) = item.cast::<Tuple>().map(|pair| pair.as_slice()) else {
                    return Err(value_error!("items must return 2-tuples"));
                };
                member(key, value)?;
            }
        }
        self.end_items(count, "}")
    }

    /// Writes a key and its value, and says whether it did.
    fn member(&mut self, dict: &Ref<Dict>, index: usize, key: &Obj, value: &Obj) -> PyResult<bool> {
        let is_scalar = || key.is_none() || key.is_a::<Int>() || key.is_a::<Float>();
        let name = match key.cast::<Str>() {
            Some(name) => name.clone(),
            None if is_scalar() => {
                let document = std::mem::take(&mut self.out);
                self.scalar(key)?;
                Str::from_text(std::mem::replace(&mut self.out, document).as_text())
            }
            None if self.encoder.skip_keys => return Ok(false),
            None => {
                return Err(type_error!(
                    "keys must be str, int, float, bool or None, not {}",
                    key.class().short_name()
                ));
            }
        };
        self.begin_item(index)?;
        self.string(&name)?;
        self.out.try_push_text(self.encoder.key_separator.text())?;
        self.value(value).map_err(|error| noted(error, dict.as_obj(), key.repr().map(|key| format!("item {key}"))))?;
        Ok(true)
    }
}

fn items_of(dict: &Ref<Dict>, sorted: bool) -> PyResult<Ref<List>> {
    let items = List::new(dict.as_obj().call_method(name!("items"), &[])?.to_vec()?);
    if sorted {
        items.as_obj().call_method(name!("sort"), &[])?;
    }
    Ok(items)
}

#[cold]
fn noted(error: Exc, container: &Obj, part: PyResult<String>) -> Exc {
    // At the end of the stack, there is no room to make a note.
    match part.and_then(|part| thread().check_stack().map(|()| part)) {
        Ok(part) if !error.matches(&exc::RecursionError) => {
            error.with_note(&format!("when serializing {} {part}", container.class().full_name()))
        }
        _ => error,
    }
}
