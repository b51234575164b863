//! Clients that a user's own code plays. It tells us what it received, and is judged as any other client is.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use chainsim_engine::topology::Topology;
use chainsim_engine::{Clock, Refusal, unknown_name};
use indexmap::IndexMap;
use serde_json::Value;

use super::pace::Pace;
use super::{Attempt, ClientSpec, Finished, Observer, Question};
use crate::Error;

/// Refuses the keys that only a built-in client could follow.
pub(super) fn check(spec: &ClientSpec, topology: &Topology) -> Result<(), Refusal> {
    let ClientSpec { pool, subscribe, start, every, count, timeout, .. } = spec.clone();
    topology.pool(pool.as_deref().unwrap_or_default()).map_err(|refusal| refusal.under("pool"))?;
    if !subscribe.is_null() {
        Question::read(&subscribe).map_err(|refusal| refusal.under("subscribe"))?;
    }
    match *spec == (ClientSpec { own: true, pool, subscribe, start, every, count, timeout, ..ClientSpec::default() }) {
        true => Ok(()),
        false => Err(Refusal::of("own", "your own client takes only pool, subscribe, start, every, count and timeout")),
    }
}

/// The clients of a scenario that are marked `own: true`.
#[derive(Clone, Default)]
pub struct OwnClients(IndexMap<String, OwnClient>);

impl OwnClients {
    pub(crate) fn add(&mut self, name: &str, spec: &ClientSpec, clock: &Clock, run: Range<Duration>, to: Observer) {
        let (pace, subscription) = (Pace::new(spec, clock, run.start, run.end), Question::read(&spec.subscribe).ok());
        let client = OwnClient { pace, subscription: subscription.map(Arc::new), calls: Arc::default(), observer: to };
        self.0.insert(name.into(), client);
    }

    pub fn get(&self, name: &str) -> Result<OwnClient, Error> {
        let unknown = || Error::new(format!("no client '{name}' has own: true; {}", unknown_name(name, self.0.keys())));
        self.0.get(name).cloned().ok_or_else(unknown)
    }
}

/// Where your own client reports what it received. Clones report as the same client.
#[derive(Clone)]
pub struct OwnClient {
    pace: Pace,
    subscription: Option<Arc<Question>>,
    calls: Arc<AtomicU64>,
    observer: Observer,
}

impl OwnClient {
    /// Waits for the client's next turn, by its `start` and `every`. It is false once the scenario has ended.
    pub async fn tick(&mut self) -> bool {
        self.pace.tick().await
    }

    /// Waits for your client's answer to `call`, reports it, and passes it on.
    ///
    /// `call` is `{method, params}`. For a batch it is a list of them, and the answer is the list of their results.
    ///
    /// # Panics
    /// If `call` is neither, or the client has a `subscribe`.
    pub async fn watch<E: Display>(
        &self,
        call: &Value,
        answer: impl Future<Output = Result<Value, E>>,
    ) -> Result<Value, E> {
        assert!(self.subscription.is_none(), "a client with a subscribe reports events, with `heard`");
        let question = Question::read(call).unwrap_or_else(|why| panic!("{why}"));
        let (number, began) = (self.next_number(), self.pace.clock.now());
        let answer = answer.await;
        self.report(number, began, question.into(), answer.as_ref().map_err(E::to_string));
        answer
    }

    /// Reports one event of the client's `subscribe`, such as a head or a log, however your client came by it.
    ///
    /// # Panics
    /// If the client has no `subscribe`.
    pub fn heard(&self, event: &Value) {
        let question = self.subscription.clone().expect("only a client with a subscribe hears events");
        self.report(self.next_number(), self.pace.clock.now(), question, Ok(event));
    }

    fn next_number(&self) -> u64 {
        self.calls.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn report(&self, number: u64, began: Duration, question: Arc<Question>, result: Result<&Value, String>) {
        let attempts =
            vec![Attempt { provider: None, result: result.map(|value| value.to_string().into()), wire: None }];
        (self.observer)(Finished { number, began, ended: self.pace.clock.now(), question, attempts });
    }
}
