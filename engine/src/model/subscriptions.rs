//! Live subscriptions: how they open and end. What they hear is in [`pushes`](super::pushes).

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use rand::RngExt;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::requests::Node;
use super::{Model, State};
use crate::chain::{Answer, Failure, Payload, Tip};
use crate::history::Logged;
use crate::schedule::Event;
use crate::{Call, Headers, IdStyle, JsonSize};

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
}

pub struct SubscriptionState {
    pub subscription: Arc<Subscription>,
    pub queue_depth: usize,
}

pub(super) struct Live {
    pub subscription: Arc<Subscription>,
    pub outbox: Outbox,
    pub backend: usize,
    /// The call that history gives its pushes.
    pub logged: Logged,
    /// Its call's method and parameters. Subscribers to one topic share their pushes.
    pub topic: Arc<str>,
    pub place: Option<Place>,
    pub pushed: u64,
    pub pushed_bytes: u64,
    /// It is sent nothing more, and is about to be evicted.
    pub overflowed: bool,
    size: JsonSize,
}

/// The chain that a subscriber follows, the last that it heard of it, and that chain's revision then.
#[derive(Clone)]
pub(super) struct Place {
    pub chain: usize,
    pub tip: Tip,
    pub revision: u64,
}

impl Live {
    /// Each push that is still queued holds the subscription.
    pub fn queue_depth(&self) -> usize {
        Arc::strong_count(&self.subscription) - 1
    }

    /// The size of so many pushes, each taken to be of its mean size.
    pub fn bytes_of(&self, pushes: usize) -> u64 {
        pushes as u64 * self.pushed_bytes.checked_div(self.pushed).unwrap_or(0)
    }
}

/// One connection's subscriptions.
#[derive(Default)]
struct Own {
    by_id: IndexMap<String, u64>,
    /// Of the calls that opened them.
    size: JsonSize,
}

/// Each has a number, which counts from 1 in the order of opening.
#[derive(Default)]
pub(super) struct Subscriptions {
    pub live: BTreeMap<u64, Live>,
    by_socket: BTreeMap<u64, Own>,
    opened: u64,
}

impl Subscriptions {
    pub fn number_of(&self, id: &str) -> Option<u64> {
        self.by_socket.values().find_map(|own| own.by_id.get(id)).copied()
    }

    pub fn get(&mut self, number: u64) -> &mut Live {
        self.live.get_mut(&number).expect("a number is kept only as long as its subscription")
    }

    pub fn remove(&mut self, number: u64) -> Option<Live> {
        let live = self.live.remove(&number)?;
        let own = self.by_socket.get_mut(&live.outbox.socket)?;
        own.by_id.swap_remove(&live.subscription.id);
        own.size = own.size - live.size;
        Some(live)
    }

    pub fn forget_places_on(&mut self, chain: usize) {
        self.live.values_mut().for_each(|live| drop(live.place.take_if(|place| place.chain == chain)));
    }
}

impl Model {
    pub fn subscriptions(&self) -> Vec<SubscriptionState> {
        let state = |live: &Live| {
            let queue_depth = live.queue_depth();
            SubscriptionState { subscription: live.subscription.clone(), queue_depth }
        };
        self.lock().subscriptions.live.values().map(state).collect()
    }

    /// Ends the subscriptions of a connection that has gone.
    pub fn disconnect(&self, socket: u64) {
        let mut state = self.lock();
        if let Some(own) = state.subscriptions.by_socket.remove(&socket).filter(|own| !own.by_id.is_empty()) {
            own.by_id.values().for_each(|number| drop(state.subscriptions.live.remove(number)));
            state.record("disconnect", &json!({ "socket": socket }));
        }
    }

    /// Cancels a subscription as if its reader had fallen behind.
    pub fn evict(&self, subscription_id: &str) {
        let mut state = self.lock();
        if let Some(number) = state.subscriptions.number_of(subscription_id) {
            state.evict(number);
        }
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
        let own = self.subscriptions.by_socket.entry(outbox.socket).or_default();
        let topic = format!("{}{}", call.method, call.params);
        let size = JsonSize::of(topic.as_bytes()) + JsonSize::of(call.id.to_string().as_bytes());
        if own.by_id.len() >= MAX_PER_SOCKET {
            return Err(Failure::new(-32000, format!("a connection holds at most {MAX_PER_SOCKET} subscriptions")));
        } else if !(own.size + size).fits() {
            return Err(Failure::new(-32000, format!("a connection's subscriptions hold {}", JsonSize::LIMIT)));
        }
        self.subscriptions.opened += 1;
        let number = self.subscriptions.opened;
        let stream = &mut self.providers[self.topology.endpoints[node.endpoint].provider].stream;
        let id = match ids {
            IdStyle::Number => number.to_string(),
            IdStyle::Hex | IdStyle::Query => format!("{:#034x}", stream.random::<u128>()),
        };
        let result = match ids {
            IdStyle::Hex => json!(id),
            IdStyle::Number => json!(number),
            IdStyle::Query => json!({}),
        };
        own.by_id.insert(id.clone(), number);
        own.size = own.size + size;
        let chain = node.settings.chain;
        let live = Live {
            logged: Logged::new(push_method, &json!(id), &Value::Null),
            subscription: Arc::new(Subscription { id, call: call.clone(), endpoint: node.endpoint }),
            outbox: outbox.clone(),
            backend: node.backend,
            topic: topic.into(),
            place: Some(Place { chain, tip, revision: self.chains[chain].chain.revision() }),
            pushed: 0,
            pushed_bytes: 0,
            overflowed: false,
            size,
        };
        self.subscriptions.live.insert(number, live);
        self.await_block(chain, self.next_news(&node.settings));
        Ok(Payload::json(&result))
    }

    pub(super) fn unsubscribe(&mut self, outbox: &Outbox, call: &Call, ids: IdStyle) -> Answer {
        let first = |params: &Value| params.get(0).or(params.get("query")).cloned();
        let named = first(&call.params);
        let id = named.as_ref().map(|id| id.as_str().map_or_else(|| id.to_string(), String::from));
        let Subscriptions { live, by_socket, .. } = &mut self.subscriptions;
        let own = &by_socket.entry(outbox.socket).or_default().by_id;
        let has_query = |number: &u64| named.is_none() || named == first(&live[number].subscription.call.params);
        let meant: Vec<u64> = match ids {
            IdStyle::Query => own.values().copied().filter(has_query).collect(),
            IdStyle::Hex | IdStyle::Number => id.and_then(|id| own.get(&id)).into_iter().copied().collect(),
        };
        meant.iter().for_each(|&number| drop(self.subscriptions.remove(number)));
        match (ids, !meant.is_empty()) {
            (IdStyle::Query, true) => Ok(Payload::json(&json!({}))),
            (IdStyle::Query, false) => {
                Err(Failure::new(-32603, "Internal error").with_data("subscription not found".into()))
            }
            (_, found) => Ok(Payload::json(&found)),
        }
    }

    pub(super) fn overflow(&mut self, number: u64) {
        if !std::mem::replace(&mut self.subscriptions.get(number).overflowed, true) {
            self.schedule.add(self.now, Event::Eviction { subscription: number });
            self.rescheduled.notify_one();
        }
    }

    pub(super) fn evict(&mut self, number: u64) {
        if let Some(Live { subscription, outbox, .. }) = self.subscriptions.remove(number) {
            self.record("evicted", &json!({ "subscription": subscription.id }));
            let _ = outbox.pushes.send(Push::Evicted(subscription));
        }
    }
}
