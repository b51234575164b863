//! What subscribers hear. Each follows its own provider's view, and hears of every block that joins or leaves it.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::requests::Brief;
use super::subscriptions::Place;
use super::{Push, State, Subscription};
use crate::chain::{News, Payload, View};
use crate::faults::{Faults, Mode, Settings};
use crate::{Millis, Refusal, Row, Status};

/// A subscription is cancelled when this many pushes wait for its reader,
const MAX_QUEUED: usize = 100_000;
/// or this many bytes,
const MAX_BYTES: u64 = 64 << 20;
/// or this many for its whole connection,
const MAX_SOCKET_BYTES: u64 = 256 << 20;
/// or when more blocks than this come at once.
const MAX_BLOCKS_AT_ONCE: u64 = 10_000;
/// `Command::Emit` is refused when this many wait.
const MAX_QUEUED_TO_EMIT: usize = 1000;

/// What a subscriber is to hear, and where that leaves it.
struct Heard {
    /// `None` if there are too many.
    pushes: Option<Vec<Payload>>,
    causes: Vec<&'static str>,
    place: Place,
}

/// The bytes that a connection's subscriptions bring it.
#[derive(Default)]
struct Load {
    queued: u64,
    new: u64,
}

impl State {
    /// Pushes an event of the user's, which meets no fault.
    pub(super) fn emit(&mut self, id: &str, event: &Value) -> Result<Value, Refusal> {
        let unknown = || Refusal::of("subscription_id", format!("unknown subscription_id '{id}'"));
        let number = self.subscriptions.number_of(id).ok_or_else(unknown)?;
        if self.subscriptions.get(number).queue_depth() >= MAX_QUEUED_TO_EMIT {
            return Err(Refusal::of(
                "event",
                format!("the queue is full: {MAX_QUEUED_TO_EMIT} frames wait to be read"),
            ));
        }
        self.push(number, Push::Emitted, Payload::json(event), Vec::new());
        Ok(json!({ "subscription_id": id }))
    }

    fn push(
        &mut self,
        number: u64,
        push: fn(Arc<Subscription>, Payload) -> Push,
        payload: Payload,
        causes: Vec<&'static str>,
    ) {
        let live = self.subscriptions.get(number);
        live.pushed += 1;
        live.pushed_bytes += payload.0.len() as u64;
        let (endpoint, headers) = (live.subscription.endpoint, live.outbox.headers.clone());
        let row = Row::new(self.exactly, endpoint, headers, live.logged.clone(), Status::Success);
        let _ = live.outbox.pushes.send(push(live.subscription.clone(), payload));
        self.log(Row { causes, ..row }, None);
    }

    /// Tells a chain's subscribers what is new to their providers, and says when there may be more.
    pub(super) fn publish(&mut self, chain: usize) -> Option<Millis> {
        let (mut next, mut made, mut loads) = (None, IndexMap::new(), BTreeMap::<u64, Load>::new());
        for number in self.subscriptions.live.keys().copied().collect::<Vec<_>>() {
            let live = &self.subscriptions.live[&number];
            let endpoint = live.subscription.endpoint;
            let provider = self.topology.endpoints[endpoint].provider;
            let settings = self.applying(endpoint, &self.providers[provider].settings);
            let settings = settings.backends.get(live.backend).unwrap_or(&settings);
            if settings.chain != chain {
                continue;
            }
            let load = loads.entry(live.outbox.socket).or_default();
            // What a reader has left queued is not in a recording, so it must not decide what news is made.
            if load.new > MAX_SOCKET_BYTES {
                self.overflow(number);
                continue;
            }
            load.queued += live.bytes_of(live.queue_depth());
            let place = live.place.as_ref().map(|place| (place.chain, place.tip.id(), place.revision));
            let heard = made.entry((endpoint, live.backend, live.topic.clone(), place)).or_insert_with(|| {
                next = next.into_iter().chain(self.next_news(settings)).min();
                self.news(number, settings)
            });
            let bytes: u64 = heard.pushes.iter().flatten().map(|push| push.0.len() as u64).sum();
            load.new += bytes;
            if bytes > 0 && load.queued + load.new > MAX_SOCKET_BYTES {
                self.overflow(number);
            }
            self.tell(number, heard, &settings.faults);
        }
        next
    }

