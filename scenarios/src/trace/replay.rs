//! Runs a trace again, and finds the first event that differs.
//!
//! A run in virtual time follows from its header alone. In a recording, requests and commands came from outside:
//! each is handed to a fresh model at its recorded time, and must have the recorded effect.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use chainsim_chains::Setup;
use chainsim_engine::{Arrival, Call, Clock, Model, Object, Options, Outbox, Request, parse};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;

use super::events::{holds_event, unstamped};
use super::{Header, contracts, sink};
use crate::file::Step;
use crate::{Error, Scenario};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Replayed {
    pub seed: u64,
    /// How many events were the same, up to the first that was not.
    pub events: usize,
    pub difference: Option<Difference>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// Counts the file's lines from 1.
    pub line: usize,
    /// `None` past the end of the file.
    pub recorded: Option<String>,
    /// `None` if the replay had no such event.
    pub replayed: Option<String>,
}

/// Replays a trace in JSON Lines.
pub fn replay(trace: String, setup: Setup) -> Result<Replayed, Error> {
    let header = Header::read(&trace)?;
    let scenario = header.to_scenario(setup)?;
    let seed = header.seed;
    let differs = Arc::new(Notify::new());
    let reading = Reading { trace, at: 0, lines: 0, difference: None, differs: differs.clone() };
    let reader = Reader(Arc::new(Mutex::new(reading)));
    match Some(header).filter(|header| header.ports.is_some()) {
        Some(header) => feed(&scenario, &header, &reader)?,
        None => scenario.in_virtual_time(sink(reader.clone()), async |world| {
            tokio::select! {
                biased;
                () = differs.notified() => Ok(()),
                played = world.play() => played.map(drop),
            }
        })?,
    }
    let mut reading = reader.0.lock();
    if reading.upcoming().next().is_some() {
        reading.compare(None);
    }
    Ok(Replayed { seed, events: reading.lines.saturating_sub(1), difference: reading.difference.take() })
}

/// Takes the replay's lines as they are written, and holds each against the file's.
#[derive(Clone)]
struct Reader(Arc<Mutex<Reading>>);

struct Reading {
    trace: String,
    /// The byte and the number of lines up to which both are the same.
    at: usize,
    lines: usize,
    difference: Option<Difference>,
    /// Ends a run at its first difference, however long it was to last.
    differs: Arc<Notify>,
}

impl Reading {
    fn upcoming(&self) -> impl Iterator<Item = &str> {
        self.trace[self.at..].trim_start().split_inclusive('\n').filter(holds_event)
    }

    fn compare(&mut self, replayed: Option<&str>) {
        if self.difference.is_some() {
            return;
        }
        let recorded = self.upcoming().next();
        // The header is an input, and may be another version's. Other spacing is no difference.
        let read = |line: &str| serde_json::from_str::<Value>(line).ok();
        let same = |(a, b): (&str, &str)| self.lines == 0 || a.trim() == b.trim() || read(a) == read(b);
        match recorded.filter(|_| recorded.zip(replayed).is_some_and(same)) {
            Some(line) => {
                self.at = self.trace.len() - self.trace[self.at..].trim_start().len() + line.len();
                self.lines += 1;
            }
            None => {
                let [recorded, replayed] = [recorded, replayed].map(|line| line.map(|line| line.trim().to_string()));
                self.difference = Some(Difference { line: self.lines + 1, recorded, replayed });
                self.differs.notify_one();
            }
        }
    }
}

