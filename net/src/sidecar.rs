//! What runs beside the providers: it has ports of its own, and no fault reaches it.

use std::io;
use std::sync::Arc;

use chainsim_engine::{Object, Reset};

use crate::Server;
use crate::cache::Cache;
use crate::control::{Answer, Asked};
use crate::resp::Proxy;
use crate::transport::{BoxFuture, Network};

pub(crate) trait Sidecar: Send + Sync {
    /// Starts its listeners, through [`Server::launch`].
    fn launch(self: Arc<Self>, server: &Server);

    /// Answers a request to the control port, if the path is one of its own.
    fn route<'a>(&'a self, _server: &'a Server, _asked: &'a Asked) -> BoxFuture<'a, Option<Answer>> {
        Box::pin(async { None })
    }

    /// Does its part of a reset, and lists what it touched in the reply.
    fn reset(&self, reset: &Reset, reply: &mut Object);

    /// The ports of its own that `/ready` counts.
    fn ready_ports(&self) -> Vec<u16> {
        Vec::new()
    }

    /// Where it listens, by the keys of `serve --json`.
    fn urls(&self, _server: &Server) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

/// Every sidecar that can run on a network, with its ports reserved.
pub(crate) fn reserve_all(network: &dyn Network) -> io::Result<Vec<Arc<dyn Sidecar>>> {
    let mut sidecars: Vec<Arc<dyn Sidecar>> = vec![Arc::new(Cache::reserve(network)?)];
    if network.is_real() {
        sidecars.push(Arc::new(Proxy::reserve(network)?));
    }
    Ok(sidecars)
}
