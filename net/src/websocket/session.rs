//! An open WebSocket. Calls are answered in order, and pushes go out between them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chainsim_engine::faults::{DropAt, Faults};
use chainsim_engine::{Arrival, Headers, Intent, JsonSize, Outbox, Outcome, Push, Request, Response};
use futures_util::{FutureExt, SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde::de::IgnoredAny;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::dialect;
use crate::Style;
use crate::http::LINGER;
use crate::link::{Busy, Ending, Link};
use crate::surfaces::{JsonRpc, encode};

struct Session<'a> {
    link: &'a Arc<Link>,
    socket: WebSocketStream<TokioIo<Upgraded>>,
    outbox: Outbox,
    style: Style,
}

/// A call's reply, until its latency has passed.
struct Held {
    response: Response,
    frame: Option<Bytes>,
    /// Pushes wait too, so that none comes before the id that it bears.
    subscribes: bool,
    _busy: Busy,
}

/// The session is over.
struct Ended;

impl From<Error> for Ended {
    fn from(_: Error) -> Self {
        Self
    }
}

pub(super) async fn run(link: &Arc<Link>, upgraded: Upgraded, headers: Headers) {
    let buffers = WebSocketConfig::default().read_buffer_size(8 << 10).write_buffer_size(32 << 10);
    let limits = buffers.max_message_size(Some(JsonSize::MAX_BYTES));
    let socket = WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(limits)).await;
    let (pushes, queue) = mpsc::unbounded_channel();
    let outbox = Outbox { socket: link.server.next_serial(), headers, pushes };
    let Err(Ended) = Session { link, socket, outbox, style: link.server.options.style }.serve(queue).await;
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.link.server.model.disconnect(self.outbox.socket);
    }
}

