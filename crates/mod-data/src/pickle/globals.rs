//! Refers to classes and functions by name, and finds them again.
//!
//! Invariant: a name is written only after checking that it leads back to the same object.

use krait_object::prelude::*;

use super::opcode::*;
use super::pickling_error;
use super::save::Saver;

fn import(name: &Obj) -> PyResult<Obj> {
    let name = name.cast::<Str>().ok_or_else(|| type_error!("module name must be a string"))?;
    if name.is_empty() {
        Err(value_error!("Empty module name"))
    } else {
        krait_vm::language::import::import_module(name)
    }
}

fn path_of(name: &Obj) -> PyResult<Vec<Obj>> {
    if name.exact::<Str>().is_some_and(|name| !name.text().iter().any(|c| c == b'.'.into())) {
        return Ok(vec![name.clone()]);
    }
    name.call_method(name!("split"), &[name!(".").to_obj()])?.to_vec()
}

fn follow(root: &Obj, path: &[Obj]) -> PyResult<Obj> {
    path.iter().try_fold(root.clone(), |owner, step| owner.get_attr(step.attribute_name()?))
}

/// Translates between the names of Python 2 and Python 3, by two tables of `_compat_pickle`.
fn translate(module: Obj, name: Obj, names: &Ref<Str>, modules: &Ref<Str>) -> PyResult<(Obj, Obj)> {
    let table = |table| interpreter().import_from("_compat_pickle", table);
    match table(names)?.find_item(&(&module, &name).into_obj())? {
        Some(pair) => Ok((pair.get_item(&Obj::int(0))?, pair.get_item(&Obj::int(1))?)),
        None => Ok((table(modules)?.find_item(&module)?.unwrap_or(module), name)),
    }
}

pub(super) fn find(module: Obj, name: Obj, protocol: u8, fix_imports: bool) -> PyResult<Obj> {
    interpreter().audit("pickle.find_class", || (&module, &name))?;
    let from_python_2 = protocol < 3 && fix_imports;
    let (module_name, name) = if from_python_2 {
        translate(module, name, name!("NAME_MAPPING"), name!("IMPORT_MAPPING"))?
    } else {
        (module, name)
    };
    let (module, path) = (
        import(&module_name)?,
        if protocol >= 4 { path_of(name.attribute_name()?.as_obj())? } else { vec![name.clone()] },
    );
    follow(&module, &path).or_else(|error| match path.len() > 1 && error.matches(&exc::AttributeError) {
        true => Err(error!(AttributeError, "Can't resolve path {} on module {}", name.repr()?, module_name.repr()?)
            .with_context(error)),
        false => Err(error),
    })
}

/// The name of the module in which `path` leads to `value`.
fn home_of(value: &Obj, path: &[Obj]) -> PyResult<Obj> {
    if let Some(declared) = value.find_attr(name!("__module__"))?.filter(|declared| !declared.is_none()) {
        return Ok(declared);
    }
    for (name, module) in interpreter().modules.copy()?.entries().filter(|entry| !entry.1.is_none()) {
        match follow(&module, path) {
            Ok(found) if found.is(value) && !matches!(name.str()?.as_ascii(), Some("__main__" | "__mp_main__")) => {
                return Ok(name);
            }
            Err(error) if !error.matches(&exc::AttributeError) => return Err(error),
            _ => {}
        }
    }
    Ok(name!("__main__").to_obj())
}

fn checked_home(value: &Obj, name: &Obj, path: &[Obj]) -> PyResult<Obj> {
    let refusal = |reason: String| value.repr().map(|shown| pickling_error(format!("Can't pickle {shown}: {reason}")));
    if path.iter().any(|step| step.cast::<Str>().is_some_and(|step| step.eq_str("<locals>"))) {
        return Err(pickling_error(format!("Can't pickle local object {}", value.repr()?)));
    }
    let home = home_of(value, path)?;
    let module =
        import(&home).or_else(|error| match error.matches(&exc::ImportError) || error.matches(&exc::ValueError) {
            true => Err(refusal(error.as_obj().str()?.to_string())?.with_context(error)),
            false => Err(error),
        })?;
    let place = || PyResult::Ok(format!("{}.{}", home.str()?, name.str()?));
    match follow(&module, path) {
        Ok(found) if found.is(value) => Ok(home),
        Ok(_) => Err(refusal(format!("it's not the same object as {}", place()?))?),
        Err(error) if error.matches(&exc::AttributeError) => {
            Err(refusal(format!("it's not found as {}", place()?))?.with_context(error))
        }
        Err(error) => Err(error),
    }
}

impl Saver {
    pub fn global(&mut self, value: &Obj, name: Option<Ref<Str>>) -> PyResult<()> {
        let name = match name {
            Some(name) => name.into(),
            None => value.find_attr(name!("__qualname__"))?.map_or_else(|| value.get_attr(name!("__name__")), Ok)?,
        };
        let path = path_of(&name)?;
        let module = checked_home(value, &name, &path)?;
        let registry = super::copyreg_table(|tables| &tables.extensions, name!("_extension_registry"))?;
        if self.since(2)
            && registry.exact::<Dict>().is_none_or(|registry| !registry.is_empty())
            && let Some(code) = registry.find_item(&(&module, &name).into_obj())?
        {
            return match code.parse::<i64>()? {
                code @ 1..=0xFF => self.out.put(EXT1, &[code as u8]),
                code @ 1..=0xFFFF => self.out.put(EXT2, &(code as u16).to_le_bytes()),
                code @ 1..=0x7FFF_FFFF => self.out.put(EXT4, &(code as u32).to_le_bytes()),
                code => Err(error!(RuntimeError, "extension code {code} is out of range")),
            };
        }
        if self.since(4) {
            self.save(&module)?;
            self.save(&name)?;
            self.out.op(STACK_GLOBAL)?;
        } else if let [outermost, nested @ ..] = &path[..] {
            // Older protocols reach a nested name through calls of `getattr`.
            for _ in nested {
                self.save(&interpreter().builtin(name!("getattr"))?)?;
                if self.since(2) { Ok(()) } else { self.out.op(MARK) }?;
            }
            self.top_level_name(module, outermost.clone())?;
            nested.iter().try_for_each(|step| {
                self.save(step).and_then(|()| self.out.put(if self.since(2) { TUPLE2 } else { TUPLE }, &[REDUCE]))
            })?;
        }
        self.memoize(value)
    }

    fn top_level_name(&mut self, module: Obj, name: Obj) -> PyResult<()> {
        let (module, name) = match self.settings.fix_imports {
            true => translate(module, name, name!("REVERSE_NAME_MAPPING"), name!("REVERSE_IMPORT_MAPPING"))?,
            false => (module, name),
        };
        let protocol = self.settings.protocol;
        let encode = |role: &str, text: &Obj| {
            krait_builtins_text::encode(text.parse()?, if protocol == 3 { "utf-8" } else { "ascii" }, "strict").or_else(
                |error| {
                    Err(pickling_error(format!(
                        "can't pickle {role} identifier {} using pickle protocol {protocol}",
                        text.repr()?
                    ))
                    .with_context(error))
                },
            )
        };
        self.out.line(GLOBAL, &[&encode("module", &module)?[..], &encode("global", &name)?[..]].join(&b'\n'))
    }
}
