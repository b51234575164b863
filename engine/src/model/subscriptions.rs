//! Live subscriptions. Each follows its own provider's view, and hears of every block that joins or leaves it.

use std::sync::Arc;

use rand::RngExt;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::requests::{Brief, Node};
use super::{Model, State};
use crate::chain::{Answer, Failure, News, Payload, Tip, View};
use crate::faults::{Faults, Mode, Settings};
use crate::{Call, Headers, IdStyle, Millis, Refusal, Row, Status};

/// A subscription is cancelled when this many pushes wait for its reader,
const MAX_QUEUED: usize = 100_000;
/// or when more blocks than this come at once.
const MAX_BLOCKS_AT_ONCE: u64 = 10_000;
const MAX_BYTES_AT_ONCE: usize = 64 << 20;
/// `Command::Emit` is refused when this many wait.
const MAX_QUEUED_TO_EMIT: usize = 1000;
const MAX_PER_SOCKET: usize = 10_000;

/// One WebSocket connection, as the model knows it.
#[derive(Clone)]
pub struct Outbox {
    /// Tells the connections of a world apart.
    pub socket: u64,
    pub headers: Headers,
    pub pushes: mpsc::UnboundedSender<Push>,
}

pub enum Push {
    Event(Arc<Subscription>, Payload),
    /// An event of the user's, which the protocol may need to wrap as a node wraps its own.
    Emitted(Arc<Subscription>, Payload),
    /// The subscription was cancelled, because its reader fell behind.
    Evicted(Arc<Subscription>),
    /// A fault ends the connection.
    Close,
}

pub struct Subscription {
    pub id: String,
    /// The call that opened it.
    pub call: Call,
    pub endpoint: usize,
    /// The method that history gives its pushes.
    push_method: String,
}

pub struct SubscriptionState {
    pub subscription: Arc<Subscription>,
    pub queue_depth: usize,
}

pub(super) struct Live {
    subscription: Arc<Subscription>,
    outbox: Outbox,
    backend: usize,
    /// The chain that it follows, the last that it heard of it, and that chain's revision then.
    place: Option<(usize, Tip, u64)>,
    pushed: u64,
    /// The queue's depth as if its reader took nothing while one piece of news is pushed, so that no race decides.
    waiting: usize,
    overflowed: bool,
    /// It has had the one push that it was for.
    done: bool,
}

impl Live {
    pub fn forget_place_on(&mut self, chain: usize) {
        self.place.take_if(|(followed, ..)| *followed == chain);
    }

    /// Each push that is still queued holds the subscription.
    fn queue_depth(&self) -> usize {
        Arc::strong_count(&self.subscription) - 1
    }
}

impl Model {
    pub fn subscriptions(&self) -> Vec<SubscriptionState> {
        let state = |live: &Live| {
            let queue_depth = live.queue_depth();
            SubscriptionState { subscription: live.subscription.clone(), queue_depth }
        };
        self.lock().subscriptions.values().map(state).collect()
    }

    /// Ends the subscriptions of a connection that has gone.
    pub fn disconnect(&self, socket: u64) {
        let mut state = self.lock();
        let before = state.subscriptions.len();
        state.subscriptions.retain(|_, live| live.outbox.socket != socket);
        if state.subscriptions.len() < before {
            state.record("disconnect", &json!({ "socket": socket }));
        }
    }

    /// Cancels a subscription as if its reader had fallen behind.
    pub fn evict(&self, subscription_id: &str) {
        self.lock().evict(subscription_id);
    }
}

impl State {
    pub(super) fn subscribe(
        &mut self,
        node: &Node,
        outbox: &Outbox,
        call: &Call,
        ids: IdStyle,
        push_method: &str,
        tip: Tip,
    ) -> Answer {
        let own = || self.subscriptions.values().filter(|live| live.outbox.socket == outbox.socket);
        if self.subscriptions.len() >= MAX_PER_SOCKET && own().count() >= MAX_PER_SOCKET {
            return Err(Failure::new(-32000, format!("a connection holds at most {MAX_PER_SOCKET} subscriptions")));
        }
        self.subscriptions_opened += 1;
        let stream = &mut self.providers[self.topology.endpoints[node.endpoint].provider].stream;
        let id = match ids {
            IdStyle::Number => self.subscriptions_opened.to_string(),
            IdStyle::Hex | IdStyle::Query => format!("{:#034x}", stream.random::<u128>()),
        };
        let result = match ids {
            IdStyle::Hex => json!(id),
            IdStyle::Number => json!(self.subscriptions_opened),
            IdStyle::Query => json!({}),
        };
        let (call, endpoint, push_method) = (call.clone(), node.endpoint, push_method.into());
        let chain = node.settings.chain;
        let live = Live {
            subscription: Arc::new(Subscription { id: id.clone(), call, endpoint, push_method }),
            outbox: outbox.clone(),
            backend: node.backend,
            place: Some((chain, tip, self.chains[chain].chain.revision())),
            pushed: 0,
            waiting: 0,
            overflowed: false,
            done: false,
        };
        self.subscriptions.insert(id, live);
        self.await_block(chain, self.next_news(&node.settings));
        Ok(Payload::json(&result))
    }