impl Write for Reader {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.lock().compare(Some(str::from_utf8(line).map_err(io::Error::other)?));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What it takes to send a recorded request again.
#[derive(Deserialize)]
struct Sent {
    port: u16,
    socket: Option<u64>,
    batch: Option<[usize; 2]>,
    began_with: Option<Object>,
    call: Call,
}

fn feed(scenario: &Scenario, header: &Header, reader: &Reader) -> Result<(), Error> {
    let ((written, _), (topology, chains)) = (scenario.topology()?, header.topology(scenario)?);
    let moved =
        written.endpoints.iter().zip(&topology.endpoints).map(|(from, to)| (from.port.into(), to.port)).collect();
    let endpoints: BTreeMap<u16, usize> = topology.endpoints.iter().map(|endpoint| endpoint.port).zip(0..).collect();
    let (scenario, clock) = (scenario.with_ports(&moved), Clock::manual_from(header.epoch_ms));
    let options =
        Options { history_max: 0, trace: Some(header.begin(reader.clone())), ..Options::new(header.seed, clock) };
    let model = Model::new(topology, chains, options)?;
    loop {
        let (line, event) = {
            let reading = reader.0.lock();
            let Some(next) = reading.upcoming().next().filter(|_| reading.difference.is_none()) else { break };
            (reading.lines, serde_json::from_str::<Object>(next).unwrap_or_default())
        };
        let at_ms = event.get("at_ms").and_then(Value::as_u64).unwrap_or_default().min(chainsim_engine::Span::MAX.0);
        // Event by event, so that a time that was edited far ahead is not waited out.
        while let Some(due) = model.catch_up().filter(|due| *due <= Duration::from_millis(at_ms))
            && reader.0.lock().lines == line
            && reader.0.lock().difference.is_none()
        {
            drop(model.clock().set(due));
        }
        if reader.0.lock().lines == line {
            drop(model.clock().set(Duration::from_millis(at_ms)));
            if let Some(registered) = contracts::registered(&event) {
                let mut library = scenario.setup.library.clone();
                let file = library.load_again(&registered).map_err(Error::new)?;
                registered.apply(&model, library.loaded[&file].blueprint.clone()).map_err(Error::new)?;
            }
            // An input that cannot be read, or is refused, leaves no event: that is the difference.
            let _ = send(&model, &scenario, &endpoints, event, reader);
        }
        let mut reading = reader.0.lock();
        if reading.lines == line {
            reading.compare(None);
        }
    }
    // A recording may end at any line, even between two that one input caused.
    reader.0.lock().difference.take_if(|difference| difference.recorded.is_none());
    Ok(())
}

fn send(
    model: &Model,
    scenario: &Scenario,
    endpoints: &BTreeMap<u16, usize>,
    event: Object,
    reader: &Reader,
) -> Option<()> {
    let (kind, event) = (event.get("event")?.clone(), unstamped(event));
    match kind.as_str()? {
        "request" => {
            let Sent { port, socket, batch, began_with, call } = parse(&event).ok()?;
            let request = match batch {
                None => Request::One(call),
                Some([_, count]) => Request::Batch(batch_of(count, reader)),
            };
            let endpoint = *endpoints.get(&port)?;
            let admission = began_with.and_then(|fields| model.admit_as(endpoint, &fields).ok()?);
            let (pushes, _) = tokio::sync::mpsc::unbounded_channel();
            let outbox = socket.map(|socket| Outbox { socket, headers: Default::default(), pushes });
            model.serve(Arrival { endpoint, admission, outbox, ..Arrival::default() }, request);
        }
        "command" => drop(model.apply(&parse(&event).ok()?)),
        "disconnect" => model.disconnect(event["socket"].as_u64()?),
        "evicted" => model.evict(event["subscription"].as_str()?),
        "begin" => {
            model.record("begin", &event);
            let start = event["timeline_from_ms"].as_u64()?.min(chainsim_engine::Span::MAX.0);
            Step::schedule_all(&scenario.spec.timeline, model, start).ok()?;
        }
        // What the scenario's own clients saw, which no model can tell again.
        kind @ ("call" | "verdict" | "end") if event.as_object().is_some_and(|fields| !fields.is_empty()) => {
            model.record(kind, &event)
        }
        _ => {}
    }
    Some(())
}

/// The calls of the batch that the file has next. Where a kill cut it short, blank ones fill it up.
fn batch_of(count: usize, reader: &Reader) -> Vec<Call> {
    let reading = reader.0.lock();
    let recorded = reading.upcoming().map_while(|line| serde_json::from_str::<Sent>(line).ok()).map(|sent| sent.call);
    recorded.chain(std::iter::repeat(Call::default())).take(count.min(10_000)).collect()
}