impl Session<'_> {
    async fn serve(&mut self, mut queue: mpsc::UnboundedReceiver<Push>) -> Result<std::convert::Infallible, Ended> {
        let clock = self.link.server.model.clock();
        let mut held: Option<Held> = None;
        loop {
            let due = held
                .as_ref()
                .map(|held| held.response.at.saturating_add(Duration::from_millis(held.response.latency_ms)));
            let pushing = held.as_ref().is_none_or(|held| !held.subscribes);
            tokio::select! {
                biased;
                () = clock.sleep_until(due.unwrap_or_default()), if held.is_some() => {
                    self.reply(held.take().ok_or(Ended)?).await?;
                }
                Some(push) = queue.recv(), if pushing => {
                    self.push(push).await?;
                    while let Ok(push) = queue.try_recv() {
                        self.push(push).await?;
                    }
                }
                frame = self.socket.next(), if held.is_none() => {
                    // Frames that came together are answered in one write.
                    let mut next = Some(frame);
                    while let Some(frame) = next.take() {
                        match self.take(frame).await? {
                            Some(call) if call.response.latency_ms > 0 => held = Some(call),
                            Some(call) => self.reply(call).await?,
                            None => {}
                        }
                        if held.is_none() && queue.is_empty() {
                            next = self.socket.next().now_or_never();
                        }
                    }
                }
            }
            self.socket.flush().await?;
        }
    }

    /// Serves a frame, if it is a call. Pings and close frames are answered by the library.
    async fn take(&mut self, frame: Option<Result<Message, Error>>) -> Result<Option<Held>, Ended> {
        let text = match frame.ok_or(Ended)? {
            Ok(Message::Text(text)) => Bytes::from(text),
            Ok(Message::Binary(bytes)) if self.style == Style::Node => bytes,
            Ok(_) => return Ok(None),
            Err(Error::Capacity(_)) => return Err(self.refuse_oversized().await),
            Err(_) => return Err(Ended),
        };
        if !JsonSize::allows(&text) {
            return Err(self.refuse_oversized().await);
        } else if self.style == Style::Classic && serde_json::from_slice::<IgnoredAny>(&text).is_err() {
            return Ok(None);
        }
        let (mut request, shape) = JsonRpc::read(&text, self.style);
        let calls = match &mut request {
            Request::One(call) => std::slice::from_mut(call),
            Request::Batch(calls) => calls,
        };
        calls.iter_mut().for_each(|call| dialect::classify(call, self.style));
        let subscribes = calls.iter().any(|call| matches!(call.intent, Intent::Subscribe { .. }));
        let arrival = Arrival {
            endpoint: self.link.endpoint,
            headers: self.outbox.headers.clone(),
            outbox: Some(self.outbox.clone()),
            ..Arrival::default()
        };
        let (mut response, busy) = (self.link.server.model.serve(arrival, request), self.link.busy());
        self.link.server.model.conclude(&mut response).await;
        let answered = shape.is_answered();
        let frame = encode::<JsonRpc>(shape, &response, self.style).filter(|_| answered).map(|message| message.body);
        Ok(Some(Held { response, frame, subscribes, _busy: busy }))
    }

    async fn reply(&mut self, Held { response, frame, .. }: Held) -> Result<(), Ended> {
        let faults = &response.settings.faults;
        match (&response.replies[0].outcome, frame) {
            (Outcome::Closed, _) => Err(Ended),
            (Outcome::Down | Outcome::Drop(DropAt::BeforeHeaders), _) => Err(self.drop_connection(faults, &[]).await),
            (Outcome::Drop(at), _) => {
                // The header of a text frame of 100 bytes, and perhaps half of them.
                let sent = [&[0x81, 100], &[b'x'; 50][..if *at == DropAt::MidBody { 50 } else { 0 }]].concat();
                Err(self.drop_connection(faults, &sent).await)
            }
            (_, Some(frame)) => self.feed(frame).await,
            (_, None) => Ok(()),
        }
    }

    async fn push(&mut self, push: Push) -> Result<(), Ended> {
        let faults = || self.link.server.model.settings_at(self.link.endpoint);
        match push {
            Push::Event(to, event) => self.feed(dialect::frame(&to, &event, false, self.style)).await,
            Push::Emitted(to, event) => self.feed(dialect::frame(&to, &event, true, self.style)).await,
            Push::Evicted(of) => match dialect::eviction(&of, self.style) {
                Some(frame) => self.feed(frame).await,
                None => {
                    let code = faults().faults.ws_close_code.map_or(CloseCode::Policy, CloseCode::from);
                    Err(self.close(code, "the subscription fell too far behind").await)
                }
            },
            Push::Close => Err(self.drop_connection(&faults().faults, &[]).await),
        }
    }

    /// Queues a text frame, whether or not corruption has left it valid text.
    async fn feed(&mut self, text: Bytes) -> Result<(), Ended> {
        Ok(self.socket.feed(Message::Frame(Frame::message(text, OpCode::Data(Data::Text), true))).await?)
    }

    async fn refuse_oversized(&mut self) -> Ended {
        self.close(CloseCode::Size, &format!("a message is {}", JsonSize::LIMIT)).await;
        let stream = self.socket.get_mut();
        let _ = stream.shutdown().await;
        let _ = tokio::time::timeout(LINGER, tokio::io::copy(stream, &mut tokio::io::sink())).await;
        Ended
    }

    async fn close(&mut self, code: CloseCode, reason: &str) -> Ended {
        let _ = self.socket.close(Some(CloseFrame { code, reason: reason.into() })).await;
        Ended
    }

    async fn drop_connection(&mut self, faults: &Faults, last_words: &[u8]) -> Ended {
        if let Some(code) = faults.ws_close_code.filter(|_| last_words.is_empty()) {
            return self.close(code.into(), "").await;
        }
        let _ = self.socket.flush().await;
        self.link.cut(Ending { last_words: Bytes::copy_from_slice(last_words), ..Ending::with(faults.drop_with) });
        Ended
    }
}
