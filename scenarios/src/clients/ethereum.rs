//! Clients whose next call depends on the last: one that follows Ethereum's logs, and one that sends it transactions.

use std::sync::Arc;

use bytes::Bytes;
use chainsim_engine::topology::Topology;
use chainsim_engine::{Call, Object, Refusal};
use serde_json::{Value, json};

use super::jsonrpc::JsonRpc;
use super::pace::Pace;
use super::{Client, ClientSpec, Observer, Protocol, Question, Wire, number};

/// The most blocks whose logs are asked for at once.
const MAX_SPAN: u64 = 100;
const DEVELOPMENT_ACCOUNTS: usize = 10;

pub(super) fn check(spec: &ClientSpec, topology: &Topology) -> Result<(), Refusal> {
    let field = match (&spec.follow_logs, spec.send_from) {
        (None, None) => return Ok(()),
        (Some(_), _) => "follow_logs",
        (_, Some(_)) => "send_from",
    };
    let refuse = |message: &str| Err(Refusal::of(field, format!("{field} {message}")));
    let pool = spec.pool.as_ref().and_then(|pool| topology.pool(pool).ok());
    let jobs = [!spec.call.is_null(), !spec.subscribe.is_null(), spec.follow_logs.is_some(), spec.send_from.is_some()];
    match spec {
        _ if jobs.into_iter().filter(|job| *job).count() > 1 => refuse("is all that a client does: add another client"),
        _ if pool.is_none_or(|pool| topology.chains[pool.chain].spec.kind != "eth") => {
            refuse("needs a pool whose chain is of kind eth")
        }
        ClientSpec { send_from: Some(DEVELOPMENT_ACCOUNTS..), .. } => refuse("is a development account, from 0 to 9"),
        ClientSpec { follow_logs: Some(filter), .. }
            if filter.keys().any(|key| key != "address" && key != "topics") =>
        {
            refuse("takes only address and topics; {} follows every log")
        }
        _ => Ok(()),
    }
}

/// The methods that such a client calls, as a batch.
pub(super) fn outline(spec: &ClientSpec) -> Option<Value> {
    let following =
        spec.follow_logs.as_ref().map(|_| json!([{ "method": "eth_blockNumber" }, { "method": "eth_getLogs" }]));
    following.or(spec.send_from.map(|_| json!([{ "method": "eth_sendRawTransaction" }])))
}

fn rpc(method: &str, params: Value) -> JsonRpc {
    JsonRpc::new(&json!({ "method": method, "params": params })).expect("it is a call")
}

impl Client {
    pub(super) async fn work(&self, pace: Pace, observer: &Observer) {
        let worker = Worker { client: self, observer, pace, calls: 0 };
        match (&self.spec.follow_logs, self.spec.send_from) {
            (Some(filter), _) => worker.follow_logs(filter).await,
            (_, account) => worker.send_from(account.unwrap_or_default()).await,
        }
    }
}

struct Worker<'a> {
    client: &'a Client,
    observer: &'a Observer,
    pace: Pace,
    calls: u64,
}

impl Worker<'_> {
    async fn ask(&mut self, protocol: &dyn Protocol) -> Option<Value> {
        self.calls += 1;
        let call = self.client.call(protocol, self.calls).await;
        let result = call.last().result.as_ref().ok().and_then(|text| serde_json::from_slice(text).ok());
        (self.observer)(call);
        result
    }

    /// What the client knows without asking a provider: where it begins, and how to sign.
    fn knows(&self, method: &str, params: Value) -> Value {
        let (model, pool) = (&self.client.server.model, self.client.spec.pool.as_deref().unwrap_or_default());
        let chain = model.topology().pool(pool).expect("it was checked").chain;
        let answer = model.with_chain(chain, |chain, view| chain.answer(view, &Call::new(method, params)));
        answer.map(|payload| payload.value()).unwrap_or_default()
    }

    /// Each turn reads the head, and then the logs up to it. A range that fails is halved for the next turn.
    async fn follow_logs(mut self, filter: &Object) {
        let (mut next, mut span) = (number(&self.knows("eth_blockNumber", json!([]))).unwrap_or_default(), MAX_SPAN);
        let head_call = rpc("eth_blockNumber", json!([]));
        while self.pace.tick().await {
            let head = self.ask(&head_call).await.as_ref().and_then(number);
            let Some(last) = head.filter(|head| *head >= next).map(|head| head.min(next + span - 1)) else { continue };
            let mut range = Value::from(filter.clone());
            (range["fromBlock"], range["toBlock"]) = (format!("{next:#x}").into(), format!("{last:#x}").into());
            (next, span) = match self.ask(&rpc("eth_getLogs", json!([range]))).await {
                Some(_) => (last + 1, MAX_SPAN.min(span * 2)),
                None => (next, (last - next + 1).div_ceil(2)),
            };
        }
    }

    /// Each turn sends a transfer to itself: the next one, or the same again if that was not acknowledged.
    async fn send_from(mut self, account: usize) {
        let account = self.knows("eth_accounts", json!([]))[account].clone();
        let mut nonce = number(&self.knows("eth_getTransactionCount", json!([account, "pending"]))).unwrap_or_default();
        while self.pace.tick().await {
            let transfer = json!({ "from": account, "to": account, "value": "0x1", "nonce": format!("{nonce:#x}") });
            let signed = self.knows("eth_signTransaction", json!([transfer]));
            let (rpc, hash) = (rpc("eth_sendRawTransaction", json!([signed["raw"]])), signed["tx"]["hash"].to_string());
            nonce += u64::from(self.ask(&Sending { rpc, hash: hash.into() }).await.is_some());
        }
    }
}

/// Sends a transaction whose hash is known. A node that has it already has acknowledged it, though with an error.
struct Sending {
    rpc: JsonRpc,
    /// As JSON text.
    hash: Bytes,
}

impl Protocol for Sending {
    fn request(&self, id: u64) -> http::Request<Bytes> {
        self.rpc.request(id)
    }

    fn read(&self, id: u64, reply: &Wire) -> Result<Bytes, String> {
        match self.rpc.read(id, reply) {
            Err(why) if why.contains("already known") || why.contains("nonce too low") => Ok(self.hash.clone()),
            Ok(hash) if hash != self.hash => Err("the reply has another transaction's hash".into()),
            read => read,
        }
    }

    fn question(&self) -> Arc<Question> {
        self.rpc.question()
    }
}
