//! Turns Python values into JSON.
//!
//! Invariant: an error gains a note for each container that it leaves, so that it says where the bad value was.

use foldhash::HashSet;
use krait_object::prelude::*;
use krait_text::json;
use smallvec::SmallVec;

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
        let (out, open, deep) = (TextBuf::with_capacity(256), SmallVec::new(), HashSet::default());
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
    open: SmallVec<[u64; SHALLOW]>,
    /// Those beyond the first `SHALLOW`, which are too many to search one by one.
    deep: HashSet<u64>,
}

impl Writer<'_> {
    #[inline(always)]
    fn push(&mut self, text: &str) -> PyResult<()> {
        Ok(self.out.try_push_text(Text::ascii(text))?)
    }

    #[inline(always)]
    fn value(&mut self, value: &Obj) -> PyResult<()> {
        match (value.cast::<Str>(), value.small_int()) {
            (Some(string), _) => self.string(string),
            (_, Some(integer)) => Ok(self.out.try_push_int(integer)?),
            _ => self.other_value(value),
        }
    }

    fn other_value(&mut self, value: &Obj) -> PyResult<()> {
        let is_plain_container = value.exact::<Dict>().is_some() || value.exact::<List>().is_some();
        if !is_plain_container && self.scalar(value)? { Ok(()) } else { self.container(value) }
    }

    #[inline(always)]
    fn string(&mut self, string: &Ref<Str>) -> PyResult<()> {
        match self.encoder.ascii_only {
            Some(ascii_only) => Ok(json::push_string(&mut self.out, string.text(), ascii_only)?),
            None => self.string_by_hook(string),
        }
    }

    #[inline(never)]
    fn string_by_hook(&mut self, string: &Ref<Str>) -> PyResult<()> {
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
        if !is_deep {
            self.open.push(id);
        }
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

    #[inline(always)]
    fn new_line(&mut self) -> PyResult<()> {
        self.indent.map_or(Ok(()), |indent| self.indented_line(indent))
    }

    fn indented_line(&mut self, indent: Text<'_>) -> PyResult<()> {
        self.push("\n")?;
        self.out.try_reserve(indent.len().saturating_mul(self.level))?;
        Ok((0..if indent.is_empty() { 0 } else { self.level }).try_for_each(|_| self.out.try_push_text(indent))?)
    }

    #[inline(always)]
    fn separator(&mut self, separator: &Str) -> PyResult<()> {
        Ok(match separator.text() {
            // A length that the compiler knows needs no call to copy.
            Text::Latin1(&[mark, space]) => self.out.try_push_text(Text::Latin1(&[mark, space])),
            other => self.out.try_push_text(other),
        }?)
    }

    /// Writes what comes before the item with this index.
    #[inline(always)]
    fn begin_item(&mut self, index: usize) -> PyResult<()> {
        if index == 0 {
            self.level += 1
        } else {
            self.separator(&self.encoder.item_separator)?
        }
        self.new_line()
    }

    #[inline(always)]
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
        if dict.is_empty() || (dict.as_obj().exact::<Dict>().is_some() && !sort_keys) {
            let mut position = 0;
            while let Some((key, value)) = dict.next_entry(&mut position) {
                count += usize::from(self.member(dict, count, &key, &value)?);
            }
        } else {
            for item in items_of(dict, sort_keys)?.iter() {
                let Some([key, value]) = item.cast::<Tuple>().map(|pair| pair.as_slice()) else {
                    return Err(value_error!("items must return 2-tuples"));
                };
                count += usize::from(self.member(dict, count, key, value)?);
            }
        }
        self.end_items(count, "}")
    }

    /// Writes a key and its value, and says whether it did.
    #[inline(always)]
    fn member(&mut self, dict: &Ref<Dict>, index: usize, key: &Obj, value: &Obj) -> PyResult<bool> {
        let spelled;
        let name = match key.cast::<Str>() {
            Some(name) => name,
            None => {
                let Some(name) = self.spell_key(key)? else { return Ok(false) };
                spelled = name;
                &spelled
            }
        };
        self.begin_item(index)?;
        self.string(name)?;
        self.separator(&self.encoder.key_separator)?;
        self.value(value).map_err(|error| noted(error, dict.as_obj(), key.repr().map(|key| format!("item {key}"))))?;
        Ok(true)
    }

    /// The name for a key that is no string, unless it is to be skipped.
    fn spell_key(&mut self, key: &Obj) -> PyResult<Option<Ref<Str>>> {
        if key.is_none() || key.is_a::<Int>() || key.is_a::<Float>() {
            let document = std::mem::take(&mut self.out);
            self.scalar(key)?;
            return Ok(Some(Str::from_text(std::mem::replace(&mut self.out, document).as_text())));
        }
        if self.encoder.skip_keys {
            return Ok(None);
        }
        Err(type_error!("keys must be str, int, float, bool or None, not {}", key.class().short_name()))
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
