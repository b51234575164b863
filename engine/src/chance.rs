//! Seeded streams. Each has a stable name, so that adding one never moves another's draws.

use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};

pub type Stream = rand_chacha::ChaCha8Rng;

/// 32 bytes that follow from a seed and a name.
pub fn key(seed: u64, name: &str) -> [u8; 32] {
    Sha256::new().chain_update(seed.to_be_bytes()).chain_update(name).finalize().into()
}

pub fn stream(seed: u64, name: &str) -> Stream {
    Stream::from_seed(key(seed, name))
}

/// Whether something of this probability happens. A probability of zero draws nothing.
pub fn happens(stream: &mut Stream, probability: f64) -> bool {
    probability > 0.0 && stream.random::<f64>() < probability
}
