//! The functions behind `os.path.splitroot` and `normpath`, which look at nothing but a path's text.

use krait_object::prelude::*;

const SLASH: u32 = b'/' as u32;

/// The characters of a string, or the bytes as characters.
fn text_of(path: &Obj) -> Text<'_> {
    let bytes = || path.cast::<Bytes>().map_or(&[][..], |bytes| bytes);
    path.cast::<Str>().map_or_else(|| Text::Latin1(bytes()), |string| string.text())
}

/// A string or bytes, as `model` is.
fn like(model: &Obj, text: Text<'_>) -> Obj {
    match text {
        Text::Latin1(bytes) if model.is_a::<Bytes>() => Bytes::new(bytes).into(),
        _ => Str::from_text(text).into(),
    }
}

/// Exactly two slashes are a root of their own.
fn root_length(path: Text<'_>) -> usize {
    match path.iter().take_while(|&c| c == SLASH).count() {
        2 => 2,
        slashes => slashes.min(1),
    }
}

#[py_functions]
impl PathText {
    /// The drive, which is always empty, the root, and the rest of a path.
    fn _path_splitroot_ex(#[arg(named)] p: &Obj) -> PyResult<Obj> {
        let path = krait_mod_io::fs_path(p)?;
        let (text, root) = (text_of(&path), root_length(text_of(&path)));
        Ok(Tuple::new([0..0, 0..root, root..text.len()].map(|part| like(&path, text.slice(part)))).into())
    }

    /// A path without doubled slashes, `.`, or any `..` that follows a name.
    fn _path_normpath(#[arg(named)] path: &Obj) -> PyResult<Obj> {
        let path = krait_mod_io::fs_path(path)?;
        let (text, root) = (text_of(&path), root_length(text_of(&path)));
        let ends = text.iter().enumerate().filter(|&(_, c)| c == SLASH).map(|(at, _)| at).chain([text.len()]);
        let is_parent = |name: &Text<'_>| *name == Text::ascii("..");
        let (mut names, mut start) = (Vec::new(), 0);
        for end in ends {
            let name = text.slice(std::mem::replace(&mut start, end + 1)..end);
            match names.last() {
                _ if name.is_empty() || name == Text::ascii(".") => {}
                Some(last) if is_parent(&name) && !is_parent(last) => _ = names.pop(),
                None if is_parent(&name) && root != 0 => {}
                _ => names.push(name),
            }
        }
        let mut normal = TextBuf::new();
        normal.try_push_text(text.slice(0..root))?;
        for (index, name) in names.into_iter().enumerate() {
            normal.try_push_repeated(SLASH, index.min(1))?;
            normal.try_push_text(name)?;
        }
        Ok(like(&path, Some(normal.as_text()).filter(|text| !text.is_empty()).unwrap_or(Text::ascii("."))))
    }
}
