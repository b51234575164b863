//! A scenario's text: read as YAML or JSON, and quoted at the line of an error.

use std::fmt;

use chainsim_engine::Refusal;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::tree::{Node, Place};
use crate::Error;

pub(crate) struct Source<'a> {
    name: String,
    text: &'a str,
    tree: Node,
}

impl<'a> Source<'a> {
    pub fn read(name: impl fmt::Display, text: &'a str) -> Result<Self, Error> {
        let (name, text) = (name.to_string(), text.trim_start_matches('\u{feff}'));
        if text.starts_with(r#"{"chainsim_trace""#) {
            return Err(quote(
                &name,
                text,
                None,
                "this is a trace, which `chainsim replay` and `chainsim report` read",
            ));
        }
        if let Some(place) = json_comment(text) {
            return Err(quote(&name, text, Some(place), "JSON has no comments; a scenario's begin with #, as in YAML"));
        }
        let tree = Node::read(text).map_err(|(place, why)| quote(&name, text, place, &why))?;
        Ok(Self { name, text, tree })
    }

    pub fn value(&self) -> Value {
        self.tree.json(self.text)
    }

    /// A refusal, with the line that its path leads to or comes nearest to.
    pub fn explain(&self, refusal: Refusal) -> Error {
        quote(&self.name, self.text, self.tree.place_of(&refusal.path), &refusal.message)
    }
}

/// Where a text that is JSON so far has a `//` or a `/*`. YAML would take that for a part of the next key or value.
fn json_comment(text: &str) -> Option<Place> {
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    let line = text.lines().nth(error.line().checked_sub(1)?)?;
    let (before, rest) = line.split_at_checked(error.column().checked_sub(1)?)?;
    let place = Place { line: error.line() as u32, column: before.chars().count() as u32 + 1 };
    (rest.starts_with("//") || rest.starts_with("/*")).then_some(place)
}

fn quote(name: &str, text: &str, place: Option<Place>, message: &str) -> Error {
    let Some((line, column)) = place.map(|at| (at.line as usize, at.column as usize)).filter(|at| at.0 > 0) else {
        return Error::new(format!("{name}: {message}"));
    };
    let skipped = column.saturating_sub(80);
    let text: String = text.lines().nth(line - 1).unwrap_or_default().chars().skip(skipped).take(160).collect();
    let (margin, caret) = (line.to_string().len(), column - skipped);
    Error::new(format!("{name}:{line}:{column}: {message}\n {line} | {text}\n {:margin$} | {:>caret$}", "", "^"))
}
