//! Sorts events into lanes, and keeps of each only what it takes to draw it.

use std::borrow::Cow;

use chainsim_chains::hathor::SentCall;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Millis, Reorg, Span, Status};
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::packing::Sheets;
use crate::Error;
use crate::trace::read_event;

/// Events of more kinds than this share one lane.
const MAX_KINDS: usize = 24;
pub(super) const CONTRACTS: &str = "contracts";

/// From the most harmless to the worst, as `OUTCOMES` in page/data.js.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Note,
    Ok,
    /// It was answered, but a fault touched the answer, or it took more than one attempt.
    Touched,
    Limited,
    Silent,
    Failed,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub at: Millis,
    pub took: u32,
    pub outcome: Outcome,
    /// A request's tip, a call's number, or a contract call's place in `signatures`.
    pub value: Option<u64>,
    /// Where its event is in the sheets.
    pub line: u32,
}

impl Mark {
    pub fn end(&self) -> Millis {
        self.at + Millis::from(self.took)
    }
}

/// The fields that place an event. Their types are left open, since an unknown event may use the same names.
#[derive(Deserialize)]
pub(super) struct Event<'a> {
    pub at_ms: Millis,
    #[serde(borrow)]
    pub event: Cow<'a, str>,
    provider: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
    latency_ms: Option<&'a RawValue>,
    tip: Option<&'a RawValue>,
    copies: Option<&'a RawValue>,
    client: Option<&'a RawValue>,
    number: Option<&'a RawValue>,
    ok: Option<&'a RawValue>,
    passed: Option<&'a RawValue>,
    took_ms: Option<&'a RawValue>,
    reorg: Option<&'a RawValue>,
    timeline_from_ms: Option<&'a RawValue>,
    caller: Option<&'a RawValue>,
    contract: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    causes: Option<IgnoredAny>,
    failed: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

/// A `verdict` event, which has the fields of a [`Verdict`](crate::Verdict), or a `refused` one, which has only `why`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Ruled {
    pub expectation: usize,
    pub client: String,
    pub kind: String,
    pub passed: bool,
    pub call: Option<u64>,
    pub slower_than_ms: Option<Millis>,
    pub sent: Option<SentCall>,
    pub message: String,
    pub why: Option<String>,
}

/// A string, which is copied only if it has escapes.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

fn read<'a, T: Deserialize<'a>>(field: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}

#[derive(Default)]
pub(super) struct Lanes {
    /// In the order of the topology.
    pub providers: IndexMap<String, Vec<Mark>>,
    pub clients: IndexMap<String, Vec<Mark>>,
    /// By the kind of event.
    pub others: IndexMap<String, Vec<Mark>>,
    /// The caller, the contract and the method of contract calls.
    pub signatures: IndexSet<[String; 3]>,
    pub reorgs: Vec<(Mark, Reorg)>,
    pub verdicts: Vec<(u32, Ruled)>,
    pub sheets: Sheets,
    /// When the timeline and the clients began.
    pub begin: Millis,
    pub end: Millis,
    pub passed: Option<bool>,
}

impl Lanes {
    pub fn new(topology: &Topology) -> Self {
        let providers = topology.providers.iter().map(|provider| (provider.key.clone(), Vec::new())).collect();
        Self { providers, ..Self::default() }
    }

    /// Takes one line of a trace.
    pub fn add<'a>(&mut self, text: &'a str) -> Result<Event<'a>, Error> {
        let event: Event = read_event(text)?;
        if event.at_ms > Span::MAX.0 {
            return Err(Error::new("at_ms is more than 100 years"));
        }
        self.end = self.end.max(event.at_ms);
        let failed = event.error.is_some() || read(event.ok) == Some(false);
        let outcome = if failed { Outcome::Failed } else { Outcome::Note };
        let mut mark = Mark { at: event.at_ms, took: 0, outcome, value: None, line: self.sheets.add(text) };
        let provider = read(event.provider).and_then(|Name(key)| self.providers.get_mut(&*key));
        let kind = match &*event.event {
            "request" | "push" if let Some(lane) = provider => {
                let (took, value) = (read(event.latency_ms).unwrap_or(0), read(event.tip));
                lane.push(Mark { took, value, outcome: event.as_served(), ..mark });
                return Ok(event);
            }
            "call" if let Some(Name(client)) = read(event.client) => {
                let took = read::<u32>(event.took_ms).unwrap_or(0).min(mark.at.try_into().unwrap_or(u32::MAX));
                let answered = if event.failed.is_some() { Outcome::Touched } else { Outcome::Ok };
                let (at, outcome) = (mark.at - Millis::from(took), if failed { Outcome::Failed } else { answered });
                lane(&mut self.clients, &client).push(Mark { at, took, outcome, value: read(event.number), ..mark });
                return Ok(event);
            }
            "verdict" => {
                self.verdicts.push((mark.line, read_event(text)?));
                return Ok(event);
            }
            "begin" => {
                self.begin = read(event.timeline_from_ms).unwrap_or(0).min(mark.at);
                return Ok(event);
            }
            "end" => {
                self.passed = read(event.passed);
                return Ok(event);
            }
            // The heads show every block, announced or not.
            "block" => return Ok(event),
            "step" | "command" | "expiry" => {
                self.reorgs.extend(read(event.reorg).map(|reorg| (mark, reorg)));
                "commands"
            }
            "refused" => {
                mark.outcome = Outcome::Failed;
                self.verdicts.push((mark.line, read_event(text)?));
                "commands"
            }
            "contract" => {
                mark.outcome = if failed { Outcome::Failed } else { Outcome::Ok };
                let signature = [event.caller, event.contract, event.method].map(|name| read(name).unwrap_or_default());
                mark.value = Some(self.signatures.insert_full(signature).0 as u64);
                CONTRACTS
            }
            kind if self.others.len() < MAX_KINDS || self.others.contains_key(kind) => kind,
            _ => "other",
        };
        lane(&mut self.others, kind).push(mark);
        Ok(event)
    }

    /// Puts each lane in the order in which its marks begin. A call is recorded only as it ends.
    pub fn sort(&mut self) {
        let lanes = self.providers.values_mut().chain(self.clients.values_mut()).chain(self.others.values_mut());
        lanes.for_each(|marks| marks.sort_by_key(|mark| mark.at));
    }
}

fn lane<'a>(lanes: &'a mut IndexMap<String, Vec<Mark>>, name: &str) -> &'a mut Vec<Mark> {
    let index = lanes.get_index_of(name).unwrap_or_else(|| lanes.insert_full(name.into(), Vec::new()).0);
    &mut lanes[index]
}

impl Event<'_> {
    fn as_served(&self) -> Outcome {
        match read(self.status) {
            None if read(self.copies) == Some(0) => Outcome::Silent,
            None | Some(Status::Success) if self.causes.is_some() => Outcome::Touched,
            None | Some(Status::Success) => Outcome::Ok,
            Some(Status::InFlight) => Outcome::Note,
            Some(Status::RateLimit) => Outcome::Limited,
            Some(Status::Hang | Status::DropConnection) => Outcome::Silent,
            Some(Status::Down | Status::Error | Status::NotFound | Status::ParseError) => Outcome::Failed,
        }
    }
}