    pub(super) fn unsubscribe(&mut self, outbox: &Outbox, call: &Call, ids: IdStyle) -> Answer {
        let first = |params: &Value| params.get(0).or(params.get("query")).cloned();
        let named = first(&call.params);
        let id = named.as_ref().map(|id| id.as_str().map_or_else(|| id.to_string(), String::from));
        let before = self.subscriptions.len();
        self.subscriptions.retain(|own_id, live| {
            let meant = match ids {
                IdStyle::Query => named.is_none() || named == first(&live.subscription.call.params),
                IdStyle::Hex | IdStyle::Number => id.as_ref() == Some(own_id),
            };
            !(meant && live.outbox.socket == outbox.socket)
        });
        match (ids, self.subscriptions.len() < before) {
            (IdStyle::Query, true) => Ok(Payload::json(&json!({}))),
            (IdStyle::Query, false) => {
                Err(Failure::new(-32603, "Internal error").with_data("subscription not found".into()))
            }
            (_, found) => Ok(Payload::json(&found)),
        }
    }

    /// Pushes an event of the user's, which meets no fault.
    pub(super) fn emit(&mut self, id: &str, event: &Value) -> Result<Value, Refusal> {
        let unknown = || Refusal::of("subscription_id", format!("unknown subscription_id '{id}'"));
        let (index, _, live) = self.subscriptions.get_full(id).ok_or_else(unknown)?;
        if live.queue_depth() >= MAX_QUEUED_TO_EMIT {
            return Err(Refusal::of(
                "event",
                format!("the queue is full: {MAX_QUEUED_TO_EMIT} frames wait to be read"),
            ));
        }
        self.push(index, |to| Push::Emitted(to, Payload::json(event)), Vec::new());
        Ok(json!({ "subscription_id": id }))
    }

    fn push(&mut self, index: usize, push: impl FnOnce(Arc<Subscription>) -> Push, causes: Vec<&'static str>) {
        let live = &mut self.subscriptions[index];
        live.pushed += 1;
        let Subscription { id, endpoint, push_method, .. } = &*live.subscription;
        let call = Call { id: id.as_str().into(), ..Call::new(push_method, Value::Null) };
        let row = Row::new(self.exactly, *endpoint, live.outbox.headers.clone());
        let _ = live.outbox.pushes.send(push(live.subscription.clone()));
        self.log(Row { call, unread: false, status: Status::Success, causes, ..row }, None);
    }

    fn evict(&mut self, id: &str) {
        if let Some(live) = self.subscriptions.shift_remove(id) {
            let _ = live.outbox.pushes.send(Push::Evicted(live.subscription));
            self.record("evicted", &json!({ "subscription": id }));
        }
    }

    /// Tells a chain's subscribers what is new to their providers, and says when there may be more.
    pub(super) fn publish(&mut self, chain: usize) -> Option<Millis> {
        let mut next = None;
        for index in 0..self.subscriptions.len() {
            let live = &self.subscriptions[index];
            let endpoint = live.subscription.endpoint;
            let provider = self.topology.endpoints[endpoint].provider;
            let settings = self.applying(endpoint, &self.providers[provider].settings);
            let settings = settings.backends.get(live.backend).unwrap_or(&settings);
            if settings.chain != chain {
                continue;
            }
            let (mut news, causes) = self.news(index, settings);
            let live = &mut self.subscriptions[index];
            if !news.is_empty() && self.chains[chain].chain.pushes_once(&live.subscription.call) {
                news.truncate(1);
                live.done = true;
            }
            news.into_iter().for_each(|payload| self.deliver(index, payload, &causes, &settings.faults));
            next = next.into_iter().chain(self.next_news(settings)).min();
        }
        let overflowed = self.subscriptions.iter().filter(|(_, live)| live.overflowed).map(|(id, _)| id.clone());
        overflowed.collect::<Vec<_>>().iter().for_each(|id| self.evict(id));
        self.subscriptions.retain(|_, live| !live.done);
        next
    }

