//! Sockets that carry their own host, so that the tasks which use them need no wrapper.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::runtime::Handle;
use turmoil_net::shim::tokio::net::{TcpListener, TcpStream};

use super::fabric::{Fabric, SERVERS, Side};
use crate::transport::{Accepted, BoxFuture, Listener, Socket};

/// Something of `turmoil-net`'s that must be used, and dropped, as one host.
pub struct OnHost<T> {
    inner: Option<T>,
    side: Side,
    run: u64,
}

impl<T> OnHost<T> {
    fn new(side: Side, inner: T) -> Self {
        Self { inner: Some(inner), side, run: Fabric::with(|fabric| fabric.run) }
    }

    fn with<R>(&mut self, act: impl FnOnce(&mut T, &mut Fabric) -> R) -> R {
        Fabric::with(|fabric| {
            assert_eq!(fabric.run, self.run, "a simulated socket is used only inside its own simulation");
            fabric.enter(self.side);
            act(self.inner.as_mut().expect("it is taken only when dropped"), fabric)
        })
    }
}

impl<T> Drop for OnHost<T> {
    fn drop(&mut self) {
        let entered = Fabric::try_with(|fabric| (fabric.run == self.run).then(|| fabric.enter(self.side)));
        if entered.flatten().is_none() {
            // It has outlived its network, and there is nothing left to close.
            std::mem::forget(self.inner.take());
        }
    }
}

pub async fn listen(port: u16) -> io::Result<OnHost<TcpListener>> {
    let mut binding = OnHost::new(Side::Server, Box::pin(TcpListener::bind(SocketAddr::new(SERVERS, 0))));
    let listener = poll_fn(|cx| binding.with(|binding, _| binding.as_mut().poll(cx))).await?;
    let mut listener = OnHost::new(Side::Server, listener);
    listener.with(|listener, fabric| listener.local_addr().map(|bound| fabric.note_bound(port, bound.port())))?;
    Ok(listener)
}

type Handshake = OnHost<BoxFuture<'static, io::Result<TcpStream>>>;

impl Handshake {
    fn poll(&mut self, cx: &mut Context) -> Poll<io::Result<OnHost<TcpStream>>> {
        self.with(|connecting, _| connecting.as_mut().poll(cx)).map_ok(|stream| OnHost::new(Side::Client, stream))
    }
}

/// A handshake that is given up goes on, and is then closed. Broken off, it would leave a socket on the server for
/// good, and every socket slows every packet.
struct Unfinished(Option<Handshake>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some((mut handshake, runtime)) = self.0.take().zip(Handle::try_current().ok())
            && Fabric::try_with(|fabric| fabric.run) == Some(handshake.run)
        {
            runtime.spawn(poll_fn(move |cx| handshake.poll(cx).map(drop)));
        }
    }
}

pub async fn connect(caller: &str, port: u16) -> io::Result<Connection> {
    let handshake = Handshake::new(Side::Client, Box::pin(TcpStream::connect(SocketAddr::new(SERVERS, port))));
    let (mut unfinished, mut first) = (Unfinished(Some(handshake)), true);
    let connected = poll_fn(|cx| {
        let poll = unfinished.0.as_mut().expect("it is not polled once it is ready").poll(cx);
        if poll.is_ready() {
            unfinished.0 = None;
        } else if std::mem::take(&mut first) {
            Fabric::with(|fabric| fabric.dial(caller, port));
        }
        poll
    });
    Ok(Connection { stream: connected.await?, unread: Bytes::new() })
}

impl Listener for OnHost<TcpListener> {
    fn accept(&mut self) -> BoxFuture<'_, io::Result<Accepted>> {
        Box::pin(async {
            let (stream, peer) = poll_fn(|cx| self.with(|listener, _| listener.poll_accept(cx))).await?;
            let connection = Connection { stream: OnHost::new(Side::Server, stream), unread: Bytes::new() };
            Ok(Accepted::here(connection, peer.ip()))
        })
    }
}

pub struct Connection {
    stream: OnHost<TcpStream>,
    /// What the last whole read brought that the reader had no room for.
    unread: Bytes,
}

impl Socket for Connection {
    fn reset_on_close(&mut self) {
        let side = self.stream.side;
        self.stream.with(|stream, fabric| {
            let client = if side == Side::Client { stream.local_addr() } else { stream.peer_addr() };
            client.into_iter().for_each(|client| fabric.reset_on_close(client.port(), side));
        });
    }
}

impl AsyncRead for Connection {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buf: &mut ReadBuf) -> Poll<io::Result<()>> {
        let Self { stream, unread } = self.get_mut();
        if !unread.is_empty() {
            let fits = unread.len().min(buf.remaining());
            buf.put_slice(&unread[..fits]);
            unread.advance(fits);
            return Poll::Ready(Ok(()));
        }
        stream.with(|stream, fabric| {
            let mut whole = ReadBuf::new(&mut fabric.scratch);
            ready!(Pin::new(stream).poll_read(cx, &mut whole))?;
            let (fits, rest) = whole.filled().split_at(whole.filled().len().min(buf.remaining()));
            buf.put_slice(fits);
            *unread = Bytes::copy_from_slice(rest);
            Poll::Ready(Ok(()))
        })
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream.with(|stream, _| Pin::new(stream).poll_write(cx, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.stream.with(|stream, _| Pin::new(stream).poll_shutdown(cx))
    }
}
