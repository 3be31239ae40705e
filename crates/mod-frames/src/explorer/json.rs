//! The pieces of JSON that a recording is made of.
//!
//! Invariant: equal pieces are stored once, so a step costs only what it changes.

use std::fmt::{Display, Write};

use rustc_hash::FxHashMap;

pub fn quoted(text: &str) -> String {
    let mut json = String::with_capacity(text.len() + 2) + "\"";
    for character in text.chars() {
        match character {
            '"' | '\\' => json.extend(['\\', character]),
            ..' ' => _ = write!(json, "\\u{:04x}", character as u32),
            _ => json.push(character),
        }
    }
    json + "\""
}

pub fn array<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut json = String::from("[");
    for (index, item) in items.into_iter().enumerate() {
        _ = write!(json, "{}{item}", if index == 0 { "" } else { "," });
    }
    json + "]"
}

/// Numbers each distinct piece.
#[derive(Default)]
pub struct Pieces(FxHashMap<String, u32>);

impl Pieces {
    pub fn number(&mut self, json: String) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(json).or_insert(next)
    }

    pub fn to_json(&self) -> String {
        let mut all: Vec<_> = self.0.iter().collect();
        all.sort_unstable_by_key(|&(_, number)| number);
        array(all.into_iter().map(|(json, _)| json))
    }
}
