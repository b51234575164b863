//! HTTP/1.1 and plaintext HTTP/2 on a provider's port: reads each request, and hands it to its surface.

mod body;
mod cors;
mod delivery;
mod spellings;
mod unsent;

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) use body::Body;
use bytes::Bytes;
use chainsim_engine::chain::PlainRest;
use chainsim_engine::topology::{Interface, Transport};
use chainsim_engine::{Arrival, Call, JsonSize, Request, Status};
pub(crate) use delivery::{Message, add_headers, retry_after};
use futures_util::FutureExt;
use http::HeaderValue;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use serde_json::json;
pub(crate) use spellings::Spellings;
use tokio::io::{AsyncRead, AsyncWrite};

use self::unsent::Unsent;
use crate::link::{Link, Wire};
use crate::surfaces::{Asked, GraphQl, JsonRpc, Rest, Surface, Tendermint};
use crate::transport::{BoxFuture, Stream};
use crate::{Server, grpc, websocket};

const MAX_HEAD_BYTES: usize = 128 << 10;
/// How long the rest of an oversized message is read and thrown away. Most clients send all before they read, and
/// would otherwise meet a reset in place of the refusal.
pub(crate) const LINGER: Duration = Duration::from_secs(5);
/// How long a body may take to follow its head.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a provider that is down waits for a body. Closing on unread bytes would send a reset in place of its 503.
const BODY_GRACE: Duration = Duration::from_millis(100);

pub(crate) type Response = http::Response<Body>;

/// What the requests of one connection share.
pub(crate) struct Caller {
    pub link: Arc<Link>,
    plain_rest: Option<PlainRest>,
    /// The `Content-Type` of its JSON replies.
    json: OnceLock<HeaderValue>,
    /// HTTP/2 streams opened so far.
    streams: AtomicU32,
    unsent: Unsent,
}

/// Serves one connection to a provider.
pub(crate) async fn serve(server: Server, endpoint: usize, stream: Stream, peer: IpAddr) {
    let topology = server.model.topology();
    let (at, plain_rest) =
        (topology.endpoints[endpoint], topology.chains[topology.provider_at(endpoint).chain].plain_rest);
    Link::run(server, endpoint, stream, peer, async move |link, wire| {
        let (json, streams, unsent) = Default::default();
        let caller = Arc::new(Caller { link, plain_rest, json, streams, unsent });
        match (at.transport, at.interface) {
            (Transport::Ws, _) => websocket::serve(caller, wire).await,
            (_, Interface::JsonRpc) => speak(wire, move |request| exchange::<JsonRpc>(caller.clone(), request)).await,
            (_, Interface::GraphQl) => speak(wire, move |request| exchange::<GraphQl>(caller.clone(), request)).await,
            (_, Interface::Rest) if caller.plain_rest.is_some() => {
                speak(wire, move |request| exchange_with_browsers(caller.clone(), request)).await;
            }
            (_, Interface::Rest) => speak(wire, move |request| exchange::<Rest>(caller.clone(), request)).await,
            (_, Interface::TendermintRpc) => {
                speak(wire, move |request| exchange::<Tendermint>(caller.clone(), request)).await;
            }
            (_, Interface::Grpc) => speak(wire, move |request| grpc::exchange(caller.clone(), request)).await,
        }
    })
    .await;
}

/// Runs HTTP over a provider's connection until it ends or is upgraded.
pub(crate) async fn speak<B: ReplyBody, F: Future<Output = http::Response<B>> + Send + 'static>(
    wire: Wire,
    answer: impl Fn(http::Request<Incoming>) -> F + Sync,
) {
    // hyper gives a request up when its client stops sending, and the wire puts that off while a reply is owed.
    speak_boxed(wire, false, &|request| Box::pin(answer(request).map(Ok))).await;
}

/// The same for a port that no fault reaches. A client that closes its sending half, as `nc -N` does, is answered.
pub(crate) async fn speak_unfaulted<B: ReplyBody, F: Future<Output = http::Response<B>> + Send + 'static>(
    stream: Stream,
    answer: impl Fn(http::Request<Incoming>) -> F + Sync,
) {
    speak_boxed(stream, true, &|request| Box::pin(answer(request).map(Ok))).await;
}

pub(crate) trait ReplyBody:
    hyper::body::Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static
{
}

impl<B: hyper::body::Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static> ReplyBody for B {}

/// Boxed, so that hyper is compiled once for all surfaces and moves no large future about.
type Answering<B> = BoxFuture<'static, Result<http::Response<B>, Infallible>>;

