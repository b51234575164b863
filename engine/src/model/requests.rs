//! A request's way through the model: decide its faults, let the chain answer, log it.

use std::sync::Arc;

use rand::seq::SliceRandom;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{Held, Model, State};
use crate::chain::{Answer, Failure, Payload, View};
use crate::faults::{BatchOrder, Dice, Entry, LimitReply, Mode, Plan, Settings, decide};
use crate::topology::{Endpoint, Interface, Transport};
use crate::{
    Admission, Arrival, Call, Headers, Intent, Logged, Millis, Object, Outcome, Refusal, Reply, Request, Response, Row,
    Status, grpc,
};

/// Once a batch's results have come to this, its remaining calls are refused.
const MAX_BATCH_RESULT_BYTES: usize = 64 << 20;
/// The same, once its calls have looked through this many blocks and transactions.
const MAX_BATCH_ITEMS: u64 = 5_000_000;

/// What the calls of a batch have used so far.
#[derive(Default)]
struct Spent {
    result_bytes: usize,
    items: u64,
    /// How long the latest answer is to be held.
    hold_ms: Option<Millis>,
}

impl Spent {
    fn refusal(&self) -> Option<Outcome> {
        if self.items > MAX_BATCH_ITEMS {
            let why =
                format!("request timed out: a batch looks through at most {MAX_BATCH_ITEMS} blocks and transactions");
            return Some(Outcome::Failure(Failure::new(-32002, why)));
        }
        (self.result_bytes > MAX_BATCH_RESULT_BYTES).then(response_too_large)
    }
}

fn response_too_large() -> Outcome {
    Outcome::Failure(Failure::new(-32003, "response too large"))
}

impl Model {
    /// Opens a history row for a request whose headers have come ahead of its body. `None` if the port is closed.
    pub fn admit(&self, endpoint: usize, headers: &Headers) -> Option<Admission> {
        let mut state = self.lock();
        let provider = self.topology().endpoints[endpoint].provider;
        let settings = state.providers[provider].settings.clone();
        let mode = state.providers[provider].next_mode(&state.applying(endpoint, &settings));
        (mode != Mode::PortClosed).then(|| {
            let row = Row::new(state.exactly, endpoint, headers.clone(), Logged::unknown(), Status::InFlight);
            state.log(row, None);
            Admission { row: state.rows, settings, down: mode == Mode::Down }
        })
    }

    /// Admits a request under the fields that a trace says it began with.
    pub fn admit_as(&self, endpoint: usize, began_with: &Object) -> Result<Option<Admission>, Refusal> {
        let provider = self.topology().endpoints[endpoint].provider;
        let settings = self.lock().overlay(provider, Default::default(), began_with, &mut Vec::new())?;
        Ok(self.admit(endpoint, &Headers::default()).map(|admission| Admission { settings, ..admission }))
    }

    /// Decides what a provider does about a request.
    pub fn serve(&self, arrival: Arrival, request: Request) -> Response {
        self.lock().serve(arrival, request)
    }
}

/// The node that a request reached.
#[derive(Clone)]
pub(super) struct Node {
    pub endpoint: usize,
    pub backend: usize,
    pub settings: Arc<Settings>,
}

impl State {
    pub(super) fn log(&mut self, row: Row, opened_as: Option<u64>) {
        self.rows += 1;
        let log = &mut self.providers[self.topology.endpoints[row.endpoint].provider].log;
        let row = Row { serial: self.rows, ..row };
        match opened_as {
            Some(serial) => log.complete(serial, row),
            None => log.push(row),
        }
    }

