//! What Python code sees of a code object.

use krait_bytecode::{Opcode, instructions, local_kind, location_table};
use krait_object::prelude::*;
use krait_object::types::{Complex, FrozenSet, Slice};

use super::{Code, CodeParts};

fn known(number: i32) -> Option<i32> {
    (number >= 0).then_some(number)
}

fn iterator(items: impl Iterator<Item = impl IntoObj>) -> PyResult<Obj> {
    items.collect::<Vec<_>>().into_obj().get_iter()
}

/// A key that tells apart constants that are equal but not interchangeable, such as 1, 1.0 and True.
fn constant_key(value: &Obj) -> PyResult<Obj> {
    thread().check_stack()?;
    let keys = |items: &[Obj]| items.iter().map(constant_key).collect::<PyResult<Vec<_>>>();
    let detail = if let Some(float) = value.exact_float() {
        float.to_bits().into_obj()
    } else if let Some(complex) = value.exact::<Complex>() {
        (complex.real.to_bits(), complex.imag.to_bits()).into_obj()
    } else if let Some(tuple) = value.exact::<Tuple>() {
        Tuple::from_vec(keys(tuple)?).into()
    } else if let Some(slice) = value.exact::<Slice>() {
        Tuple::from_vec(keys(&[slice.start.clone(), slice.stop.clone(), slice.step.clone()])?).into()
    } else if value.exact::<FrozenSet>().is_some() {
        FrozenSet::from_items(&keys(&value.to_vec()?)?)?.into()
    } else {
        value.clone()
    };
    Ok((value.class(), detail).into_obj())
}

impl Code {
    fn names_of_kind(&self, kind: u8) -> Ref<Tuple> {
        let names = self.local_names().iter().zip(self.view().localsplus_kinds());
        Tuple::from_vec(names.filter(|(_, own)| *own & kind != 0).map(|(name, _)| name.clone()).collect())
    }

    fn identity(&self) -> PyResult<Obj> {
        let parts = self.parts();
        let counts = (parts.argcount, parts.posonlyargcount, parts.kwonlyargcount, parts.flags, parts.first_line);
        let tables = (parts.bytecode, parts.linetable, parts.exceptiontable);
        Ok((parts.name, counts, tables, parts.names, parts.localsplus_names, constant_key(parts.consts.as_obj())?)
            .into_obj())
    }

    fn line_ranges(&self) -> Vec<(u32, u32, Option<i32>)> {
        let mut ranges: Vec<(u32, u32, Option<i32>)> = Vec::new();
        for entry in location_table::entries(self.view().linetable(), self.first_line).map_while(Result::ok) {
            match ranges.last_mut() {
                Some((_, end, line)) if *line == known(entry.location.line) => *end = entry.end,
                _ => ranges.push((entry.start, entry.end, known(entry.location.line))),
            }
        }
        ranges
    }
}

/// Lays the three kinds of variable out as one table, in which a local may also be a cell.
fn with_variables(parts: CodeParts, nlocals: usize, [locals, cells, frees]: [&Tuple; 3]) -> PyResult<Ref<Code>> {
    if nlocals != locals.len() {
        return Err(value_error!("code: co_nlocals != len(co_varnames)"));
    }
    let (mut names, mut kinds) = (locals.to_vec(), vec![local_kind::LOCAL; locals.len()]);
    for cell in cells.iter() {
        match locals.iter().position(|local| local.equals(cell).unwrap_or(false)) {
            Some(index) => kinds[index] |= local_kind::CELL,
            None => _ = (names.push(cell.clone()), kinds.push(local_kind::CELL)),
        }
    }
    names.extend_from_slice(frees);
    kinds.resize(names.len(), local_kind::FREE);
    if parts.flags & krait_bytecode::flags::OPTIMIZED == 0 {
        let hidden = instructions(&parts.bytecode)
            .map_while(Result::ok)
            .filter(|instruction| instruction.opcode == Opcode::LoadFastAndClear);
        hidden.for_each(|instruction| {
            kinds.get_mut(instruction.arg as usize).into_iter().for_each(|kind| *kind |= local_kind::HIDDEN)
        });
    }
    Code::from_parts(CodeParts {
        localsplus_names: Tuple::from_vec(names),
        localsplus_kinds: Bytes::new(&kinds),
        ..parts
    })
}

fn count(value: i32, name: &str) -> PyResult<u32> {
    value.try_into().map_err(|_| value_error!("{name} must be a positive integer"))
}

