//! The page of a running world. Nothing is done for it until a browser asks.

use chainsim_engine::{Logged, Millis, Model, Row, Status, millis};
use chainsim_net::{Page, Pages};
use serde::Serialize;
use serde_json::json;

use super::chart::Chart;
use super::html;
use super::lanes::Lanes;
use crate::Scenario;
use crate::trace::Header;

pub(crate) struct Live(pub Scenario);

impl Pages for Live {
    fn get(&self, path: &str, model: &Model) -> Option<Page> {
        match path {
            "/" => Some(Page { content_type: "text/html; charset=utf-8", body: html::live() }),
            "/chart" => Some(Page { content_type: "text/plain", body: self.chart(model) }),
            _ => None,
        }
    }
}

impl Live {
    /// Entries in each list of the model's journal.
    pub const JOURNAL_MAX: usize = 2000;

    /// Tells the call logs and the journal as a trace would have.
    fn chart(&self, model: &Model) -> String {
        let (mut lanes, mut overflowed) = (Lanes::new(model.topology()), Vec::new());
        let mut add = |line: String| drop(lanes.add(&line));
        for (index, info) in model.topology().providers.iter().enumerate() {
            // One log at a time, so that no request waits long for the lock.
            let (rows, calls): (Vec<Row>, u64) = model.with_logs(|logs| {
                (logs[index].rows().cloned().collect(), logs[index].counts().map(|(_, count)| count).sum())
            });
            overflowed.extend((calls > rows.len() as u64).then_some(index));
            rows.iter()
                .for_each(|row| add(Received::line(&info.key, model.topology().endpoints[row.endpoint].port, row)));
        }
        for (kind, events) in &model.journal().events {
            for (at, fields) in events {
                add(format!(r#"{{"at_ms":{at},"event":{},{}"#, json!(kind), &fields.get()[1..]));
            }
        }
        let header = Header::new(&self.0, model.clock(), None);
        Chart { title: "Live view", scenario: &header.scenario, model, lanes, overflowed }.pack()
    }
}

/// A history row as a `request` event. Its headers are left out, since they may hold credentials.
#[derive(Serialize)]
struct Received<'a> {
    at_ms: Millis,
    event: &'static str,
    provider: &'a str,
    port: u16,
    call: &'a Logged,
    status: Status,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    causes: &'a [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tip: Option<u64>,
}

impl Received<'_> {
    fn line(provider: &str, port: u16, row: &Row) -> String {
        let Row { call, status, causes, tip, .. } = row;
        let (at_ms, latency_ms) = (millis(row.at), Some(row.latency_ms).filter(|ms| *ms > 0));
        let event =
            Received { at_ms, event: "request", provider, port, call, status: *status, causes, latency_ms, tip: *tip };
        serde_json::to_string(&event).expect("a row is JSON")
    }
}