    fn serve(&mut self, mut arrival: Arrival, request: Request) -> Response {
        let endpoint = self.topology.endpoints[arrival.endpoint];
        let current = &self.providers[endpoint.provider].settings;
        let closed = self.applying(arrival.endpoint, current).faults.mode == Mode::PortClosed;
        let earlier = arrival.admission.as_ref().map(|admission| &admission.settings).filter(|_| !closed);
        let began_with = earlier.filter(|earlier| !Arc::ptr_eq(earlier, current)).map(|earlier| earlier.set_fields());
        let settings = self.applying(arrival.endpoint, earlier.unwrap_or(current));
        let (batch, mut calls) = match request {
            Request::One(call) => (false, vec![call]),
            Request::Batch(calls) => (true, calls),
        };
        if closed || calls.is_empty() {
            let reply =
                Reply { index: 0, id: Value::Null, outcome: Outcome::Closed, http_status: 0, entry: None, tip: None };
            return Response { at: self.exactly, latency_ms: 0, settings, replies: vec![reply], held: Vec::new() };
        }
        let key = &self.topology.providers[endpoint.provider].key;
        let (method, id) = (&calls[0].method, &calls[0].id);
        let _span = tracing::debug_span!("request", at_ms = self.now, provider = key, method, %id).entered();

        let balanced = !settings.backends.is_empty();
        let (backend, settings, mode) = self.providers[endpoint.provider].take_request(settings);
        let node = Node { endpoint: arrival.endpoint, backend, settings };
        let (plans, ended_by, latency_ms) = self.plan(&node, mode, &calls, batch);
        let revision = self.chains[node.settings.chain].chain.revision();
        self.sync(node.settings.chain);

        let (count, mut spent) = (calls.len(), Spent::default());
        let (mut replies, mut held) = (Vec::with_capacity(count), Vec::new());
        for (index, (call, plan)) in calls.drain(..).zip(plans).enumerate() {
            let Plan { outcome, http_status, entry, mut causes, .. } = plan;
            let (outcome, tip) = match outcome.or_else(|| spent.refusal()) {
                Some(outcome) => (outcome, None),
                None => {
                    let (answer, tip) = self.answer(&node, &arrival, &call, entry.as_deref(), &mut causes, &mut spent);
                    (answer.map_or_else(Outcome::Failure, Outcome::Result), Some(tip))
                }
            };
            if let Some(hold_ms) = spent.hold_ms.take() {
                held.push(Held { index, node: node.clone(), call: call.clone(), until: self.now + hold_ms });
            }
            let is_grpc = endpoint.interface == Interface::Grpc;
            let outcome = if is_grpc { grpc::corrupt(outcome, &node.settings.faults) } else { outcome };
            let grpc_status = is_grpc.then(|| grpc::name(grpc::status(&outcome).0));
            let status = status_of(&outcome, &call, http_status, endpoint.interface);
            blame_delivery(&mut causes, &node.settings, endpoint, &outcome, &call, batch);
            causes.extend(balanced.then_some("backends"));
            tracing::debug!(status = status.name(), ?causes, "served");
            if let Some(trace) = &mut self.trace {
                let event = Served {
                    provider: &self.topology.providers[endpoint.provider].key,
                    port: endpoint.port,
                    socket: arrival.outbox.as_ref().map(|outbox| outbox.socket),
                    batch: batch.then_some([index + 1, count]),
                    began_with: began_with.as_ref(),
                    call: &call,
                    status,
                    causes: &causes,
                    latency_ms: (latency_ms > 0).then_some(latency_ms),
                    tip,
                    reply: Brief::of(&outcome),
                };
                trace.record(self.now, "request", &event);
            }
            if call.intent != Intent::Handshake || status != Status::Success {
                let logged = Logged::new(&call.method, &call.id, &call.params);
                let row = Row {
                    unread: mode == Mode::Down,
                    grpc_status,
                    latency_ms,
                    tip,
                    details: arrival.details.clone(),
                    causes,
                    ..Row::new(self.exactly, arrival.endpoint, arrival.headers.clone(), logged, status)
                };
                self.log(row, arrival.admission.take().map(|admission| admission.row));
            }
            replies.push(Reply { index, id: call.id, outcome, http_status, entry, tip });
        }
        if self.chains[node.settings.chain].chain.revision() != revision {
            self.refresh(node.settings.chain);
        }
        match (ended_by, node.settings.faults.batch_order) {
            (Some(index), _) => replies = vec![replies.swap_remove(index)],
            (None, BatchOrder::Sent) => {}
            (None, BatchOrder::Reversed) => replies.reverse(),
            (None, BatchOrder::Shuffled) => replies.shuffle(&mut self.providers[endpoint.provider].stream),
        }
        Response { at: self.exactly, latency_ms, settings: node.settings, replies, held }
    }

