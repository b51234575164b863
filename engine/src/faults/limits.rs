//! Limits that follow the load.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Faults;
use crate::Millis;

/// Each call takes a token. The bucket starts full.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenBucket {
    /// Tokens added each second.
    pub per_second: f64,
    /// The bucket's size; by default a second's worth.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub burst: Option<NonZeroU32>,
}

/// Why a call is rate limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The `rate_limit` mode.
    Mode,
    /// The token bucket is empty, and has a token again after this long.
    Bucket {
        wait_ms: Millis,
    },
    Quota,
}

/// What a provider has used of its limits.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    /// Thousandths of a token missing from the bucket, as of `at`: a whole rate then refills it exactly.
    missing: f64,
    at: Millis,
    spent: u64,
}

impl Meter {
    /// Counts one call, unless a limit refuses it.
    pub fn take(&mut self, faults: &Faults, now: Millis) -> Result<(), Limit> {
        if faults.quota.is_some_and(|quota| self.spent >= quota) {
            return Err(Limit::Quota);
        }
        if let Some(TokenBucket { per_second, burst }) = faults.token_bucket {
            let size = 1000.0 * burst.map_or(per_second.max(1.0), |burst| burst.get().into());
            self.missing = (self.missing - (now - self.at) as f64 * per_second).max(0.0);
            self.at = now;
            let short = self.missing + 1000.0 - size;
            if short > 0.0 {
                return Err(Limit::Bucket { wait_ms: (short / per_second).ceil() as Millis });
            }
            self.missing += 1000.0;
        }
        self.spent += 1;
        Ok(())
    }

    /// A limit that is written or lifted starts afresh.
    pub fn restart(&mut self, field: &str) {
        match field {
            "quota" => self.spent = 0,
            "token_bucket" => self.missing = 0.0,
            _ => {}
        }
    }
}
