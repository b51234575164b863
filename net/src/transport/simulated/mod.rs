//! `turmoil-net`'s TCP in virtual time, which jumps from one event to the next.
//!
//! One paused tokio runtime runs every task. Each time that it has nothing left to do, the [`fabric`] collects the
//! packets that were sent and sets one timer for the earliest arrival; tokio then jumps to its next timer.

mod fabric;
mod socket;

use std::io;
use std::ops::RangeInclusive;

use chainsim_engine::Millis;

use self::fabric::Fabric;
use super::{BoxFuture, Launch, Listener, Network, Stream};

/// The network of the enclosing [`simulate`]. Every host is at one address, so the port alone tells them apart.
pub struct Simulated(());

/// Runs a future in virtual time. Each packet takes a one-way `latency` drawn from the seed.
pub fn simulate<T>(seed: u64, latency: RangeInclusive<Millis>, run: impl AsyncFnOnce(Simulated) -> T) -> T {
    // Declared first, so that it outlives the sockets that the runtime's tasks hold.
    let _installed;
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).on_thread_park(|| Fabric::with(Fabric::collect));
    let runtime = builder.build().expect("a runtime with no I/O needs nothing from the system");
    _installed = {
        let _timers = runtime.enter();
        Fabric::install(seed, latency)
    };
    runtime.spawn(std::future::poll_fn(|cx| Fabric::with(|fabric| fabric.poll_arrivals(cx))));
    runtime.block_on(run(Simulated(())))
}

impl Network for Simulated {
    fn launch(&self, _host: &str, port: Option<u16>, task: Launch) {
        match port {
            // Every socket slows every packet, so a provider that nobody calls has none.
            Some(port) => drop(Fabric::with(|fabric| fabric.sleeping.insert(port, task))),
            None => drop(tokio::spawn(task())),
        }
    }

    fn listen(&self, port: u16) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        Box::pin(async move { Ok(Box::new(socket::listen(port).await?) as _) })
    }

    fn partition(&self, port: u16, partitioned: bool) {
        Fabric::with(|fabric| fabric.partition(port, partitioned));
    }

    fn connect<'a>(&'a self, caller: &'a str, _address: &'a str, port: u16) -> BoxFuture<'a, io::Result<Stream>> {
        Box::pin(async move {
            if let Some(task) = Fabric::with(|fabric| fabric.sleeping.remove(&port)) {
                tokio::spawn(task());
            }
            Ok(Box::new(socket::connect(caller, port).await?) as _)
        })
    }
}