#[py_methods]
impl Code {
    fn __new__(
        _class: &Type,
        argcount: i32,
        posonlyargcount: i32,
        kwonlyargcount: i32,
        nlocals: i32,
        stacksize: i32,
        flags: i32,
        codestring: Ref<Bytes>,
        constants: Ref<Tuple>,
        names: Ref<Tuple>,
        varnames: &Tuple,
        filename: Ref<Str>,
        name: Ref<Str>,
        qualname: Ref<Str>,
        firstlineno: i32,
        linetable: Ref<Bytes>,
        exceptiontable: Ref<Bytes>,
        freevars: Option<&Tuple>,
        cellvars: Option<&Tuple>,
    ) -> PyResult<Ref<Self>> {
        let parts = CodeParts {
            argcount: count(argcount, "argcount")?,
            posonlyargcount: count(posonlyargcount, "posonlyargcount")?,
            kwonlyargcount: count(kwonlyargcount, "kwonlyargcount")?,
            stacksize: count(stacksize, "stacksize")?,
            flags: count(flags, "flags")?,
            bytecode: codestring,
            consts: constants,
            names,
            localsplus_names: Tuple::empty(),
            localsplus_kinds: Bytes::new(&[]),
            filename,
            name,
            qualname,
            first_line: firstlineno as u32,
            linetable,
            exceptiontable,
        };
        let empty = Tuple::empty();
        with_variables(
            parts,
            count(nlocals, "nlocals")? as usize,
            [varnames, cellvars.unwrap_or(&empty), freevars.unwrap_or(&empty)],
        )
    }

    /// Return a copy of the code object with some of its fields changed.
    fn replace(&self, changes: Keywords<'_>) -> PyResult<Ref<Self>> {
        let mut parts = self.parts();
        let mut variables =
            [local_kind::LOCAL, local_kind::CELL, local_kind::FREE].map(|kind| self.names_of_kind(kind));
        let mut nlocals = variables[0].len() as u32;
        for (name, value) in changes.iter() {
            let name = name.as_str()?;
            let number = || count(value.parse()?, name);
            match name {
                "co_argcount" => parts.argcount = number()?,
                "co_posonlyargcount" => parts.posonlyargcount = number()?,
                "co_kwonlyargcount" => parts.kwonlyargcount = number()?,
                "co_nlocals" => nlocals = number()?,
                "co_stacksize" => parts.stacksize = number()?,
                "co_flags" => parts.flags = number()?,
                "co_firstlineno" => parts.first_line = number()?,
                "co_code" => parts.bytecode = value.parse()?,
                "co_consts" => parts.consts = value.parse()?,
                "co_names" => parts.names = value.parse()?,
                "co_varnames" => variables[0] = value.parse()?,
                "co_cellvars" => variables[1] = value.parse()?,
                "co_freevars" => variables[2] = value.parse()?,
                "co_filename" => parts.filename = value.parse()?,
                "co_name" => parts.name = value.parse()?,
                "co_qualname" => parts.qualname = value.parse()?,
                "co_linetable" => parts.linetable = value.parse()?,
                "co_exceptiontable" => parts.exceptiontable = value.parse()?,
                _ => return Err(type_error!("replace() got an unexpected keyword argument '{name}'")),
            }
        }
        with_variables(parts, nlocals as usize, variables.each_ref().map(|names| &**names))
    }

    fn __replace__(&self, changes: Keywords<'_>) -> PyResult<Ref<Self>> {
        self.replace(changes)
    }

    fn __repr__(this: &Ref<Self>) -> String {
        let (name, address, file) = (this.name(), this.as_obj().id(), this.filename.get());
        format!("<code object {name} at {address:#x}, file \"{file}\", line {}>", this.first_line)
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<Self>().filter(|_| op.is_equality()) {
            Some(other) if std::ptr::eq(self, &**other) => Ok(Obj::bool(op == CompareOp::Eq)),
            Some(other) => self.identity()?.rich_compare(&other.identity()?, op),
            None => Ok(not_implemented()),
        }
    }

    fn __hash__(&self) -> PyResult<i64> {
        let hash = self.hash.get().map_or_else(|| self.identity()?.hash(), Ok)?;
        self.hash.set(Some(hash));
        Ok(hash)
    }

    /// Iterate over (start, end, line) for each run of bytecode on one line.
    fn co_lines(&self) -> PyResult<Obj> {
        iterator(self.line_ranges().into_iter())
    }

    /// Iterate over (line, end line, column, end column) for each two bytes of bytecode.
    fn co_positions(&self) -> PyResult<Obj> {
        let entries = location_table::entries(self.view().linetable(), self.first_line).map_while(Result::ok);
        let hides_columns = interpreter().state::<super::NoDebugRanges>().0.get();
        iterator(entries.flat_map(|entry| {
            let mut place = entry.location;
            if hides_columns {
                (place.end_line, place.column, place.end_column) = (place.line, -1, -1);
            }
            let position = (known(place.line), known(place.end_line), known(place.column), known(place.end_column));
            std::iter::repeat_n(position.into_obj(), (entry.end - entry.start) as usize / 2)
        }))
    }

