//! JSON-RPC over a WebSocket: the handshake, then calls and pushes.

mod dialect;
mod session;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chainsim_engine::faults::DropAt;
use chainsim_engine::{Arrival, Call, Headers, Intent, Outcome, Request};
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::server::{create_response_with_body, write_response};

use crate::Style;
use crate::http::{Body, Caller, Response, add_headers, speak};
use crate::link::{Ending, Wire};

/// Serves a connection to a WebSocket port. The session stays in this task, so that closing the port ends it.
pub(crate) async fn serve(caller: Arc<Caller>, wire: Wire) {
    let accepted = Arc::new(Mutex::new(None));
    speak(wire, |request| handshake(caller.clone(), request, accepted.clone())).await;
    let Some((upgrade, headers)) = accepted.lock().take() else { return };
    caller.link.spellings.lock().stop();
    if let Ok(upgraded) = upgrade.await {
        session::run(&caller.link, upgraded, headers).await;
    }
}

async fn handshake(
    caller: Arc<Caller>,
    mut request: http::Request<Incoming>,
    accepted: Arc<Mutex<Option<(OnUpgrade, Headers)>>>,
) -> Response {
    let (link, upgrade) = (&caller.link, hyper::upgrade::on(&mut request));
    let (model, style) = (&link.server.model, link.server.options.style);
    let (head, _) = request.into_parts();
    let (_busy, headers) = (caller.begin(&head), link.spellings.lock().headers(&head));
    let paths: &[&str] = if style == Style::Classic { &["/ws"] } else { &["/ws", "/", "/websocket"] };
    if !paths.contains(&head.uri.path()) {
        return refusal(404, "not found", style);
    }
    let mut switch = match create_response_with_body(&http::Request::from_parts(head, ()), || Body::whole(Bytes::new()))
    {
        Ok(switch) => switch,
        Err(error) => return refusal(400, &format!("not a WebSocket upgrade: {error}"), style),
    };
    let address = format!("sim-provider-{}", model.topology().provider_at(link.endpoint).key);
    let address = HeaderValue::try_from(address).expect("the engine checks names");
    switch.headers_mut().insert("lava-provider-address", address.clone());
    switch.headers_mut().insert("router-provider-address", address);

    let call = Call { intent: Intent::Handshake, ..Call::new("ws_upgrade", Value::Null) };
    let arrival = Arrival { endpoint: link.endpoint, headers: headers.clone(), ..Arrival::default() };
    let response = model.serve(arrival, Request::One(call));
    let faults = &response.settings.faults;
    let mut reply = match &response.replies[0].outcome {
        Outcome::Result(_) => {
            *accepted.lock() = Some((upgrade, headers));
            switch
        }
        Outcome::Down => refusal(503, "provider down", style),
        Outcome::RateLimit(_) => refusal(429, "rate limited", style),
        Outcome::Error { message, .. } => refusal(400, message, style),
        Outcome::Hang => {
            model.clock().sleep_until(response.at.saturating_add(Duration::from_millis(faults.hang_ms))).await;
            return caller.cut(Ending::default()).await;
        }
        Outcome::Drop(at) => {
            let mut sent = Vec::new();
            write_response(&mut sent, &switch).expect("its headers are text");
            sent.truncate(match at {
                DropAt::BeforeHeaders => 0,
                DropAt::AfterHeaders => sent.len(),
                DropAt::MidBody => sent.len() / 2,
            });
            return caller.cut(Ending { last_words: sent.into(), ..Ending::with(faults.drop_with) }).await;
        }
        _ => return caller.cut(Ending::default()).await,
    };
    add_headers(reply.headers_mut(), &faults.reply_headers);
    reply
}

fn refusal(status: u16, why: &str, style: Style) -> Response {
    let mut response = Response::new(Body::whole(style.json(&json!({ "error": why }))));
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}
