//! A client's HTTP connections, kept alive between calls.

use std::error::Error;
use std::io;

use bytes::Bytes;
use chainsim_net::Connector;
use http::header::HOST;
use http::{HeaderValue, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;

use super::{Client, Protocol, Target, Wire};

const MAX_REPLY_BYTES: usize = 256 << 20;

/// The connections to one target that carry no call.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Sender>>);

enum Sender {
    One(http1::SendRequest<Full<Bytes>>),
    Two(http2::SendRequest<Full<Bytes>>),
}

impl Sender {
    async fn open(connector: &Connector, url: &Uri, two: bool) -> Result<Self, String> {
        let io = TokioIo::new(connector.connect(url).await.map_err(|error| explain(&error))?);
        let opened = match two {
            true => http2::handshake(TokioExecutor::new(), io).await.map(|(sender, connection)| {
                tokio::spawn(connection);
                Self::Two(sender)
            }),
            false => http1::handshake(io).await.map(|(sender, connection)| {
                tokio::spawn(connection);
                Self::One(sender)
            }),
        };
        opened.map_err(|error| explain(&error))
    }

    async fn is_open(&mut self) -> bool {
        match self {
            Self::One(sender) => sender.ready().await.is_ok(),
            Self::Two(sender) => sender.ready().await.is_ok(),
        }
    }

    async fn exchange(&mut self, url: &Uri, mut request: http::Request<Bytes>) -> Result<Wire, String> {
        let authority = url.authority().ok_or("the URL names no host")?;
        let mut target = url.clone().into_parts();
        if request.uri() != "/" {
            let path = format!("{}{}", url.path().trim_end_matches('/'), request.uri());
            target.path_and_query = Some(path.parse().map_err(|_| format!("'{path}' is no path"))?);
        }
        let response = match self {
            Self::One(sender) => {
                *request.uri_mut() = target.path_and_query.map(Uri::from).unwrap_or_default();
                let host = HeaderValue::from_str(authority.as_str()).map_err(|error| error.to_string())?;
                request.headers_mut().entry(HOST).or_insert(host);
                sender.send_request(request.map(Full::new)).await
            }
            Self::Two(sender) => {
                *request.uri_mut() = Uri::from_parts(target).map_err(|error| error.to_string())?;
                sender.send_request(request.map(Full::new)).await
            }
        };
        let (mut head, body) = response.map_err(|error| explain(&error))?.into_parts();
        let body = Limited::new(body, MAX_REPLY_BYTES).collect().await;
        let body = body.map_err(|error| format!("the body was cut: {}", explain(error.as_ref())))?;
        head.headers.extend(body.trailers().cloned().unwrap_or_default());
        Ok(Wire { status: head.status, headers: head.headers, body: body.to_bytes() })
    }
}

impl Client {
    pub(super) async fn ask_http(&self, protocol: &dyn Protocol, target: &Target, id: u64) -> Result<Wire, String> {
        let mut sender = loop {
            let Some(mut idle) = target.http.0.lock().pop() else {
                let two = self.spec.http2 || protocol.needs_http2();
                break Box::pin(Sender::open(&self.connector, &target.url, two)).await?;
            };
            if idle.is_open().await {
                break idle;
            }
        };
        let mut request = protocol.request(id);
        if !self.headers.is_empty() {
            request.headers_mut().extend(self.headers.clone());
        }
        let wire = sender.exchange(&target.url, request).await?;
        target.http.0.lock().push(sender);
        Ok(wire)
    }
}

/// Whether a GET gives a 2xx, or for a `tcp://` URL whether it accepts a connection.
pub(crate) async fn is_ready(connector: &Connector, url: &Uri) -> Result<(), String> {
    let mut sender = Sender::open(connector, url, false).await?;
    if url.scheme_str() != Some("tcp") {
        sender.exchange(url, http::Request::default()).await?.successful()?;
    }
    Ok(())
}

/// A failure of the connection, in the same words on every network.
pub(super) fn explain(error: &(dyn Error + 'static)) -> String {
    let causes = || std::iter::successors(Some(error), |&error| error.source());
    let kind = causes().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
    let deepest = causes().last().map(ToString::to_string).unwrap_or_default();
    let closed =
        error.downcast_ref::<hyper::Error>().is_some_and(|error| error.is_incomplete_message() || error.is_canceled());
    match kind {
        _ if deepest.starts_with("connection error received") => "the server sent GOAWAY".into(),
        Some(io::ErrorKind::ConnectionRefused) => "connection refused".into(),
        Some(io::ErrorKind::ConnectionReset) => "connection reset".into(),
        Some(io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe) => "connection closed".into(),
        _ if closed => "connection closed".into(),
        _ => deepest,
    }
}
