//! Answers that wait for a block. History and the trace have such a call as it was first answered.

use std::time::Duration;

use super::requests::Node;
use super::{Model, State};
use crate::chain::{Answer, View};
use crate::{Call, Millis, Outcome, Response};

/// A call whose answer the chain has asked to [`hold`](View::hold).
pub struct Held {
    /// Its position in the request.
    pub(super) index: usize,
    pub(super) node: Node,
    pub(super) call: Call,
    pub(super) until: Millis,
}

impl Model {
    /// Waits until each held reply has its last word.
    pub async fn conclude(&self, response: &mut Response) {
        for held in std::mem::take(&mut response.held) {
            let answer = loop {
                let refreshed = self.0.refreshed.notified();
                let next = match self.lock().conclude(&held) {
                    Ok(answer) => break answer,
                    Err(next) => Duration::from_millis(next),
                };
                tokio::select! {
                    biased;
                    () = refreshed => {}
                    () = self.clock().sleep_until(next) => {}
                }
            };
            if let Some(reply) = response.replies.iter_mut().find(|reply| reply.index == held.index) {
                reply.outcome = answer.map_or_else(Outcome::Failure, Outcome::Result);
            }
        }
    }
}

impl State {
    /// The last word, or else when to ask again.
    fn conclude(&mut self, Held { node, call, until, .. }: &Held) -> Result<Answer, Millis> {
        let (endpoint, settings) = (self.topology.endpoints[node.endpoint], &*node.settings);
        self.sync(settings.chain);
        let track = &self.tracks[self.topology.chains[settings.chain].track];
        let view = View::new(track, self.now, endpoint.interface, (endpoint.provider, node.backend), settings);
        match self.chains[settings.chain].chain.conclude(&view, call) {
            Err(_) if self.now < *until => Err(self.next_news(settings).map_or(*until, |next| next.min(*until))),
            answer => Ok(answer),
        }
    }
}
