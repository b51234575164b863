//! Lets a hyper or tonic client reach a world, on whichever network it runs.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{self, Connected};
use hyper_util::rt::TokioIo;

use crate::transport::{BoxFuture, Network, Stream};

/// A connector for `hyper_util::client::legacy::Client`, or for tonic's `connect_with_connector`.
#[derive(Clone)]
pub struct Connector {
    network: Arc<dyn Network>,
    caller: Arc<str>,
}

impl Connector {
    /// On a simulated network each `caller` has latencies of its own.
    pub fn new(network: Arc<dyn Network>, caller: &str) -> Self {
        Self { network, caller: caller.into() }
    }

    /// A plain stream to a URL's host and port.
    pub async fn connect(&self, url: &Uri) -> io::Result<Stream> {
        let host = url.host().ok_or_else(|| io::Error::other(format!("'{url}' names no host")))?;
        self.network.connect(&self.caller, host, url.port_u16().unwrap_or(80)).await
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = Connection;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Connection>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move { Ok(Connection(TokioIo::new(connector.connect(&url).await?))) })
    }
}

/// A stream, as hyper wants it.
pub struct Connection(TokioIo<Stream>);

impl connect::Connection for Connection {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl Read for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buf: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buf)
    }
}

impl Write for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
