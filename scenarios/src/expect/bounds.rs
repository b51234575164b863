//! The least and the most that a measurement may be.

use chainsim_engine::Refusal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with min, max or both")]
pub(crate) struct Bounds<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<T>,
}

impl<T: Copy + PartialOrd> Bounds<T> {
    pub fn check(&self, field: &str) -> Result<(), Refusal> {
        match (self.min, self.max) {
            (None, None) => Err(Refusal::of(field, format!("{field} needs a min, a max or both"))),
            (Some(min), Some(max)) if min > max => {
                Err(Refusal::of(field, format!("the min of {field} is above its max")))
            }
            _ => Ok(()),
        }
    }

    /// What could not be measured, for lack of calls, does not hold.
    pub fn judge(&self, what: &str, measured: Option<T>, show: impl Fn(T) -> String) -> (bool, String) {
        let within = |value| self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max);
        let ends = [
            self.min.map(|min| format!("at least {}", show(min))),
            self.max.map(|max| format!("at most {}", show(max))),
        ];
        let wanted = ends.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        let shown = measured.map_or_else(|| "had no calls to measure".into(), &show);
        (measured.is_some_and(within), format!("{what} {shown}, wanted {wanted}"))
    }
}

impl Bounds<f64> {
    pub fn check_share(&self, field: &str) -> Result<(), Refusal> {
        match self.min.iter().chain(&self.max).all(|share| (0.0..=1.0).contains(share)) {
            true => self.check(field),
            false => Err(Refusal::of(field, format!("{field} is a share, from 0 to 1"))),
        }
    }
}

/// Rounded down, so that a share just short of the whole never reads as 100%.
pub(super) fn percent(share: f64) -> String {
    format!("{}%", (share * 10_000.0 + 1e-9).floor() / 100.0)
}
