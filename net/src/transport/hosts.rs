//! Hosts in a `turmoil::Sim` that the user already has.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use indexmap::IndexMap;
use parking_lot::Mutex;
use turmoil::net::{TcpListener, TcpStream};

use super::{Accepted, BoxFuture, Launch, Listener, Network, Socket, Stream};
use crate::CONTROL_HOST;

/// Gathers each host's tasks, until they are [mounted](Self::mount).
#[derive(Default)]
pub struct Hosts(Mutex<IndexMap<String, Vec<Launch>>>);

impl Hosts {
    pub fn mount(&self, sim: &mut turmoil::Sim) {
        for (host, tasks) in self.0.lock().drain(..) {
            sim.host(host, move || {
                let tasks: Vec<_> = tasks.iter().map(|task| task()).collect();
                async {
                    tasks.into_iter().for_each(|task| drop(tokio::spawn(task)));
                    std::future::pending().await
                }
            });
        }
    }
}

impl Network for Hosts {
    fn launch(&self, host: &str, _port: Option<u16>, task: Launch) {
        self.0.lock().entry(host.into()).or_default().push(task);
    }

    fn listen(&self, port: u16) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        Box::pin(async move {
            let any: IpAddr = match turmoil::lookup(CONTROL_HOST) {
                IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
                IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
            };
            Ok(Box::new(TcpListener::bind((any, port)).await?) as _)
        })
    }

    fn connect<'a>(&'a self, _caller: &'a str, address: &'a str, port: u16) -> BoxFuture<'a, io::Result<Stream>> {
        Box::pin(async move { Ok(Box::new(TcpStream::connect((address, port)).await?) as _) })
    }
}

impl Listener for TcpListener {
    fn accept(&mut self) -> BoxFuture<'_, io::Result<Accepted>> {
        Box::pin(async { Self::accept(self).await.map(|(stream, peer)| Accepted::here(stream, peer.ip())) })
    }
}

impl Socket for TcpStream {}