    /// Sends a subscriber its pushes, through its provider's faults, as far as it has room for them.
    fn tell(&mut self, number: u64, heard: &Heard, faults: &Faults) {
        let live = self.subscriptions.get(number);
        live.place = Some(heard.place.clone());
        let Some(pushes) = &heard.pushes else { return self.overflow(number) };
        let is_last = !pushes.is_empty() && self.chains[heard.place.chain].chain.pushes_once(&live.subscription.call);
        // As if its reader took nothing meanwhile, so that no race decides.
        let (mut waiting, mut fits) = (live.queue_depth(), !live.overflowed);
        for payload in if is_last { &pushes[..1] } else { pushes } {
            let (copies, causes) = self.draw_copies(number, payload, &heard.causes, faults);
            for _ in 0..copies {
                fits &= !self.is_full(number, waiting, faults);
                waiting += 1;
                if fits {
                    self.push(number, Push::Event, payload.clone(), causes.clone());
                }
                let live = &self.subscriptions.live[&number];
                if faults.ws_close_after_pushes.is_some_and(|most| live.pushed >= most.get()) {
                    let _ = live.outbox.pushes.send(Push::Close);
                }
            }
        }
        if !fits {
            self.overflow(number);
        } else if is_last {
            self.subscriptions.remove(number);
        }
    }

    /// Whether a subscriber for which so many pushes wait has room for no more.
    fn is_full(&self, number: u64, waiting: usize, faults: &Faults) -> bool {
        let bytes = self.subscriptions.live[&number].bytes_of(waiting);
        waiting >= faults.push_buffer.unwrap_or(MAX_QUEUED) || bytes > MAX_BYTES
    }

    /// When a node may next hear of a block or a reorg.
    pub(super) fn next_news(&self, settings: &Settings) -> Option<Millis> {
        let delay = settings.sight.head_delay_ms;
        self.track(settings.chain).next_move(self.now.saturating_sub(delay)).map(|at| at.saturating_add(delay))
    }

    /// What takes a subscriber from its place to its provider's tip.
    fn news(&mut self, number: u64, settings: &Settings) -> Heard {
        let live = &self.subscriptions.live[&number];
        let Subscription { call, endpoint, .. } = &*live.subscription;
        let endpoint = self.topology.endpoints[*endpoint];
        let track = &self.tracks[self.topology.chains[settings.chain].track];
        let chain = &mut self.chains[settings.chain].chain;
        let view = View::new(track, self.now, endpoint.interface, (endpoint.provider, live.backend), settings);
        let mut place = Place { chain: settings.chain, tip: view.tip.clone(), revision: chain.revision() };
        let Some(old) = live.place.as_ref().filter(|old| old.chain == place.chain) else {
            return Heard { pushes: Some(Vec::new()), causes: Vec::new(), place };
        };
        let mut pushes = Vec::new();
        if old.revision != place.revision {
            pushes = chain.pushes(&view, call, News::Since(old.revision));
        }
        let Some(change) = view.change_since(&old.tip) else {
            place.tip = old.tip.clone();
            return Heard { pushes: Some(pushes), causes: view.into_causes(), place };
        };
        place.tip = change.leads_to(&view.tip);
        let (old_view, mut bytes) = (view.at(old.tip.clone()), 0);
        let seen_from = |news| if let News::Orphaned(_) = news { &old_view } else { &view };
        let fits = change.blocks() <= MAX_BLOCKS_AT_ONCE
            && change.news().flat_map(|news| chain.pushes(seen_from(news), call, news)).all(|push| {
                bytes += push.0.len() as u64;
                pushes.push(push);
                bytes <= MAX_BYTES
            });
        Heard { pushes: fits.then_some(pushes), causes: view.into_causes(), place }
    }

    /// How many times the provider's faults send one push of the chain's, and why.
    fn draw_copies(
        &mut self,
        number: u64,
        payload: &Payload,
        causes: &[&'static str],
        faults: &Faults,
    ) -> (usize, Vec<&'static str>) {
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
        let Subscription { id: subscription, endpoint, .. } = &*self.subscriptions.live[&number].subscription;
        let provider = self.topology.endpoints[*endpoint].provider;
        let stream = &mut self.providers[provider].stream;
        let (copies, cause) = match faults.mode {
            Mode::Down | Mode::PortClosed if faults.fail_first_n == 0 => (0, Some("mode")),
            _ if faults.push_skip_probability.comes_up(stream) => (0, Some("push_skip_probability")),
            _ if faults.push_repeat_probability.comes_up(stream) => (2, Some("push_repeat_probability")),
            _ => (1, None),
        };
        let causes: Vec<_> = causes.iter().copied().chain(cause).collect();
        if let Some(trace) = &mut self.trace {
            let (provider, reply) = (&self.topology.providers[provider].key, Brief::payload(payload));
            trace.record(self.now, "push", &Pushed { provider, subscription, copies, causes: &causes, reply });
        }
        (copies, causes)
    }
}