async fn speak_boxed<B: ReplyBody>(
    io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    half_close: bool,
    answer: &(dyn Fn(http::Request<Incoming>) -> Answering<B> + Sync),
) {
    let mut builder = Builder::new(TokioExecutor::new());
    // A `Date` would put the real time on a simulated wire.
    builder.http1().title_case_headers(true).auto_date_header(false).max_buf_size(MAX_HEAD_BYTES);
    builder.http2().auto_date_header(false).max_header_list_size(MAX_HEAD_BYTES as u32);
    builder.http1().half_close(half_close);
    if let Err(error) = builder.serve_connection_with_upgrades(TokioIo::new(io), service_fn(answer)).await {
        tracing::trace!("a connection ended: {error}");
    }
}

/// A request's whole body, or the reply that refuses it.
pub(crate) async fn read_body(mut body: Incoming) -> Result<Bytes, (u16, String)> {
    if hyper::body::Body::size_hint(&body).lower() <= JsonSize::MAX_BYTES as u64 {
        match Limited::new(&mut body, JsonSize::MAX_BYTES).collect().await.map(|whole| whole.to_bytes()) {
            Ok(whole) if JsonSize::allows(&whole) => return Ok(whole),
            Ok(_) => {}
            Err(error) if error.is::<LengthLimitError>() => {}
            Err(error) => return Err((400, format!("the request's body cannot be read: {error}"))),
        }
    }
    tokio::spawn(tokio::time::timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
    Err((413, format!("a request's body is {}", JsonSize::LIMIT)))
}

/// One request and its reply.
async fn exchange<S: Surface>(caller: Arc<Caller>, request: http::Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let (link, busy) = (&caller.link, caller.begin(&head));
    let (server, endpoint) = (&link.server, link.endpoint);
    let headers = link.spellings.lock().headers(&head);
    if let Some(message) = S::bypass(&head, server.options.style) {
        return caller.respond(message, Body::whole);
    }
    let mut pending = Pending { link, arrival: Some(Arrival { endpoint, headers, ..Arrival::default() }) };
    let body = pending.read(body).await;
    let unsent = Some(&caller.unsent).filter(|_| head.version == http::Version::HTTP_2);
    if let Some(unsent) = unsent {
        unsent.room().await;
    }
    let mut arrival = pending.arrival.take().unwrap_or_default();
    let (response, mut message) = match body {
        Ok(body) => {
            let decoded = S::decode(&Asked {
                head: &head,
                body: &body,
                headers: &arrival.headers,
                server,
                plain_rest: caller.plain_rest,
            });
            arrival.details = decoded.details.map(Arc::new);
            let mut response = server.model.serve(arrival, decoded.request);
            server.model.conclude(&mut response).await;
            let message = crate::surfaces::encode::<S>(decoded.context, &response, server.options.style);
            (response, message)
        }
        Err((status, why)) => {
            let response = server.model.serve(arrival, unread());
            (response, Some(Message::json(status, &json!({ "error": why }))))
        }
    };
    if let (Some(unsent), Some(message)) = (unsent, &mut message) {
        message.body = unsent.count(std::mem::take(&mut message.body));
    }
    caller.deliver(head, response, message, S::CUT_BODY, busy).await
}

/// As [`exchange`], for routes that a dApp reads. A preflight meets no fault, so that the request itself does.
async fn exchange_with_browsers(caller: Arc<Caller>, request: http::Request<Incoming>) -> Response {
    let allowed = cors::headers(request.headers());
    let mut response = match *request.method() {
        http::Method::OPTIONS => caller.respond(Message::text(204, ""), Body::whole),
        _ => exchange::<Rest>(caller, request).await,
    };
    for (name, value) in &allowed {
        response.headers_mut().entry(name).or_insert(value.clone());
    }
    response
}

fn unread() -> Request {
    Request::One(Call::unreadable("*", Status::ParseError))
}

/// A request that the model has not yet served. If its client goes away, its open history row is closed.
struct Pending<'a> {
    link: &'a Link,
    arrival: Option<Arrival>,
}

impl Pending<'_> {
    async fn read(&mut self, body: Incoming) -> Result<Bytes, (u16, String)> {
        let mut reading = std::pin::pin!(read_body(body));
        if let Some(body) = reading.as_mut().now_or_never() {
            return body;
        }
        let arrival = self.arrival.get_or_insert_default();
        let model = &self.link.server.model;
        arrival.admission = model.admit(arrival.endpoint, &arrival.headers);
        let down = arrival.admission.as_ref().is_none_or(|admission| admission.down);
        // Not on the model's clock: an advance of a manual one says nothing of how slow a client is.
        let patience = tokio::time::sleep(if down { BODY_GRACE } else { BODY_TIMEOUT });
        tokio::select! {
            biased;
            body = reading => body,
            () = Box::pin(patience) => Err((408, format!("a request's body comes within {} s", BODY_TIMEOUT.as_secs()))),
        }
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(arrival) = self.arrival.take().filter(|arrival| arrival.admission.is_some()) {
            self.link.server.model.serve(arrival, unread());
        }
    }
}