    /// A plan for each call; the call, if any, whose outcome ends the whole request; and the request's latency.
    fn plan(&mut self, node: &Node, mode: Mode, calls: &[Call], batch: bool) -> (Vec<Plan>, Option<usize>, Millis) {
        let (endpoint, faults) = (self.topology.endpoints[node.endpoint], &node.settings.faults);
        let (provider, chain) = (&mut self.providers[endpoint.provider], &*self.chains[node.settings.chain].chain);
        let mut dice = Dice { now: self.now, stream: &mut provider.stream, meter: &mut provider.meter };
        let too_large = batch && mode == Mode::Success && faults.batch_limit.is_some_and(|limit| calls.len() > limit);
        let mut staged_bytes = 0;
        let mut plans: Vec<Plan> = (calls.iter())
            .map(|call| match too_large {
                true => Plan::at_once(Outcome::BatchTooLarge, Some("batch_limit")),
                false if staged_bytes > MAX_BATCH_RESULT_BYTES => Plan::at_once(response_too_large(), None),
                false => {
                    let plan = decide(&node.settings, mode, endpoint.interface, chain, call, &mut dice);
                    staged_bytes += plan.staged_bytes();
                    plan
                }
            })
            .collect();
        let ended_by = plans.iter().position(|plan| match plan.outcome {
            Some(Outcome::Down | Outcome::Hang | Outcome::Drop(_) | Outcome::BatchTooLarge) => true,
            Some(Outcome::RateLimit(_)) => faults.limit_reply != LimitReply::Alchemy,
            Some(Outcome::Canned) => plan.entry.as_ref().is_some_and(|entry| entry.raw.is_some()),
            _ => false,
        });
        if let Some(first) = ended_by.filter(|_| batch) {
            let first = plans[first].clone();
            plans.fill(first);
        }
        let mut latency_ms = plans.iter().map(|plan| plan.latency_ms).max().unwrap_or(0);
        if let Some(latencies) = &faults.latency_distribution
            && is_delivered(plans[0].outcome.as_ref(), &calls[0])
        {
            latency_ms = latency_ms.saturating_add(latencies.draw(dice.stream));
            plans.iter_mut().for_each(|plan| plan.causes.push("latency_distribution"));
        }
        (plans, ended_by, latency_ms)
    }

    /// The chain's answer for the node's view of it, and that view's height.
    fn answer(
        &mut self,
        node: &Node,
        arrival: &Arrival,
        call: &Call,
        entry: Option<&Entry>,
        causes: &mut Vec<&'static str>,
        spent: &mut Spent,
    ) -> (Answer, u64) {
        let (endpoint, settings) = (self.topology.endpoints[node.endpoint], &*node.settings);
        let track = &self.tracks[self.topology.chains[settings.chain].track];
        let view = View::new(track, self.now, endpoint.interface, (endpoint.provider, node.backend), settings);
        let chain = &mut self.chains[settings.chain].chain;
        let answer = match (&call.intent, entry.and_then(|entry| entry.result.as_ref())) {
            (Intent::Handshake | Intent::Unsubscribe(_), None) => Ok(Payload::NULL),
            (Intent::Subscribe { .. }, None) => chain.subscribe(&view, call).map(|()| Payload::NULL),
            (_, None) => chain.answer(&view, call),
            (_, Some(result)) => chain.answer_with(&view, call, result),
        };
        let tip = view.tip.clone();
        spent.hold_ms = view.hold_ms.get();
        spent.items = spent.items.saturating_add(view.looked_through());
        spent.result_bytes += answer.as_ref().map_or(0, |result| result.0.len());
        causes.extend(view.into_causes());
        self.chains[settings.chain].note_served(tip.id());
        let height = tip.height;
        let answer = match (&call.intent, &arrival.outbox) {
            _ if answer.is_err() || entry.is_some_and(|entry| entry.result.is_some()) => answer,
            (Intent::Subscribe { ids, push }, Some(outbox)) => self.subscribe(node, outbox, call, *ids, push, tip),
            (Intent::Unsubscribe(ids), Some(outbox)) => self.unsubscribe(outbox, call, *ids),
            _ => answer,
        };
        (answer, height)
    }
}

