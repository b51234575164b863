//! The operating system's sockets.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use socket2::{Domain, SockRef, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;

use super::{Accepted, BoxFuture, Launch, Listener, Network, Socket, Stream, Threads};

const BACKLOG: i32 = 65_535;

/// Which real port stands for a scenario's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// The scenario's own, moved by so many.
    Offset(i32),
    /// Whichever is free.
    Free,
}

pub struct Real {
    runtime: Handle,
    cores: Arc<Cores>,
    bind: IpAddr,
    numbering: Numbering,
    /// Bound sockets that no listener has at the moment. They keep other programs from being given their ports.
    kept: Mutex<BTreeMap<u16, socket2::Socket>>,
}

impl Real {
    pub fn new(threads: &Threads, bind: IpAddr, numbering: Numbering) -> Self {
        let cores = Arc::new(Cores { runtimes: threads.for_connections().collect(), accepted: AtomicUsize::new(0) });
        Self { runtime: threads.handle().clone(), cores, bind, numbering, kept: Mutex::default() }
    }

    fn bound(&self, port: u16) -> io::Result<socket2::Socket> {
        let address = SocketAddr::new(self.bind, port);
        let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        // Lets a port reopen while its old connections are still closing. On Windows it would let it be stolen.
        socket.set_reuse_address(cfg!(unix))?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        Ok(socket)
    }
}

impl Network for Real {
    fn reserve(&self, port: u16) -> io::Result<u16> {
        let port = match self.numbering {
            Numbering::Free => 0,
            Numbering::Offset(offset) => {
                let moved = u16::try_from(i64::from(port) + i64::from(offset)).ok().filter(|&moved| moved > 0);
                moved
                    .ok_or_else(|| io::Error::other(format!("--port-offset {offset} moves port {port} out of range")))?
            }
        };
        let socket = self.bound(port).and_then(|socket| socket.listen(BACKLOG).map(|()| socket)).map_err(|error| {
            let advice = match error.kind() {
                io::ErrorKind::AddrInUse => ". Stop what uses it, or move every port with --port-offset",
                _ => "",
            };
            io::Error::new(error.kind(), format!("cannot listen on port {port} of {}: {error}{advice}", self.bind))
        })?;
        let port = socket.local_addr()?.as_socket().map_or(port, |address| address.port());
        self.kept.lock().insert(port, socket);
        Ok(port)
    }

    fn launch(&self, _host: &str, _port: Option<u16>, task: Launch) {
        self.runtime.spawn(task());
    }

    fn listen(&self, port: u16) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        Box::pin(async move {
            let kept = self.kept.lock().remove(&port);
            let socket = kept.map_or_else(|| self.bound(port), Ok)?;
            socket.listen(BACKLOG)?;
            Ok(Box::new(Port { listener: TcpListener::from_std(socket.into())?, cores: self.cores.clone() }) as _)
        })
    }

    fn keep(&self, port: u16) {
        self.kept.lock().extend(self.bound(port).map(|socket| (port, socket)));
    }

    fn address(&self, _host: &str) -> String {
        match self.bind {
            IpAddr::V4(ip) => if ip.is_unspecified() { Ipv4Addr::LOCALHOST } else { ip }.to_string(),
            IpAddr::V6(ip) => format!("[{}]", if ip.is_unspecified() { Ipv6Addr::LOCALHOST } else { ip }),
        }
    }

    fn connect<'a>(&'a self, _caller: &'a str, address: &'a str, port: u16) -> BoxFuture<'a, io::Result<Stream>> {
        Box::pin(async move {
            let stream = TcpStream::connect((address.trim_matches(['[', ']']), port)).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as _)
        })
    }

    fn is_real(&self) -> bool {
        true
    }

    fn is_loopback(&self) -> bool {
        self.bind.is_loopback()
    }
}

/// The runtimes that take turns at new connections.
struct Cores {
    runtimes: Vec<Handle>,
    accepted: AtomicUsize,
}

struct Port {
    listener: TcpListener,
    cores: Arc<Cores>,
}

impl Listener for Port {
    fn accept(&mut self) -> BoxFuture<'_, io::Result<Accepted>> {
        Box::pin(async {
            let (stream, peer) = self.listener.accept().await?;
            // It fails only for a connection that is already gone, which its first read will tell.
            let _ = stream.set_nodelay(true);
            let Cores { runtimes, accepted } = &*self.cores;
            let runtime = &runtimes[accepted.fetch_add(1, Ordering::Relaxed) % runtimes.len()];
            let _entered = runtime.enter();
            let stream = TcpStream::from_std(stream.into_std()?)?;
            Ok(Accepted { stream: Box::new(stream), peer: peer.ip().to_canonical(), runtime: runtime.clone() })
        })
    }
}

impl Socket for TcpStream {
    fn reset_on_close(&mut self) {
        let _ = SockRef::from(&*self).set_linger(Some(Duration::ZERO));
    }
}
