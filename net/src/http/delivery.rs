//! Carries out the model's plan for every HTTP surface: waits, pauses, slow bodies and cuts.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::{BufMut, Bytes};
use chainsim_engine::faults::{DropAt, DropWith, Faults, Limit, PauseAt, ReplyHeaders};
use chainsim_engine::{Clock, Outcome};
use futures_util::stream::{self, StreamExt};
use http::header::{CACHE_CONTROL, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Version};
use serde::Serialize;

use super::{Body, Caller, Response};
use crate::link::{Busy, Ending};

const JSON: &str = "application/json";
/// A slow body is sent in pieces this far apart.
const TICK_MS: u64 = 100;

/// A reply as a surface made it, before any fault of delivery.
pub(crate) struct Message {
    pub status: u16,
    pub content_type: Cow<'static, str>,
    pub body: Bytes,
    /// Whether the body is compact JSON, which corruption can edit and the wire style respells.
    pub is_json: bool,
    pub headers: Vec<(HeaderName, HeaderValue)>,
}

impl Message {
    pub fn json(status: u16, body: &impl Serialize) -> Self {
        Self::json_text(status, serde_json::to_vec(body).expect("a reply is JSON"))
    }

    pub fn json_text(status: u16, body: impl Into<Bytes>) -> Self {
        Self { is_json: true, ..Self::raw(status, JSON, body) }
    }

    pub fn text(status: u16, body: impl Into<Bytes>) -> Self {
        Self::raw(status, "text/plain; charset=utf-8", body)
    }

    pub fn raw(status: u16, content_type: impl Into<Cow<'static, str>>, body: impl Into<Bytes>) -> Self {
        Self { status, content_type: content_type.into(), body: body.into(), is_json: false, headers: Vec::new() }
    }
}

/// Adds a provider's `reply_headers` or `reply_trailers`, which the engine has checked.
pub(crate) fn add_headers(to: &mut HeaderMap, ReplyHeaders(added): &ReplyHeaders) {
    to.extend(
        added
            .iter()
            .filter_map(|(name, value)| Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))),
    );
}

/// The header that tells a caller who is over a limit how long to wait.
pub(crate) fn retry_after(response: &chainsim_engine::Response) -> Option<(HeaderName, HeaderValue)> {
    let faults = &response.settings.faults;
    let seconds = response.replies.iter().find_map(|reply| match reply.outcome {
        Outcome::RateLimit(Limit::Bucket { wait_ms }) => faults.retry_after_s.or(Some(wait_ms.div_ceil(1000))),
        Outcome::RateLimit(_) => faults.retry_after_s,
        _ => None,
    });
    seconds.map(|seconds| (RETRY_AFTER, seconds.into()))
}

impl Caller {
    /// Notes that a request has begun.
    pub fn begin(&self, head: &Parts) -> Busy {
        self.streams.fetch_add((head.version == Version::HTTP_2).into(), Relaxed);
        self.link.busy()
    }

    /// A media type with the two parameters by which a test behind a router learns who answered whom.
    fn content_type(&self, media_type: &str) -> HeaderValue {
        let signed = || {
            let provider = &self.link.server.model.topology().provider_at(self.link.endpoint).name;
            let (caller, quote) = (self.link.peer, if self.link.peer.is_ipv6() { "\"" } else { "" });
            let signed = format!("{media_type}; sim-provider={provider}; sim-caller={quote}{caller}{quote}");
            HeaderValue::try_from(signed).expect("the engine checks names and media types")
        };
        if media_type == JSON { self.json.get_or_init(signed).clone() } else { signed() }
    }

