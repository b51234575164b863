//! `GET /history`: every provider's rows, filtered, merged and numbered.

use std::time::{Duration, UNIX_EPOCH};

use chainsim_engine::{Details, Headers, JsonText, Model, Refusal, Row, Status, unknown_name};
use indexmap::IndexMap;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use super::Answer;

/// Rows with one id and method that arrive within this of the first of them belong to one relay of a router.
const CORRELATION_WINDOW: Duration = Duration::from_millis(50);
const FILTERS: [&str; 15] = [
    "pool",
    "pid",
    "interface",
    "transport",
    "method",
    "status",
    "request_id",
    "from",
    "to",
    "body_sha256",
    "body_len",
    "last",
    "max",
    "port",
    "cause",
];

/// The reply of `GET /history`.
#[derive(serde::Serialize)]
pub struct History<'a> {
    count: usize,
    history: Vec<Numbered<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

struct Numbered<'a> {
    model: &'a Model,
    row: Row,
    call_order: usize,
    correlation_group: usize,
}

type Test<'a> = Box<dyn Fn(&Row) -> bool + 'a>;

pub(super) fn answer(model: &Model, query: &IndexMap<String, String>) -> Answer {
    read(model, query).map_or_else(Answer::from, |found| Answer::ok(&found))
}

/// The rows that pass the filters of a query.
pub fn read<'a>(model: &'a Model, query: &IndexMap<String, String>) -> Result<History<'a>, Refusal> {
    let (mut tests, mut newest, mut warnings) = (Vec::new(), usize::MAX, Vec::new());
    for (name, wanted) in query {
        let count =
            |what| wanted.parse::<u64>().map_err(|_| Refusal::new(format!("{what} must be a non-negative integer")));
        match name.as_str() {
            "last" if let Ok(last) = wanted.parse::<i64>() => newest = newest.min(last.max(0) as usize),
            "max" => newest = newest.min(count("max")? as usize),
            "body_len" => {
                let length = count("body_len")? as usize;
                tests.push(Box::new(move |row: &Row| details(row).body_len == Some(length)) as Test);
            }
            _ if let Some(test) = filter(model, name, wanted) => tests.push(test),
            _ if FILTERS.contains(&name.as_str()) => {
                warnings.push(format!("{name} is ignored: '{wanted}' is no number"))
            }
            _ => warnings.push(format!("'{name}' is no filter, and is ignored: {}", unknown_name(name, FILTERS))),
        }
    }
    let history: Vec<_> = model.with_logs(|logs| {
        let rows = logs.iter().flat_map(|log| log.rows());
        let mut rows: Vec<(u64, &Row)> =
            rows.filter(|row| tests.iter().all(|test| test(row))).map(|row| (row.serial, row)).collect();
        rows.sort_by_key(|(serial, _)| *serial);
        let cut = rows.len().saturating_sub(newest);
        let numbered = rows.iter().map(|(_, row)| *row).zip(correlate(rows.iter().map(|(_, row)| *row))).enumerate();
        let kept = numbered.skip(cut);
        kept.map(|(index, (row, correlation_group))| Numbered {
            model,
            row: row.clone(),
            call_order: index + 1,
            correlation_group,
        })
        .collect()
    });
    Ok(History { count: history.len(), history, warnings })
}

fn filter<'a>(model: &'a Model, name: &'a str, wanted: &'a str) -> Option<Test<'a>> {
    let topology = model.topology();
    let seconds = wanted.parse::<f64>().ok();
    let header = name.strip_prefix("lava_header_").or(name.strip_prefix("router_header_"));
    Some(match name {
        "pool" => Box::new(move |row| topology.provider_at(row.endpoint).pool == wanted),
        "pid" => Box::new(move |row| topology.provider_at(row.endpoint).pid == wanted),
        "interface" => Box::new(move |row| topology.endpoints[row.endpoint].interface.name() == wanted),
        "transport" => Box::new(move |row| topology.endpoints[row.endpoint].transport.name() == wanted),
        "port" if let Ok(port) = wanted.parse::<u16>() => {
            Box::new(move |row| topology.endpoints[row.endpoint].port == port)
        }
        "method" => Box::new(move |row| identity(row).0 == wanted),
        "status" => Box::new(move |row| row.status.name() == wanted),
        "cause" => Box::new(move |row| row.causes.contains(&wanted)),
        "request_id" => {
            let quoted = Value::from(wanted).to_string();
            Box::new(move |row| [wanted, &quoted].contains(&identity(row).1.0))
        }
        "from" if let Some(from) = seconds => Box::new(move |row| unix_seconds(model, row) >= from),
        "to" if let Some(to) = seconds => Box::new(move |row| unix_seconds(model, row) <= to),
        "body_sha256" => {
            let digest = const_hex::decode_to_array(wanted).ok();
            Box::new(move |row| digest.is_some() && details(row).body_sha256 == digest)
        }
        _ if let Some(header) = header => Box::new(move |row| row.headers.get(header) == Some(wanted)),
        _ => return None,
    })
}