    /// Iterate over (source, not taken, taken) for each conditional jump.
    fn co_branches(&self) -> PyResult<Obj> {
        iterator(instructions(self.view().bytecode()).map_while(Result::ok).filter_map(|jump| {
            let target = jump.jump_target().ok()??;
            match jump.opcode {
                Opcode::ForIter => Some((jump.offset, jump.next_offset, target + 4)),
                Opcode::EndAsyncFor => Some((target, target + 4, jump.next_offset)),
                Opcode::PopJumpIfFalse | Opcode::PopJumpIfTrue | Opcode::PopJumpIfNone | Opcode::PopJumpIfNotNone => {
                    Some((jump.offset, jump.next_offset + 2, target))
                }
                _ => None,
            }
        }))
    }

    fn _varname_from_oparg(&self, #[arg(named)] oparg: usize) -> PyResult<Obj> {
        self.local_names().get(oparg).cloned().ok_or_else(|| error!(IndexError, "tuple index out of range"))
    }

    #[py(getter)]
    fn co_lnotab(&self) -> PyResult<Ref<Bytes>> {
        interpreter().warn(&exc::DeprecationWarning, "co_lnotab is deprecated, use co_lines instead.")?;
        let (mut table, mut last) = (Vec::new(), (0, self.first_line as i32));
        for (start, line) in self.line_ranges().into_iter().filter_map(|(start, _, line)| Some((start, line?))) {
            let (mut bytes, mut lines) = (start - last.0, line.wrapping_sub(last.1));
            last = if lines == 0 { last } else { (start, line) };
            while lines != 0 {
                let (byte_step, line_step) = if bytes > 255 { (255, 0) } else { (bytes, lines.clamp(-128, 127)) };
                table.extend([byte_step as u8, line_step as u8]);
                (bytes, lines) = (bytes - byte_step, lines - line_step);
            }
        }
        Ok(Bytes::new(&table))
    }

    #[py(getter)]
    fn co_code(&self) -> Ref<Bytes> {
        let bytes = self.bytecode.get().unwrap_or_else(|| Bytes::new(self.view().bytecode()));
        self.bytecode.set(Some(bytes.clone()));
        bytes
    }

    #[py(getter)]
    fn _co_code_adaptive(&self) -> Ref<Bytes> {
        self.co_code()
    }

    #[py(getter)]
    fn co_argcount(&self) -> u32 {
        self.argcount
    }

    #[py(getter)]
    fn co_posonlyargcount(&self) -> u32 {
        self.posonlyargcount
    }

    #[py(getter)]
    fn co_kwonlyargcount(&self) -> u32 {
        self.kwonlyargcount
    }

    #[py(getter)]
    fn co_nlocals(&self) -> usize {
        self.co_varnames().len()
    }

    #[py(getter)]
    fn co_stacksize(&self) -> u32 {
        self.view().stacksize()
    }

    #[py(getter)]
    fn co_flags(&self) -> u32 {
        self.flags
    }

    #[py(getter)]
    fn co_firstlineno(&self) -> i32 {
        self.first_line as i32
    }

    #[py(getter)]
    fn co_consts(&self) -> &Ref<Tuple> {
        self.consts()
    }

    #[py(getter)]
    fn co_names(&self) -> &Ref<Tuple> {
        self.names()
    }

    #[py(getter)]
    fn co_varnames(&self) -> Ref<Tuple> {
        self.names_of_kind(local_kind::LOCAL)
    }

    #[py(getter)]
    fn co_cellvars(&self) -> Ref<Tuple> {
        self.names_of_kind(local_kind::CELL)
    }

    #[py(getter)]
    fn co_freevars(&self) -> Ref<Tuple> {
        self.names_of_kind(local_kind::FREE)
    }

    #[py(getter)]
    fn co_filename(&self) -> Ref<Str> {
        self.filename.get()
    }

    #[py(getter)]
    fn co_name(&self) -> &Ref<Str> {
        self.name()
    }

    #[py(getter)]
    fn co_qualname(&self) -> &Ref<Str> {
        self.qualname()
    }

    #[py(getter)]
    fn co_linetable(&self) -> Ref<Bytes> {
        Bytes::new(self.view().linetable())
    }

    #[py(getter)]
    fn co_exceptiontable(&self) -> Ref<Bytes> {
        Bytes::new(self.view().exceptiontable())
    }
}
