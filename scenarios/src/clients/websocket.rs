//! A client's WebSockets: calls, and a subscription that is opened again when it ends.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use chainsim_net::transport::Stream;
use futures_util::{SinkExt, StreamExt};
use http::HeaderValue;
use http::header::SEC_WEBSOCKET_KEY;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::http::explain;
use super::jsonrpc::describe_error;
use super::{Attempt, Client, Finished, Observer, Protocol, Target, Wire};

type Socket = WebSocketStream<Stream>;

/// The sockets to one target that carry no call.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Socket>>);

impl Client {
    async fn open(&self, target: &Target) -> Result<Socket, String> {
        let stream = self.connector.connect(&target.url).await.map_err(|error| explain(&error))?;
        let mut request = target.url.clone().into_client_request().map_err(describe)?;
        request.headers_mut().extend(self.headers.clone());
        // History keeps this header, so it is not left to chance. Masks are, but never outlive their frames.
        request.headers_mut().insert(SEC_WEBSOCKET_KEY, HeaderValue::from_static("Y2hhaW5zaW0gY2xpZW50IQ=="));
        Ok(tokio_tungstenite::client_async(request, stream).await.map_err(describe)?.0)
    }

    async fn exchange(protocol: &dyn Protocol, socket: &mut Socket, id: u64) -> Result<Wire, String> {
        let text = protocol.request(id).into_body().try_into().map_err(|_| "the call is not text")?;
        socket.send(Message::Text(text)).await.map_err(describe)?;
        next_frame(socket).await
    }

    pub(super) async fn ask_websocket(
        &self,
        protocol: &dyn Protocol,
        target: &Target,
        id: u64,
    ) -> Result<Wire, String> {
        let idle = target.websockets.0.lock().pop();
        let mut socket = match idle {
            Some(socket) => socket,
            None => self.open(target).await?,
        };
        let wire = Self::exchange(protocol, &mut socket, id).await?;
        target.websockets.0.lock().push(socket);
        Ok(wire)
    }

    /// Holds the subscription. Each push is a call that succeeded, and each loss of it one that failed; it is then
    /// opened again after `every`, on the next provider if the client rotates or has more than one attempt.
    pub(super) async fn follow(&self, observer: &Observer) {
        let (clock, count) = (self.server.model.clock(), self.spec.count.unwrap_or(u64::MAX));
        let tried = if self.spec.rotate { self.targets.len() } else { self.spec.attempts.get() as usize };
        let (mut targets, mut number) = (self.targets.iter().take(tried).cycle(), 0);
        while let Some(target) = targets.next().filter(|_| number < count) {
            let opening = async {
                let mut socket = self.open(target).await?;
                self.protocol.read(1, &Self::exchange(&*self.protocol, &mut socket, 1).await?)?;
                Ok(socket)
            };
            let mut socket = self.in_time(pin!(opening)).await;
            while number < count {
                let frame = match &mut socket {
                    Ok(socket) => next_frame(socket).await,
                    Err(why) => Err(why.clone()),
                };
                let (result, wire) = frame.map_or_else(|why| (Err(why), None), |wire| (pushed(&wire.body), Some(wire)));
                let (is_lost, now, question) = (result.is_err(), clock.now(), self.protocol.question());
                number += 1;
                let attempts = vec![Attempt { provider: target.provider, result, wire }];
                observer(Finished { number, began: now, ended: now, question, attempts });
                if is_lost {
                    break;
                }
            }
            drop(socket);
            clock.sleep(self.spec.every.duration().max(Duration::from_millis(1))).await;
        }
    }
}

async fn next_frame(socket: &mut Socket) -> Result<Wire, String> {
    loop {
        match socket.next().await.ok_or("connection closed")?.map_err(describe)? {
            Message::Close(Some(frame)) => return Err(format!("closed with code {}", frame.code)),
            message @ (Message::Text(_) | Message::Binary(_)) => {
                return Ok(Wire { body: message.into_data(), ..Wire::default() });
            }
            _ => {}
        }
    }
}

/// The event in a push: Tendermint has it as `result`, and the others as `params.result`.
fn pushed(frame: &[u8]) -> Result<Bytes, String> {
    let frame: Value = serde_json::from_slice(frame).map_err(|_| "the push is not JSON")?;
    match frame["params"].get("result").or(frame.get("result")) {
        _ if !frame["error"].is_null() => Err(describe_error(&frame["error"])),
        Some(event) => Ok(event.to_string().into()),
        None => Err("the push has no result".into()),
    }
}

fn describe(error: Error) -> String {
    use tokio_tungstenite::tungstenite::error::ProtocolError::{HandshakeIncomplete, ResetWithoutClosingHandshake};
    match error {
        Error::Http(response) => format!("HTTP {}", response.status().as_u16()),
        Error::Protocol(HandshakeIncomplete | ResetWithoutClosingHandshake) => "connection closed".into(),
        other => explain(&other),
    }
}