/// Each row's correlation group.
fn correlate<'a>(rows: impl Iterator<Item = &'a Row>) -> impl Iterator<Item = usize> {
    let (mut open, mut groups) = (IndexMap::<(&str, JsonText<'_>), (Duration, usize)>::new(), 0);
    let mut prune_at = 1024;
    rows.map(move |row| {
        let current = |first: Duration| row.at.saturating_sub(first) <= CORRELATION_WINDOW;
        if open.len() >= prune_at {
            open.retain(|_, (first, _)| current(*first));
            prune_at = prune_at.max(2 * open.len());
        }
        let group = open.entry(identity(row)).or_insert((row.at, 0));
        if group.1 == 0 || !current(group.0) {
            groups += 1;
            *group = (row.at, groups);
        }
        group.1
    })
}

/// A row's method and request id.
fn identity(row: &Row) -> (&str, JsonText<'_>) {
    if row.unread { ("*", JsonText::NULL) } else { (row.call.method(), row.call.id()) }
}

fn details(row: &Row) -> &Details {
    static NONE: Details = Details { deadline_remaining_ms: None, body_len: None, body_sha256: None, path: None };
    row.details.as_deref().unwrap_or(&NONE)
}

fn unix_seconds(model: &Model, row: &Row) -> f64 {
    (model.clock().epoch() + row.at).as_micros() as f64 / 1e6
}

/// The headers whose names start with a prefix, in any case. Of a repeated name, the last value.
fn starting_with<'a>(headers: &'a Headers, prefix: &str) -> IndexMap<&'a str, &'a str> {
    let starts = |name: &str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    headers.iter().filter(|(name, _)| starts(name)).collect()
}

impl Serialize for Numbered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { model, row, call_order, correlation_group } = self;
        let (endpoint, provider) =
            (model.topology().endpoints[row.endpoint], model.topology().provider_at(row.endpoint));
        let time = humantime::format_rfc3339_millis(UNIX_EPOCH + model.clock().epoch() + row.at).to_string();
        let (method, request_id) = identity(row);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("ts", &unix_seconds(model, row))?;
        map.serialize_entry("time", &format_args!("{} {} UTC", &time[..10], &time[11..23]))?;
        map.serialize_entry("pool", &provider.pool)?;
        map.serialize_entry("pid", &provider.pid)?;
        map.serialize_entry("name", &provider.name)?;
        map.serialize_entry("interface", &endpoint.interface)?;
        map.serialize_entry("transport", &endpoint.transport)?;
        map.serialize_entry("port", &endpoint.port)?;
        map.serialize_entry("method", method)?;
        map.serialize_entry("request_id", &request_id)?;
        map.serialize_entry("params", &row.call.params())?;
        if row.unread && row.status != Status::InFlight {
            map.serialize_entry("sent_method", row.call.method())?;
            map.serialize_entry("sent_id", &row.call.id())?;
        }
        map.serialize_entry("status", &row.status)?;
        map.serialize_entry("causes", &row.causes)?;
        map.serialize_entry("latency_ms", &row.latency_ms)?;
        for (key, prefix) in [("headers", ""), ("lava_headers", "lava-"), ("router_headers", "router-")] {
            map.serialize_entry(key, &starting_with(&row.headers, prefix))?;
        }
        map.serialize_entry("grpc_status", &row.grpc_status)?;
        let Details { deadline_remaining_ms, body_len, body_sha256, path } = details(row);
        map.serialize_entry("deadline_remaining_ms", deadline_remaining_ms)?;
        map.serialize_entry("body_len", body_len)?;
        map.serialize_entry("body_sha256", &body_sha256.map(const_hex::encode))?;
        map.serialize_entry("path", path)?;
        map.serialize_entry("call_order", call_order)?;
        map.serialize_entry("correlation_group", correlation_group)?;
        map.end()
    }
}
