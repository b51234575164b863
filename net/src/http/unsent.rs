//! HTTP/2 takes new requests whether or not its client reads, so the replies that wait on a connection are counted.

use std::sync::Arc;

use bytes::Bytes;
use chainsim_engine::Watched;

/// A connection's bytes of replies that are made and not yet sent.
#[derive(Clone, Default)]
pub(super) struct Unsent(Arc<Watched<usize>>);

impl Unsent {
    const MAX_BYTES: usize = 256 << 20;
    /// Smaller replies come to little, even on all of a connection's streams.
    const COUNTED_FROM: usize = 64 << 10;

    /// Waits until there is room for another reply.
    pub async fn room(&self) {
        self.0.until(|bytes| *bytes < Self::MAX_BYTES).await;
    }

    /// The same body, counted for as long as any of it is held.
    pub fn count(&self, body: Bytes) -> Bytes {
        if body.len() < Self::COUNTED_FROM {
            return body;
        }
        self.0.update(|bytes| *bytes += body.len());
        Bytes::from_owner(Counted(body, self.clone()))
    }
}

struct Counted(Bytes, Unsent);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.1.0.update(|bytes| *bytes -= self.0.len());
    }
}