    /// When a node may next hear of a block or a reorg.
    fn next_news(&self, settings: &Settings) -> Option<Millis> {
        let delay = settings.sight.head_delay_ms;
        self.track(settings.chain).next_move(self.now.saturating_sub(delay)).map(|at| at.saturating_add(delay))
    }

    /// The pushes that take a subscriber from its place to its provider's tip.
    fn news(&mut self, index: usize, settings: &Settings) -> (Vec<Payload>, Vec<&'static str>) {
        let live = &mut self.subscriptions[index];
        live.waiting = live.queue_depth();
        let Subscription { call, endpoint, .. } = &*live.subscription;
        let endpoint = self.topology.endpoints[*endpoint];
        let track = &self.tracks[self.topology.chains[settings.chain].track];
        let chain = &mut self.chains[settings.chain].chain;
        let view = View::new(track, self.now, endpoint.interface, (endpoint.provider, live.backend), settings);
        let place = live.place.replace((settings.chain, view.tip.clone(), chain.revision()));
        let Some((_, old, revision)) = place.filter(|(followed, ..)| *followed == settings.chain) else {
            return Default::default();
        };
        let mut pushes = Vec::new();
        if revision != chain.revision() {
            pushes.extend(chain.pushes(&view, call, News::Since(revision)));
        }
        let mut common = old.common_height(&view.tip);
        if common == view.tip.height && view.tip.lineage.contains(old.id()) {
            // The provider fell back on the same chain: what was announced stays true, and is not announced again.
            live.place = Some((settings.chain, old, chain.revision()));
            return (pushes, view.into_causes());
        }
        if !settings.faults.announce_reorgs && common < old.height {
            view.blame("announce_reorgs");
            common = old.height;
        }
        if old.height.max(view.tip.height) - common > MAX_BLOCKS_AT_ONCE {
            live.overflowed = true;
            return Default::default();
        }
        let old_view = view.at(old.clone());
        let orphaned = (common + 1..=old.height).map(|at| (&old_view, News::Orphaned(at)));
        let joined = (common + 1..=view.tip.height).map(|at| (&view, News::Block(at)));
        let mut bytes = 0;
        for push in orphaned.chain(joined).flat_map(|(view, news)| chain.pushes(view, call, news)) {
            bytes += push.0.len();
            if bytes > MAX_BYTES_AT_ONCE {
                live.overflowed = true;
                return Default::default();
            }
            pushes.push(push);
        }
        (pushes, view.into_causes())
    }

    /// Sends one push of the chain's through the provider's faults.
    fn deliver(&mut self, index: usize, payload: Payload, causes: &[&'static str], faults: &Faults) {
        #[derive(Serialize)]
        struct Pushed<'a> {
            provider: &'a str,
            subscription: &'a str,
            /// How many times it was sent: 0 if it was skipped.
            copies: usize,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            causes: &'a [&'static str],
            reply: Brief<'a>,
        }
        let provider = self.topology.endpoints[self.subscriptions[index].subscription.endpoint].provider;
        let stream = &mut self.providers[provider].stream;
        let (copies, cause) = match faults.mode {
            Mode::Down | Mode::PortClosed if faults.fail_first_n == 0 => (0, Some("mode")),
            _ if faults.push_skip_probability.comes_up(stream) => (0, Some("push_skip_probability")),
            _ if faults.push_repeat_probability.comes_up(stream) => (2, Some("push_repeat_probability")),
            _ => (1, None),
        };
        let causes: Vec<_> = causes.iter().copied().chain(cause).collect();
        if let Some(trace) = &mut self.trace {
            let (provider, subscription) = (&self.topology.providers[provider].key, &self.subscriptions.keys()[index]);
            let reply = Brief::payload(&payload);
            trace.record(self.now, "push", &Pushed { provider, subscription, copies, causes: &causes, reply });
        }
        for _ in 0..copies {
            let live = &mut self.subscriptions[index];
            live.overflowed |= live.waiting >= faults.push_buffer.unwrap_or(MAX_QUEUED);
            live.waiting += 1;
            if !live.overflowed {
                self.push(index, |to| Push::Event(to, payload.clone()), causes.clone());
            }
            let live = &self.subscriptions[index];
            if faults.ws_close_after_pushes.is_some_and(|most| live.pushed >= most.get()) {
                let _ = live.outbox.pushes.send(Push::Close);
            }
        }
    }
}