/// Whether a reply is sent, on which latency, corruption and pacing can act.
fn is_delivered(outcome: Option<&Outcome>, call: &Call) -> bool {
    call.intent != Intent::Handshake
        && !matches!(outcome, Some(Outcome::Down | Outcome::Hang | Outcome::Drop(_) | Outcome::Unreadable))
}

/// Adds the fields that act on a reply after the model has made it.
fn blame_delivery(
    causes: &mut Vec<&'static str>,
    Settings { faults, .. }: &Settings,
    endpoint: Endpoint,
    outcome: &Outcome,
    call: &Call,
    batch: bool,
) {
    let http = endpoint.transport == Transport::Http;
    let success_has_status = http && endpoint.interface != Interface::GraphQl;
    let acting = [
        ("corruption_mode", faults.corruption_mode.is_some()),
        ("pause_at", http && faults.pause_at.is_some()),
        ("body_bytes_per_second", http && faults.body_bytes_per_second.is_some()),
        ("batch_order", batch && faults.batch_order != BatchOrder::Sent),
        ("http_status", success_has_status && matches!(outcome, Outcome::Result(_)) && faults.http_status.0 != 200),
    ];
    if is_delivered(Some(outcome), call) {
        causes.extend(acting.into_iter().filter(|(_, acts)| *acts).map(|(cause, _)| cause));
    }
}

fn status_of(outcome: &Outcome, call: &Call, http_status: u16, interface: Interface) -> Status {
    match (outcome, &call.intent) {
        (Outcome::Unreadable, Intent::Unreadable(status)) => *status,
        (Outcome::Result(_), _) => Status::Success,
        (Outcome::Canned, _) if http_status / 100 == 2 => Status::Success,
        (Outcome::Canned, _) if http_status == 404 && interface == Interface::Rest => Status::NotFound,
        (Outcome::Failure(failure), _) => failure.status,
        (Outcome::Down | Outcome::Closed, _) => Status::Down,
        (Outcome::Hang, _) => Status::Hang,
        (Outcome::Drop(_), _) => Status::DropConnection,
        (Outcome::RateLimit(_), _) => Status::RateLimit,
        (Outcome::Error { .. } | Outcome::BatchTooLarge | Outcome::Canned | Outcome::Unreadable, _) => Status::Error,
    }
}

/// The trace's `request` event: enough to make the call again, and to tell whether the reply is the same.
#[derive(Serialize)]
struct Served<'a> {
    provider: &'a str,
    port: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    socket: Option<u64>,
    /// Which of how many.
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<[usize; 2]>,
    /// The provider's fields, if they changed while the body was on its way.
    #[serde(skip_serializing_if = "Option::is_none")]
    began_with: Option<&'a Object>,
    call: &'a Call,
    status: Status,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    causes: &'a [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tip: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<Brief<'a>>,
}

/// A reply in the trace: itself if it is short, or else the start of its hash.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Brief<'a> {
    Result(&'a RawValue),
    Sha256(String),
    Error(&'a Value),
}

impl<'a> Brief<'a> {
    fn of(outcome: &'a Outcome) -> Option<Self> {
        match outcome {
            Outcome::Result(payload) => Some(Self::payload(payload)),
            Outcome::Failure(failure) => Some(Self::Error(&failure.error)),
            _ => None,
        }
    }

    pub fn payload(Payload(bytes): &'a Payload) -> Self {
        let short = (bytes.len() <= 80).then(|| serde_json::from_slice(bytes).ok()).flatten();
        short.map_or_else(|| Self::Sha256(const_hex::encode(&Sha256::digest(bytes)[..8])), Self::Result)
    }
}
