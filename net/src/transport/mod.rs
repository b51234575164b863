//! The networks that listeners run on. They differ in their sockets, and in nothing else.

mod hosts;
mod real;
mod simulated;
mod threads;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

pub use futures_util::future::BoxFuture;
pub use hosts::Hosts;
pub use real::{Numbering, Real};
pub use simulated::{Simulated, simulate};
pub use threads::Threads;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Handle;

/// One end of a TCP connection.
pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send + 'static {
    /// Makes the close that follows a reset, where the network can.
    fn reset_on_close(&mut self) {}
}

pub type Stream = Box<dyn Socket>;

/// A listening socket. Dropping it closes the port.
pub trait Listener: Send {
    fn accept(&mut self) -> BoxFuture<'_, io::Result<Accepted>>;
}

pub struct Accepted {
    pub stream: Stream,
    pub peer: IpAddr,
    /// Where it is to be served.
    pub runtime: Handle,
}

impl Accepted {
    /// A connection that stays with its listener.
    fn here(stream: impl Socket, peer: IpAddr) -> Self {
        Self { stream: Box::new(stream), peer, runtime: Handle::current() }
    }
}

/// Starts what runs behind a port. A network that restarts hosts calls it again.
pub type Launch = Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

pub trait Network: Send + Sync + 'static {
    /// Takes a port for this world, and gives the number that it really has.
    fn reserve(&self, port: u16) -> io::Result<u16> {
        Ok(port)
    }

    /// Runs a task on a host. One that serves a `port` may be put off until the first connection to it.
    fn launch(&self, host: &str, port: Option<u16>, task: Launch);

    /// Listens on a reserved port of the calling task's host.
    fn listen(&self, port: u16) -> BoxFuture<'_, io::Result<Box<dyn Listener>>>;

    /// A port's listener is gone, and will be back.
    fn keep(&self, _port: u16) {}

    /// Holds or releases a port's packets, where the network can reach below a stream.
    fn partition(&self, _port: u16, _partitioned: bool) {}

    /// What a client writes in a URL to reach a host.
    fn address(&self, host: &str) -> String {
        host.into()
    }

    /// `caller` names the stream from which a simulated network draws this connection's latencies.
    fn connect<'a>(&'a self, caller: &'a str, address: &'a str, port: u16) -> BoxFuture<'a, io::Result<Stream>>;

    /// Whether programs outside this process can reach it.
    fn is_real(&self) -> bool {
        false
    }

    /// Whether programs on other machines cannot reach it.
    fn is_loopback(&self) -> bool {
        false
    }
}
