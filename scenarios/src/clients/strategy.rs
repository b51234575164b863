//! How a call uses several providers: failover, hedging or quorum. They are kept plain, as something to compare against.

use chainsim_engine::topology::Topology;
use chainsim_engine::{Refusal, Span};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::{Attempt, Client, ClientSpec, Finished, Protocol};

pub(super) fn check(spec: &ClientSpec, topology: &Topology) -> Result<(), Refusal> {
    let refuse = |field, message: &str| Err(Refusal::of(field, message));
    let pool = spec.pool.as_ref().filter(|_| spec.url.is_none()).and_then(|pool| topology.pool(pool).ok());
    let providers = pool.map_or(1, |pool| pool.providers.len());
    match (spec.hedge_after, spec.quorum) {
        (None, None) => Ok(()),
        (Some(_), Some(_)) => refuse("quorum", "a client has hedge_after or quorum, and not both"),
        _ if !spec.subscribe.is_null() => refuse("subscribe", "hedge_after and quorum apply only to calls"),
        (Some(_), _) if spec.attempts.get() < 2 => refuse("hedge_after", "hedge_after needs attempts of 2 or more"),
        (Some(after), _) if after >= spec.timeout => refuse("hedge_after", "hedge_after must be shorter than timeout"),
        (_, Some(_)) if spec.attempts.get() > 1 => refuse("attempts", "a quorum asks each provider once"),
        (_, Some(quorum)) if quorum.get() > providers => {
            refuse("quorum", &format!("a quorum of {quorum} needs as many providers, and this client has {providers}"))
        }
        _ => Ok(()),
    }
}

impl Client {
    pub(super) async fn call(&self, protocol: &dyn Protocol, number: u64) -> Finished {
        let clock = self.server.model.clock();
        let (began, first) = (clock.now(), if self.spec.rotate { number as usize - 1 } else { 0 });
        let attempt =
            |tried: usize| self.attempt(protocol, &self.targets[(first + tried) % self.targets.len()], number);
        let most = self.spec.attempts.get() as usize;
        let attempts = match (self.spec.hedge_after, self.spec.quorum) {
            (Some(after), _) => Box::pin(hedge((0..most).map(attempt), after)).await,
            (_, Some(needed)) => Box::pin(quorum((0..self.targets.len()).map(attempt), needed.get())).await,
            _ => failover((0..most).map(attempt)).await,
        };
        Finished { number, began, ended: clock.now(), question: protocol.question(), attempts }
    }
}

/// One after another, until one succeeds.
async fn failover(attempts: impl Iterator<Item = impl Future<Output = Attempt>>) -> Vec<Attempt> {
    let mut ended: Vec<Attempt> = Vec::with_capacity(1);
    for attempt in attempts {
        ended.push(attempt.await);
        if ended.last().is_some_and(|last| last.result.is_ok()) {
            break;
        }
    }
    ended
}

/// The next begins when one fails, or when none has ended for a while. The first to succeed ends the rest.
async fn hedge(mut attempts: impl Iterator<Item = impl Future<Output = Attempt>>, after: Span) -> Vec<Attempt> {
    let (mut open, mut ended) = (FuturesUnordered::new(), Vec::<Attempt>::new());
    while ended.last().is_none_or(|last| last.result.is_err()) {
        let next = match attempts.next().map(|attempt| open.push(attempt)) {
            Some(()) => tokio::time::timeout(after.duration(), open.next()).await.ok().flatten(),
            None if open.is_empty() => break,
            None => open.next().await,
        };
        ended.extend(next);
    }
    ended
}

/// All at once, until `needed` have given the same result.
async fn quorum(attempts: impl Iterator<Item = impl Future<Output = Attempt>>, needed: usize) -> Vec<Attempt> {
    let (mut open, mut ended) = (attempts.collect::<FuturesUnordered<_>>(), Vec::<Attempt>::new());
    while let Some(attempt) = open.next().await {
        let agreeing = 1 + ended.iter().filter(|earlier| earlier.result == attempt.result).count();
        let reached = attempt.result.is_ok() && agreeing >= needed;
        ended.push(attempt);
        if reached {
            return ended;
        }
    }
    ended.push(Attempt { provider: None, result: Err(format!("no {needed} providers agree")), wire: None });
    ended
}
