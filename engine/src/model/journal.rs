//! A world's recent past, less the requests that the call logs hold. Only commands and rare events write to it.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::{Model, State};
use crate::Millis;
use crate::chain::Track;

/// An event or a field's value that is larger than this is noted by its size alone.
const MAX_EVENT_BYTES: usize = 64 << 10;
const MAX_FIELD_BYTES: usize = 4 << 10;

/// Each list is oldest first, and keeps only its newest entries.
#[derive(Clone, Default)]
pub struct Journal {
    capacity: usize,
    /// For each provider, all the fields that were set, as of each change.
    pub fields: Vec<VecDeque<(Millis, Box<RawValue>)>>,
    /// For each chain, times and heights. From one to the next the head moves in even steps.
    pub heads: Vec<VecDeque<(Millis, u64)>>,
    /// Events by their kind, so that a frequent kind does not push out a rare one.
    pub events: BTreeMap<String, VecDeque<(Millis, Box<RawValue>)>>,
}

impl Model {
    /// Starts a journal with room for `capacity` entries in each of its lists.
    pub fn keep_journal(&self, capacity: usize) {
        let (fields, heads) = (self.topology().providers.len(), self.topology().chains.len());
        let (fields, heads) = (vec![VecDeque::new(); fields], vec![VecDeque::new(); heads]);
        let mut state = self.lock();
        state.journal = Some(Journal { capacity, fields, heads, events: BTreeMap::new() });
        state.note_heads();
    }

    /// The journal up to now. It is empty unless one is kept.
    pub fn journal(&self) -> Journal {
        let state = self.lock();
        let mut journal = state.journal.clone().unwrap_or_default();
        for (chain, points) in journal.heads.iter_mut().enumerate() {
            points.extend(steps_since(points.back().copied(), state.track(chain), state.now));
        }
        journal
    }
}

impl State {
    pub(super) fn note_event(&mut self, event: &str, fields: &impl Serialize) {
        let Some(journal) = &mut self.journal else { return };
        let mut fields = to_raw_value(fields).expect("an event is JSON");
        if let bytes @ MAX_EVENT_BYTES.. = fields.get().len() {
            fields = to_raw_value(&BTreeMap::from([("bytes_not_kept", bytes)])).expect("a number is JSON");
        }
        keep(journal.events.entry(event.into()).or_default(), (self.now, fields), journal.capacity);
    }

    pub(super) fn note_fields(&mut self, provider: usize) {
        let Some(journal) = &mut self.journal else { return };
        let mut fields = self.providers[provider].settings.set_fields();
        for value in fields.values_mut() {
            if let bytes @ MAX_FIELD_BYTES.. = value.to_string().len() {
                *value = Value::from(format!("({bytes} bytes)"));
            }
        }
        let fields = to_raw_value(&fields).expect("fields are JSON");
        if journal.fields[provider].back().map_or("{}", |(_, last)| last.get()) != fields.get() {
            keep(&mut journal.fields[provider], (self.now, fields), journal.capacity);
        }
    }

    /// To be called on both sides of whatever may move a head or change its pace.
    pub(super) fn note_heads(&mut self) {
        let Some(journal) = &mut self.journal else { return };
        for (points, chain) in journal.heads.iter_mut().zip(self.topology.chains.values()) {
            for point in steps_since(points.back().copied(), &self.tracks[chain.track], self.now) {
                keep(points, point, journal.capacity);
            }
        }
    }
}

/// The first and the last block that a steady pace has made since `last`, and where the head is now.
fn steps_since(last: Option<(Millis, u64)>, track: &Track, now: Millis) -> Vec<(Millis, u64)> {
    let height = track.tip_at(now).height;
    let mut points = match last {
        Some((at, was)) if at < now && was < height => [was + 1, height].map(|made| (track.birth(made), made)).into(),
        _ => Vec::new(),
    };
    points.push((now, height));
    points.dedup();
    points.retain(|point| Some(*point) != last);
    points
}

fn keep<T>(ring: &mut VecDeque<T>, entry: T, capacity: usize) {
    ring.push_back(entry);
    if ring.len() > capacity {
        ring.pop_front();
    }
}
