//! Pages of a connection. An item's cursor is its position, in Base64.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use chainsim_engine::chain::MAX_HEIGHT;
use serde_json::{Value, json};

use super::scalars::{bad_input, optional, uint53};
use crate::graphql::{Field, Input};

pub(super) const DEFAULT_PAGE: u64 = 20;
pub(super) const MAX_PAGE: u64 = 50;

pub(super) struct Page {
    pub positions: Range<u64>,
    /// Every position of the connection.
    all: Range<u64>,
}

pub(super) fn cursor(position: u64) -> String {
    BASE64_STANDARD.encode(position.to_string())
}

fn position(cursor: Input) -> Result<u64, Value> {
    let digits = cursor.text().filter(|text| text.len() <= 24).and_then(|text| BASE64_STANDARD.decode(text).ok());
    let position = digits.and_then(|digits| serde_json::from_slice(&digits).ok());
    position.filter(|position| *position <= MAX_HEIGHT).ok_or_else(|| bad_input("Invalid cursor"))
}

impl Page {
    /// The part of `all` that a field's `first`, `after`, `last` and `before` ask for.
    pub fn of(all: Range<u64>, field: Field) -> Result<Self, Value> {
        let start = optional(field.argument("after"), position)?.map_or(0, |after| after + 1).max(all.start);
        let end = optional(field.argument("before"), position)?.unwrap_or(u64::MAX).min(all.end).max(start);
        let positions = match (optional(field.argument("first"), uint53)?, optional(field.argument("last"), uint53)?) {
            (Some(_), Some(_)) => return Err(bad_input("Cannot provide both 'first' and 'last'")),
            (Some(size), _) | (_, Some(size)) if size > MAX_PAGE => {
                return Err(bad_input(format!("Page size is too large: {size} > {MAX_PAGE}")));
            }
            (None, Some(last)) => end.saturating_sub(last).max(start)..end,
            (first, None) => start..end.min(start.saturating_add(first.unwrap_or(DEFAULT_PAGE))),
        };
        Ok(Self { positions, all })
    }

    pub fn info(&self) -> Value {
        let (Self { positions, all }, any) = (self, !self.positions.is_empty());
        json!({
            "__typename": "PageInfo",
            "hasPreviousPage": any && all.start < positions.start,
            "hasNextPage": any && positions.end < all.end,
            "startCursor": positions.clone().next().map(cursor),
            "endCursor": positions.clone().next_back().map(cursor),
        })
    }
}
