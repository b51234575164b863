//! A provider's gRPC port: decodes a call, and carries out the model's plan, in which every fault is a status.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chainsim_engine::faults::{Corruption, DropAt, DropWith, Faults};
use chainsim_engine::{Arrival, Call, Details, Outcome, Request, Status, grpc};
use chainsim_proto::{Api, HEIGHT, Method, SERVICE, decode};
use futures_util::stream::{self, StreamExt};
use http::{HeaderMap, HeaderValue};
use hyper::body::Incoming;
use serde_json::{Value, json};
use tonic::metadata::MetadataMap;

use super::{Reply, Response, reflection, serve_unary};
use crate::Style;
use crate::http::{Caller, add_headers, retry_after};
use crate::link::{Busy, Ending};

/// One call and its reply.
pub(crate) async fn exchange(caller: Arc<Caller>, request: http::Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let (link, busy) = (&caller.link, caller.begin(&head));
    let (style, headers) = (link.server.options.style, link.spellings.lock().headers(&head));
    let api = if style == Style::Classic { Api::classic_grpc() } else { Api::whole() };
    let Some(method) = api.by_path(head.uri.path()) else {
        let (service, name) = head.uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
        let why = match (reflection::find(service, api, style), api.services().contains(&service), style) {
            (Some(reflect), ..) => return reflect(http::Request::from_parts(head, body)).await,
            (_, true, Style::Classic) => "Method not implemented!".into(),
            (_, false, Style::Classic) => "Method not found!".into(),
            (_, true, Style::Node) => format!("unknown method {name} for service {service}"),
            (_, false, Style::Node) => format!("unknown service {service}"),
        };
        return tonic::Status::unimplemented(why).into_http();
    };
    let height = head.headers.get(HEIGHT).map(|height| String::from_utf8_lossy(height.as_bytes()).into_owned());
    let deadline = head.headers.get("grpc-timeout").and_then(timeout_ms);
    let details = deadline.map(|ms| Details { deadline_remaining_ms: Some(ms), ..Details::default() }.into());
    let answer = |message: Bytes| {
        let arrival = Arrival { endpoint: link.endpoint, headers, details, ..Arrival::default() };
        let asked_height = height.as_ref().and_then(|height| height.parse().ok()).filter(|&height| height > 0);
        let response = link.server.model.serve(arrival, Request::One(read(method, &message, height)));
        deliver(&caller, method, response, asked_height, busy)
    };
    serve_unary(http::Request::from_parts(head, body), answer).await
}

fn timeout_ms(header: &HeaderValue) -> Option<u64> {
    let (count, unit) = header.to_str().ok()?.split_at_checked(header.len().checked_sub(1)?)?;
    let units = [
        ("n", 1),
        ("u", 1000),
        ("m", 1_000_000),
        ("S", 1_000_000_000),
        ("M", 60_000_000_000),
        ("H", 3_600_000_000_000),
    ];
    let (_, nanos) = units.into_iter().find(|(name, _)| *name == unit)?;
    (u128::from(count.parse::<u32>().ok()?) * nanos / 1_000_000).try_into().ok()
}

fn read(method: &Method, message: &[u8], height: Option<String>) -> Call {
    let request = if message.is_empty() { Ok(json!({})) } else { decode(&method.input, message) };
    let Ok(Value::Object(mut params)) = request else { return Call::unreadable(method.name(), Status::ParseError) };
    // A router's tests tell their calls apart by this field.
    let id = params.get("address").filter(|address| method.name() == "AllBalances" && *address != "");
    let id = id.cloned().unwrap_or_default();
    params.insert(SERVICE.into(), method.service().into());
    params.extend(height.map(|height| (HEIGHT.into(), height.into())));
    Call { id, ..Call::new(method.name(), params.into()) }
}

async fn deliver(
    caller: &Caller,
    method: &Method,
    response: chainsim_engine::Response,
    asked_height: Option<u64>,
    busy: Busy,
) -> Reply {
    let (server, faults, reply) = (&caller.link.server, &response.settings.faults, &response.replies[0]);
    let wait_ms = response.latency_ms.saturating_add(if reply.outcome == Outcome::Hang { faults.hang_ms } else { 0 });
    if wait_ms > 0 {
        server.model.clock().sleep_until(response.at.saturating_add(Duration::from_millis(wait_ms))).await;
    }
    let (mut headers, mut trailers) = (HeaderMap::new(), HeaderMap::new());
    add_headers(&mut headers, &faults.reply_headers);
    add_headers(&mut trailers, &faults.reply_trailers);
    trailers.extend(retry_after(&response));
    let (code, text) = grpc::status(&reply.outcome);
    let plain = code == grpc::OK && trailers.is_empty();
    let status =
        (!plain).then(|| tonic::Status::with_metadata((code as i32).into(), text, MetadataMap::from_headers(trailers)));
    let rest = match (&reply.outcome, status) {
        (Outcome::Closed, _) => return caller.cut(Ending::default()).await,
        // With the usual `drop_with` a drop is only a status, and the connection stays open.
        (Outcome::Drop(at), _) if faults.drop_with != DropWith::Fin => {
            let ending = caller.ending(faults);
            if *at == DropAt::BeforeHeaders {
                return caller.cut(ending).await;
            }
            let cut = async move {
                busy.0.cut(ending);
                std::future::pending().await
            };
            stream::once(cut).boxed()
        }
        (Outcome::Result(result), status) => {
            if server.options.style == Style::Node {
                headers.extend(
                    asked_height.or(reply.tip).map(|height| (http::HeaderName::from_static(HEIGHT), height.into())),
                );
            }
            stream::iter(std::iter::once(Ok(corrupted(method, &result.0, faults))).chain(status.map(Err))).boxed()
        }
        (Outcome::Drop(DropAt::AfterHeaders | DropAt::MidBody), status) => stream::iter(status.map(Err)).boxed(),
        (_, Some(status)) if headers.is_empty() => return Err(status),
        (_, status) => stream::iter(status.map(Err)).boxed(),
    };
    Ok(tonic::Response::from_parts(MetadataMap::from_headers(headers), rest, Default::default()))
}

fn corrupted(method: &Method, message: &Bytes, faults: &Faults) -> Bytes {
    let field = faults.missing_field.as_ref().filter(|_| faults.corruption_mode == Some(Corruption::MissingField));
    field.and_then(|field| method.without(message, field)).map_or_else(|| message.clone(), Bytes::from)
}
