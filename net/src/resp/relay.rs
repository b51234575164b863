//! Carries one connection's bytes to the store and back. It never reads what they say.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::BytesMut;
use chainsim_engine::Clock;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split};

use super::store::PATIENCE;
use super::{Access, Proxy, State};
use crate::Server;
use crate::transport::Stream;

/// A client may abandon a connection that timed out, and never close it.
const IDLE: Duration = Duration::from_secs(120);
const CHUNK_BYTES: usize = 16 << 10;
/// A held connection is still read, up to this much, so that its end is noticed.
const MAX_HELD_BYTES: usize = 1 << 20;

impl Proxy {
    pub(super) async fn serve(self: Arc<Self>, server: Server, mut client: Stream) {
        // Counted before the state is read, so that a cut-off either waits for this connection or is seen by it.
        self.live_connections.update(|live| *live += 1);
        let Access { state, cuts, .. } = self.access.get();
        self.counters.lock().accepted += 1;
        self.counters.lock().carried += u64::from(state != State::Error);
        let clock = server.model.clock();
        let relay = Relay { proxy: &self, clock, moved: Mutex::new(clock.now()), asked: AtomicBool::new(false) };
        tokio::select! {
            biased;
            _ = self.access.until(|now| now.state == State::Error || now.cuts != cuts) => {
                self.counters.lock().closed_by_cut_off += 1;
            }
            ended = relay.carry(&server, &mut client) => {
                ended.unwrap_or_else(|error| tracing::debug!("a RESP connection ended: {error}"));
            }
            () = relay.until_idle() => self.counters.lock().closed_when_idle += 1,
        }
        drop(client);
        self.live_connections.update(|live| *live -= 1);
    }
}

struct Relay<'a> {
    proxy: &'a Proxy,
    clock: &'a Clock,
    /// When it was last in use, or will be once a slowed answer is sent.
    moved: Mutex<Duration>,
    /// Whether the store has been sent anything since it last began to answer.
    asked: AtomicBool,
}

impl Relay<'_> {
    async fn until_forwarding(&self, wanted: bool) {
        self.proxy.access.until(|access| (access.state == State::Forwarding) == wanted).await;
    }

    async fn carry(&self, server: &Server, client: &mut Stream) -> io::Result<()> {
        let (store, mut requests) = (&self.proxy.store, BytesMut::new());
        self.hold(client, &mut requests).await?;
        let connected = tokio::time::timeout(PATIENCE, server.network.connect("resp", &store.host, store.port)).await;
        let (mut from_store, mut to_store) = split(connected??);
        let (mut from_client, mut to_client) = split(client);
        self.proxy.counters.lock().forwarded += 1;
        let ask = async {
            while !requests.is_empty() || read(&mut from_client, &mut requests).await? {
                self.asked.store(true, Relaxed);
                self.pass(&mut from_client, &mut requests, &mut to_store).await?;
            }
            // A client that has closed only its sending half still gets its answers.
            self.hold(&mut from_client, &mut requests).await?;
            to_store.shutdown().await?;
            std::future::pending().await
        };
        let answer = async {
            let mut answers = BytesMut::new();
            while read(&mut from_store, &mut answers).await? {
                self.delay().await;
                self.pass(&mut from_store, &mut answers, &mut to_client).await?;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            ended = ask => ended,
            ended = answer => ended,
        }
    }

    /// Waits out the latency, once for an answer however many pieces it comes in.
    async fn delay(&self) {
        let latency = Duration::from_millis(self.proxy.access.get().latency_ms);
        if self.asked.swap(false, Relaxed) && !latency.is_zero() {
            *self.moved.lock() = self.clock.now().saturating_add(latency);
            self.clock.sleep(latency).await;
        }
    }

    /// Waits out a cut-off, and fails if `from` ends meanwhile.
    async fn hold(&self, from: &mut (impl AsyncRead + Unpin), held: &mut BytesMut) -> io::Result<()> {
        loop {
            tokio::select! {
                biased;
                () = self.until_forwarding(true) => return Ok(()),
                more = read(from, held), if held.len() < MAX_HELD_BYTES => if !more? {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                },
            }
        }
    }

    /// Sends all that is held, but no byte during a cut-off.
    async fn pass(
        &self,
        from: &mut (impl AsyncRead + Unpin),
        held: &mut BytesMut,
        to: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<()> {
        while !held.is_empty() {
            self.hold(from, held).await?;
            tokio::select! {
                biased;
                () = self.until_forwarding(false) => {}
                sent = to.write_buf(held) => drop(sent?),
            }
            self.touch();
        }
        Ok(())
    }

    fn touch(&self) {
        let mut moved = self.moved.lock();
        *moved = self.clock.now().max(*moved);
    }

    /// Returns once nothing has moved for too long. Time spent cut off does not count.
    async fn until_idle(&self) {
        loop {
            let due = self.moved.lock().saturating_add(IDLE);
            tokio::select! {
                biased;
                () = self.until_forwarding(false) => {
                    self.until_forwarding(true).await;
                    self.touch();
                }
                () = self.clock.sleep_until(due) => if self.moved.lock().saturating_add(IDLE) == due {
                    return;
                },
            }
        }
    }
}

/// Reads some more. False at the end of the stream.
async fn read(from: &mut (impl AsyncRead + Unpin), held: &mut BytesMut) -> io::Result<bool> {
    held.reserve(CHUNK_BYTES);
    Ok(from.read_buf(held).await? > 0)
}
