//! The one fault decision: what a call meets, on every surface. It does nothing, and only returns a plan.

use std::sync::Arc;

use super::{Entry, Limit, Meter, Mode, Settings};
use crate::chain::Chain;
use crate::chance::Stream;
use crate::topology::Interface;
use crate::{Call, Intent, Millis, Outcome};

/// What a decision reads besides the settings, and uses up.
pub(crate) struct Dice<'a> {
    pub now: Millis,
    pub stream: &'a mut Stream,
    pub meter: &'a mut Meter,
}

#[derive(Clone)]
pub(crate) struct Plan {
    /// `None` lets the chain answer.
    pub outcome: Option<Outcome>,
    pub latency_ms: Millis,
    pub http_status: u16,
    pub entry: Option<Arc<Entry>>,
    pub causes: Vec<&'static str>,
}

impl Plan {
    /// How much the provider's own fields add to the reply.
    pub fn staged_bytes(&self) -> usize {
        let message = if let Some(Outcome::Error { message, .. }) = &self.outcome { message.len() } else { 0 };
        message + self.entry.as_ref().map_or(0, |entry| entry.bytes)
    }

    /// An outcome that comes before any other field is read.
    pub fn at_once(outcome: Outcome, cause: Option<&'static str>) -> Self {
        Self { outcome: Some(outcome), latency_ms: 0, http_status: 200, entry: None, causes: Vec::from_iter(cause) }
    }
}

/// `mode` is the provider's for this request, once `fail_first_n` has been counted. The first match wins:
///
/// 1. the provider is down;
/// 2. the call is unreadable;
/// 3. its `responses` entry has a whole body, which on REST and Tendermint comes only after 6;
/// 4. the entry's mode, or else the provider's;
/// 5. the quota and the token bucket;
/// 6. the `error_probability` roll;
/// 7. the entry's error;
/// 8. the chain's answer.
pub(crate) fn decide(
    settings: &Settings,
    mode: Mode,
    interface: Interface,
    chain: &dyn Chain,
    call: &Call,
    dice: &mut Dice,
) -> Plan {
    let entry = match (mode, &call.intent) {
        (Mode::Down, _) => return Plan::at_once(Outcome::Down, Some("mode")),
        (_, Intent::Unreadable(_)) => return Plan::at_once(Outcome::Unreadable, None),
        (_, Intent::Handshake) => None,
        _ => settings.responses.find(call, dice.stream).and_then(|entry| chain.heeded(interface, call, entry)),
    };
    let (faults, own) = (&settings.faults, entry.as_deref());
    let error = || Outcome::Error {
        code: own.and_then(|own| own.error_code.as_ref()).unwrap_or(&faults.error_code).value(),
        message: own.and_then(|own| own.error_message.as_ref()).unwrap_or(&faults.error_message).clone(),
    };
    let mut http_status = own.and_then(|own| own.http_status).unwrap_or(faults.http_status).0;
    let mut latency_ms = own.and_then(|own| own.latency_ms).unwrap_or(faults.latency_ms);
    let chance = own.and_then(|own| own.error_probability).unwrap_or(faults.error_probability);
    let by_mode = |outcome| Some((outcome, "mode"));
    let canned = own.filter(|own| own.body.is_some() || own.raw.is_some()).map(|_| (Outcome::Canned, "responses"));

    let met = match own.and_then(|own| own.mode).unwrap_or(mode) {
        _ if canned.is_some() && !matches!(interface, Interface::Rest | Interface::TendermintRpc) => canned,
        Mode::PortClosed => by_mode(Outcome::Closed),
        Mode::Down => by_mode(Outcome::Down),
        Mode::Hang => by_mode(Outcome::Hang),
        Mode::DropConnection => by_mode(Outcome::Drop(own.and_then(|own| own.drop_at).unwrap_or(faults.drop_at))),
        Mode::RateLimit => by_mode(Outcome::RateLimit(Limit::Mode)),
        Mode::Error => by_mode(error()),
        Mode::Success => match dice.meter.take(faults, dice.now) {
            Err(Limit::Quota) => Some((Outcome::RateLimit(Limit::Quota), "quota")),
            Err(limit) => Some((Outcome::RateLimit(limit), "token_bucket")),
            Ok(()) if chance.comes_up(dice.stream) => Some((error(), "error_probability")),
            Ok(()) => canned.or_else(|| Some((Outcome::Failure(own?.failure(interface)?), "responses"))),
        },
    };
    let (outcome, cause) = met.unzip();
    if let (Some(Outcome::Canned), Some(own)) = (&outcome, own) {
        http_status = own.canned_status(interface);
    }
    if outcome == Some(Outcome::Hang) || call.intent == Intent::Handshake {
        latency_ms = 0;
    }
    let mut causes = Vec::from_iter(cause);
    causes.extend((own.is_some() && cause != Some("responses")).then_some("responses"));
    causes.extend((latency_ms > 0).then_some("latency_ms"));
    Plan { outcome, latency_ms, http_status, entry, causes }
}
