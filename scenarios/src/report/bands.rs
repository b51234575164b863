//! A provider's faults, as stretches of time during which they stayed the same.

use std::collections::VecDeque;

use chainsim_engine::{Millis, Object};
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Serialize)]
pub(super) struct Band {
    pub from: Millis,
    /// `None` if it is in force at the end.
    pub until: Option<Millis>,
    fields: Object,
}

/// `changes` are from the model's journal. A field that is set to its value in `healthy` is no fault.
pub(super) fn bands(changes: VecDeque<(Millis, Box<RawValue>)>, healthy: &Object) -> Vec<Band> {
    let mut bands: Vec<Band> = Vec::new();
    for (at, fields) in changes {
        let mut fields: Object = serde_json::from_str(fields.get()).unwrap_or_default();
        // As numbers, since a default of 0.0 is often written 0.
        let same = |a: &serde_json::Value, b: &serde_json::Value| a == b || (a.is_f64() && a.as_f64() == b.as_f64());
        fields.retain(|name, value| !healthy.get(name).is_some_and(|default| same(default, value)));
        match bands.last_mut().filter(|last| last.until.is_none()) {
            Some(open) if open.fields == fields => continue,
            Some(open) => open.until = Some(at),
            None => {}
        }
        if !fields.is_empty() {
            bands.push(Band { from: at, until: None, fields });
        }
    }
    bands
}
