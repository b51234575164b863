//! The chain's random numbers.

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng as _, SeedableRng};

use crate::{ErrorKind, Int, Result};

/// A ChaCha20 keystream: the seed is the key, and its first 16 bytes fill the counter and nonce words.
#[derive(Clone, Debug)]
pub struct Rng {
    seed: [u8; 32],
    drawn: u64,
}

impl Rng {
    pub fn new(seed: [u8; 32]) -> Self {
        Self { seed, drawn: 0 }
    }

    pub fn fill(&mut self, out: &mut [u8]) {
        let word = |at: usize| u64::from_le_bytes(std::array::from_fn(|i| self.seed[at + i]));
        let mut stream = ChaCha20Rng::from_seed(self.seed);
        stream.set_stream(word(8));
        // The generator moves in words of 4 bytes, 16 to a block, and the chain in bytes.
        stream.set_word_pos(u128::from(word(0)) * 16 + u128::from(self.drawn / 4));
        let skipped = (self.drawn % 4) as usize;
        let mut bytes = vec![0; skipped + out.len()];
        stream.fill_bytes(&mut bytes);
        out.copy_from_slice(&bytes[skipped..]);
        self.drawn += out.len() as u64;
    }

    /// `bits` random bits, little-endian.
    pub fn bits(&mut self, bits: usize) -> Vec<u8> {
        let mut bytes = vec![0; bits.div_ceil(8)];
        self.fill(&mut bytes);
        if let Some(last) = bytes.last_mut() {
            *last &= 0xff >> (bits.next_multiple_of(8) - bits);
        }
        bytes
    }

    /// Redraws as many bits as `bound` has until they are below it. Both are little-endian, with no zero on top.
    pub fn below_bytes(&mut self, bound: &[u8]) -> Result<Vec<u8>> {
        let Some(top) = bound.last().filter(|top| **top != 0) else {
            return ErrorKind::Value.fail("the bound of a random number must be at least 1");
        };
        loop {
            let draw = self.bits(bound.len() * 8 - top.leading_zeros() as usize);
            if draw.iter().rev().lt(bound.iter().rev()) {
                return Ok(draw);
            }
        }
    }

    pub fn below(&mut self, bound: Int) -> Result<Int> {
        let bound = bound.max(Int::ZERO);
        let mut bytes = bound.to_le_bytes();
        let len = 32 - bound.leading_zeros() as usize / 8;
        let draw = self.below_bytes(&bytes[..len])?;
        bytes[..len].copy_from_slice(&draw);
        Ok(Int::from_le_bytes(bytes))
    }
}
