//! The control API: JSON over HTTP. A route reads the model, or builds one command for it.

mod commands;
mod history;
mod origin;
mod pages;
mod reports;
mod version;

use bytes::Bytes;
use chainsim_engine::{Object, Refusal};
pub use history::{History, read as read_history};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use hyper::body::Incoming;
use indexmap::IndexMap;
pub use pages::{Page, Pages};
use serde::Serialize;
use serde_json::{Value, json};
pub use version::Version;

use crate::Server;
use crate::gate::listen_forever;
use crate::http::{Body, Response, read_body, speak_unfaulted};
use crate::surfaces::is_rounded;

/// A request to a control port.
pub(crate) struct Asked {
    /// GET, or else POST.
    pub is_get: bool,
    pub path: String,
    /// The first value of each name, less the empty ones.
    pub query: IndexMap<String, String>,
    pub body: Object,
}

const JSON: &str = "application/json";

/// A status, a content type and a body. JSON is compact.
pub(crate) struct Answer(u16, &'static str, Bytes);

impl Answer {
    pub fn new(status: u16, body: &impl Serialize) -> Self {
        Self(status, JSON, serde_json::to_vec(body).expect("a reply is JSON").into())
    }

    pub fn ok(body: &impl Serialize) -> Self {
        Self::new(200, body)
    }

    pub fn error(status: u16, why: impl ToString) -> Self {
        Self::new(status, &json!({ "error": why.to_string() }))
    }
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self::error(400, refusal)
    }
}

pub(crate) async fn listen(server: Server) {
    listen_with(&server, server.control_port, route).await;
}

/// Serves a port that keeps the control API's conventions, with routes of its own.
pub(crate) async fn listen_with<F: Future<Output = Answer> + Send + 'static>(
    server: &Server,
    port: u16,
    route: impl Fn(Server, Asked) -> F + Clone + Send + Sync + 'static,
) {
    listen_forever(server, port, |stream, _| {
        let (server, route) = (server.clone(), route.clone());
        speak_unfaulted(stream, move |request| {
            let (server, route) = (server.clone(), route.clone());
            async move {
                let Answer(status, content_type, body) = match read(&server, request).await {
                    // In a task of its own, so that a client which leaves cannot stop a command halfway.
                    Ok(asked) => tokio::spawn(route(server.clone(), asked))
                        .await
                        .unwrap_or_else(|error| Answer::error(500, error)),
                    Err(refusal) => refusal,
                };
                let body = if content_type == JSON { server.options.style.respell(body) } else { body };
                let mut response = Response::new(Body::whole(body));
                *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
                response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
                response
            }
        })
    })
    .await;
}

async fn read(server: &Server, request: http::Request<Incoming>) -> Result<Asked, Answer> {
    let (head, body) = request.into_parts();
    let body = read_body(body).await.map_err(|(status, why)| Answer::error(status, why))?;
    origin::check(&head.headers, server.network.is_loopback()).map_err(|why| Answer::error(403, why))?;
    if head.method != Method::GET && head.method != Method::POST {
        return Err(Answer::error(501, format!("{} is not supported: use GET or POST", head.method)));
    }
    let mut query = IndexMap::new();
    for (name, value) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        if !value.is_empty() {
            query.entry(name.into()).or_insert(value.into());
        }
    }
    // A file sent with `curl -d @file` may begin with a byte order mark.
    let body = match body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii() {
        text if text.is_empty() || head.method == Method::GET => Object::new(),
        text => match serde_json::from_slice(text) {
            Ok(body) if is_rounded(&body) => {
                let why = "a number past 64 bits would be rounded: send it as text, or the whole reply as `raw`";
                return Err(Answer::error(400, why));
            }
            Ok(Value::Object(body)) => body,
            Ok(_) => return Err(Answer::error(400, "the body must be a JSON object")),
            Err(error) => return Err(Answer::error(400, format!("the body is invalid JSON: {error}"))),
        },
    };
    Ok(Asked { is_get: head.method == Method::GET, path: head.uri.path().into(), query, body })
}

async fn route(server: Server, asked: Asked) -> Answer {
    if asked.is_get && asked.path == "/history" && server.network.is_real() {
        // Full rings take a second to write out, and other connections share this thread.
        let written = tokio::task::spawn_blocking(move || history::answer(&server.model, &asked.query)).await;
        return written.unwrap_or_else(|error| Answer::error(500, error));
    }
    let own = if asked.is_get { reports::route(&server, &asked) } else { commands::route(&server, &asked).await };
    if let Some(answer) = own {
        return answer.unwrap_or_else(Answer::from);
    }
    for sidecar in &server.sidecars {
        if let Some(answer) = sidecar.route(&server, &asked).await {
            return answer;
        }
    }
    pages::route(server, asked).await.unwrap_or_else(|| Answer::error(404, "unknown path"))
}