    pub fn respond(&self, message: Message, body: impl FnOnce(Bytes) -> Body) -> Response {
        let length = message.body.len();
        let mut response = Response::new(body(message.body));
        *response.status_mut() = StatusCode::from_u16(message.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let paced = matches!(response.body(), Body::Paced(_));
        let headers = response.headers_mut();
        if message.status != 204 {
            headers.insert(CONTENT_TYPE, self.content_type(&message.content_type));
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
            headers.extend(paced.then(|| (CONTENT_LENGTH, HeaderValue::from(length))));
        }
        headers.extend(message.headers);
        response
    }

    /// `message` is absent when the outcome sends none. `cut_body` is what a cut in mid-body lets through.
    pub async fn deliver(
        &self,
        request: Parts,
        response: chainsim_engine::Response,
        message: Option<Message>,
        cut_body: &'static str,
        busy: Busy,
    ) -> Response {
        let (clock, faults) = (self.link.server.model.clock(), &response.settings.faults);
        let first_byte = response.at.saturating_add(Duration::from_millis(response.latency_ms));
        let (version, is_head) = (request.version, request.method == Method::HEAD);
        // It holds on to one of hyper's buffers, and ten thousand requests may hang.
        drop(request);
        if let (Some(message), true) = (&message, version != Version::HTTP_2) {
            busy.owe_reply();
            if faults.pause_at.is_some() && (message.body.is_empty() || is_head) {
                // With no body to hold back, all that a pause can hold is the close.
                let (clock, end) = (clock.clone(), first_byte.saturating_add(Duration::from_millis(faults.pause_ms)));
                self.link.close_only_after(async move { clock.sleep_until(end).await });
            }
        }
        if response.latency_ms > 0 {
            clock.sleep_until(first_byte).await;
        }
        let outcome = &response.replies[0].outcome;
        let mut reply = match (outcome, message) {
            (Outcome::Down, _) => down(version),
            (Outcome::Hang, _) => {
                clock.sleep_until(first_byte.saturating_add(Duration::from_millis(faults.hang_ms))).await;
                return self.cut(Ending::default()).await;
            }
            (Outcome::Drop(DropAt::BeforeHeaders), _) => return self.cut(self.ending(faults)).await,
            (Outcome::Drop(at), _) => {
                let (sent, ending) = (if *at == DropAt::MidBody { cut_body } else { "" }, self.ending(faults));
                let rest = stream::once(async move {
                    busy.0.cut(ending);
                    std::future::pending().await
                });
                let promised = Message::json_text(200, vec![0; 100]);
                return self.respond(promised, |_| Body::paced(stream::iter([sent.into()]).chain(rest)));
            }
            (Outcome::Closed, _) | (_, None) => return self.cut(Ending::default()).await,
            (_, Some(message)) => self.respond(message, |body| pace(body, faults, clock, first_byte, busy)),
        };
        reply.headers_mut().extend(retry_after(&response));
        add_headers(reply.headers_mut(), &faults.reply_headers);
        reply
    }

    pub async fn cut<Never>(&self, ending: Ending) -> Never {
        self.link.cut(ending);
        std::future::pending().await
    }

    /// How `drop_with` ends this connection.
    pub fn ending(&self, faults: &Faults) -> Ending {
        let mut ending = Ending::with(faults.drop_with);
        let streams = self.streams.load(Relaxed);
        if faults.drop_with == DropWith::Goaway && streams > 0 {
            // hyper's own GOAWAY always covers the stream in hand. This one names the stream before it, with NO_ERROR.
            let mut frame = vec![0, 0, 8, 7, 0, 0, 0, 0, 0];
            frame.put_u32(streams.saturating_mul(2).saturating_sub(3));
            frame.put_u32(0);
            ending.last_words = frame.into();
        }
        ending
    }
}

/// A 503 with no type and no length, which HTTP/1.0 ends by closing.
fn down(version: Version) -> Response {
    let mut response = Response::new(Body::paced(stream::empty()));
    *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    if version != Version::HTTP_2 {
        *response.version_mut() = Version::HTTP_10;
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// A body with its pause and its rate. Every time counts from `start`, so one jump of a manual clock ends them all.
fn pace(body: Bytes, faults: &Faults, clock: &Clock, start: Duration, busy: Busy) -> Body {
    let rate = faults.body_bytes_per_second.map(u64::from);
    if faults.pause_at.is_none() && rate.is_none() {
        return Body::whole(body);
    }
    let held_from = match faults.pause_at {
        None => usize::MAX,
        Some(PauseAt::AfterHeaders) => 0,
        Some(PauseAt::MidBody) => body.len() / 2,
    };
    let piece = rate.map_or(usize::MAX, |rate| (rate / (1000 / TICK_MS)).max(1) as usize);
    let (pause_ms, clock) = (faults.pause_ms, clock.clone());
    Body::paced(stream::unfold((Some(0usize), busy), move |(sent, busy)| {
        let (clock, body) = (clock.clone(), body.clone());
        async move {
            let sent = sent?;
            let (limit, held_ms) = if sent < held_from { (held_from, 0) } else { (usize::MAX, pause_ms) };
            let end = sent.saturating_add(piece).min(limit).min(body.len());
            let due_ms = rate.map_or(0, |rate| end as u64 * 1000 / rate).saturating_add(held_ms);
            clock.sleep_until(start.saturating_add(Duration::from_millis(due_ms))).await;
            Some((body.slice(sent..end), ((end < body.len()).then_some(end), busy)))
        }
    }))
}
