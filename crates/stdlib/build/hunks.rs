//! Applies the patches in the folder `patches`, which bring the library up to CPython's latest patch release, and shorten its imports.
//!
//! A hunk starts with `@ path`. Its lines start with `-` (old text), `+` (new text) or a space (both), and a line of
//! `…` stands for whatever old text lies between. The old text is matched as a substring, so its first and last lines
//! may be parts of lines, and is replaced wherever it occurs. Other lines are comments.
//!
//! Invariant: every hunk must find its text, so that a new upstream version cannot make one lapse unnoticed.

use crate::{Files, Result};

const PATCHES: [&str; 4] = [
    include_str!("../patches/security.patch"),
    include_str!("../patches/fixes.patch"),
    include_str!("../patches/concurrency.patch"),
    include_str!("../patches/startup.patch"),
];

pub fn apply(files: &mut Files) -> Result<()> {
    for hunk in PATCHES.iter().flat_map(|patch| patch.split("\n@ ").skip(1)) {
        let (path, lines) = hunk.split_once('\n').ok_or("a hunk is empty")?;
        let side = |lines: &str, sign| {
            lines.lines().filter_map(|line| line.strip_prefix([sign, ' '])).collect::<Vec<_>>().join("\n")
        };
        let (head, tail) = lines.split_once("\n…\n").unwrap_or((lines, ""));
        let (first, last, new) = (side(head, '-'), side(tail, '-'), side(lines, '+'));
        let text = String::from_utf8(files.remove(path).unwrap_or_default())?;
        let (mut patched, mut rest) = (String::new(), &*text);
        while let Some((before, after)) =
            rest.split_once(&first).and_then(|(before, after)| Some((before, after.split_once(&last)?.1)))
        {
            patched.extend([before, &new]);
            rest = after;
        }
        if rest.len() == text.len() {
            return Err(format!("{path} no longer has the text to patch: {first}").into());
        }
        files.insert(path.into(), (patched + rest).into_bytes());
    }
    Ok(())
}
