//! One connection to a provider, below its protocol: here it is partitioned, closed when idle, and cut.

use std::io;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use chainsim_engine::faults::DropWith;
use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use tokio::time::Sleep;

use crate::Server;
use crate::http::Spellings;
use crate::transport::{BoxFuture, Stream};

pub(crate) struct Link {
    pub server: Server,
    pub endpoint: usize,
    pub peer: IpAddr,
    pub spellings: Mutex<Spellings>,
    partitioned: AtomicBool,
    /// Whether `idle_close_ms` is set, and `moved` is therefore needed.
    timed: AtomicBool,
    moved: Notify,
    requests_open: AtomicUsize,
    /// Whether an HTTP/1 reply is certain to be sent, once its waits are over.
    owes_reply: AtomicBool,
    /// Whoever waits for that to end.
    repaid: AtomicWaker,
    /// What an orderly close waits for.
    before_close: Mutex<Option<BoxFuture<'static, ()>>>,
    ending: Mutex<Option<Ending>>,
    cut: Notify,
}

/// How a connection is cut.
#[derive(Default)]
pub(crate) struct Ending {
    /// Raw bytes to send first.
    pub last_words: Bytes,
    pub reset: bool,
}

impl Ending {
    pub fn with(how: DropWith) -> Self {
        Self { last_words: Bytes::new(), reset: how == DropWith::Reset }
    }
}

/// Keeps a connection from counting as idle.
pub(crate) struct Busy(pub Arc<Link>);

impl Busy {
    /// Keeps the connection for this request's reply, even if the client closes its sending half.
    pub fn owe_reply(&self) {
        self.0.owes_reply.store(true, Relaxed);
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.requests_open.fetch_sub(1, Relaxed);
        self.0.owes_reply.store(false, Relaxed);
        self.0.repaid.wake();
    }
}

impl Link {
    /// Runs a protocol over a connection, until it ends or a fault ends it.
    pub async fn run<F: Future<Output = ()>>(
        server: Server,
        endpoint: usize,
        stream: Stream,
        peer: IpAddr,
        protocol: impl FnOnce(Arc<Self>, Wire) -> F,
    ) {
        let link = Arc::new(Self {
            server,
            endpoint,
            peer,
            spellings: Mutex::default(),
            partitioned: AtomicBool::new(false),
            timed: AtomicBool::new(false),
            moved: Notify::new(),
            requests_open: AtomicUsize::new(0),
            owes_reply: AtomicBool::new(false),
            repaid: AtomicWaker::new(),
            before_close: Mutex::new(None),
            ending: Mutex::new(None),
            cut: Notify::new(),
        });
        let wire = Wire { stream, link: link.clone(), since_end: None };
        // In this order a change of the faults is seen before any byte moves, and all that was written before a cut is sent.
        tokio::select! {
            biased;
            () = link.follow_faults() => {}
            () = protocol(link.clone(), wire) => {}
            () = link.cut.notified() => {}
        }
    }

    /// Ends the connection, once what has been written so far is sent.
    pub fn cut(&self, ending: Ending) {
        *self.ending.lock() = Some(ending);
        self.cut.notify_one();
    }

    pub fn close_only_after(&self, wait: impl Future<Output = ()> + Send + 'static) {
        *self.before_close.lock() = Some(Box::pin(wait));
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.requests_open.fetch_add(1, Relaxed);
        Busy(self.clone())
    }

    /// Returns when the connection has been idle for too long.
    async fn follow_faults(&self) {
        let model = &self.server.model;
        loop {
            let state = model.port(self.endpoint).get();
            self.partitioned.store(state.partitioned, Relaxed);
            self.timed.store(state.idle_close_ms.is_some(), Relaxed);
            let changed = pin!(model.port(self.endpoint).until(|next| *next != state));
            let Some(idle_ms) = state.idle_close_ms else {
                changed.await;
                continue;
            };
            tokio::select! {
                biased;
                _ = changed => {}
                () = self.moved.notified() => {}
                () = model.clock().sleep(Duration::from_millis(idle_ms)) => if self.requests_open.load(Relaxed) == 0 {
                    return self.cut(Ending::with(model.settings_at(self.endpoint).faults.drop_with));
                },
            }
        }
    }

    fn note_movement(&self) {
        if self.timed.load(Relaxed) {
            self.moved.notify_one();
        }
    }
}

/// A [`Link`]'s bytes. They move only in the link's own task, which wakes when a partition ends.
pub(crate) struct Wire {
    stream: Stream,
    link: Arc<Link>,
    /// Runs from when the client closed its sending half.
    since_end: Option<Pin<Box<Sleep>>>,
}

impl Wire {
    /// A client that has only closed its sending half looks like one that has gone, and is owed its reply for this long.
    const HALF_CLOSED_GRACE: Duration = Duration::from_secs(60);

    /// Ready when the protocol may learn that the client will send no more.
    fn poll_end(&mut self, cx: &mut Context) -> Poll<()> {
        match &mut self.since_end {
            Some(grace) if self.link.owes_reply.load(Relaxed) => {
                self.link.repaid.register(cx.waker());
                grace.as_mut().poll(cx)
            }
            Some(_) => Poll::Ready(()),
            None => {
                // One turn, in which a request that came with the end is decided.
                self.since_end = Some(Box::pin(tokio::time::sleep(Self::HALF_CLOSED_GRACE)));
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }

    fn unless_partitioned<T>(&mut self, poll: impl FnOnce(Pin<&mut Stream>) -> Poll<T>) -> Poll<T> {
        if self.link.partitioned.load(Relaxed) { Poll::Pending } else { poll(Pin::new(&mut self.stream)) }
    }
}

impl AsyncRead for Wire {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buf: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buf.filled().len();
        ready!(self.unless_partitioned(|stream| stream.poll_read(cx, buf)))?;
        let read = &buf.filled()[before..];
        if read.is_empty() {
            return self.poll_end(cx).map(Ok);
        }
        self.link.spellings.lock().overhear(read);
        self.link.note_movement();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = ready!(self.unless_partitioned(|stream| stream.poll_write(cx, bytes)));
        self.link.note_movement();
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        {
            let mut before_close = self.link.before_close.lock();
            ready!(before_close.as_mut().map_or(Poll::Ready(()), |wait| wait.as_mut().poll(cx)));
            *before_close = None;
        }
        self.unless_partitioned(|stream| stream.poll_shutdown(cx))
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        let Some(Ending { last_words, reset }) = self.link.ending.lock().take() else { return };
        if !last_words.is_empty() {
            let _ = Pin::new(&mut self.stream).poll_write(&mut Context::from_waker(Waker::noop()), &last_words);
        }
        if reset {
            self.stream.reset_on_close();
        }
    }
}
