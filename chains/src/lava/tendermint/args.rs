//! A Tendermint RPC call's arguments, by name or by position, and its errors.

use chainsim_engine::Call;
use chainsim_engine::chain::Failure;
use serde_json::Value;

use crate::lava::encoding::{from_base64, integer};

/// How CometBFT reports whatever a method refuses.
pub fn internal(why: impl ToString) -> Failure {
    Failure::new(-32603, "Internal error").with_data(why.to_string().into())
}

fn invalid(why: String) -> Failure {
    Failure::new(-32602, "Invalid params").with_data(format!("error converting json params to arguments: {why}").into())
}

pub struct Args<'a> {
    names: &'static [&'static str],
    sent: &'a Value,
}

impl<'a> Args<'a> {
    pub fn of(call: &'a Call) -> Result<Self, Failure> {
        let names: &[_] = match call.method.as_str() {
            "status" | "health" | "abci_info" | "net_info" | "genesis" | "num_unconfirmed_txs" => &[],
            "block" | "block_results" | "commit" | "header" | "consensus_params" => &["height"],
            "block_by_hash" | "header_by_hash" => &["hash"],
            "blockchain" => &["minHeight", "maxHeight"],
            "validators" => &["height", "page", "per_page"],
            "abci_query" => &["path", "data", "height", "prove"],
            "broadcast_tx_sync" | "broadcast_tx_async" | "broadcast_tx_commit" | "check_tx" => &["tx"],
            "tx" => &["hash", "prove"],
            "tx_search" => &["query", "prove", "page", "per_page", "order_by"],
            "unconfirmed_txs" => &["limit"],
            "subscribe" => &["query"],
            _ => return Err(crate::method_not_found()),
        };
        match &call.params {
            Value::Array(sent) if sent.len() > names.len() => {
                Err(invalid(format!("expected {} parameters ({names:?}), got {}", names.len(), sent.len())))
            }
            Value::Array(_) | Value::Object(_) | Value::Null => Ok(Self { names, sent: &call.params }),
            _ => Err(invalid("unknown type for JSON params. Expected map or array".into())),
        }
    }

    fn read<T>(&self, name: &str, kind: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>, Failure> {
        let position = self.names.iter().position(|own| *own == name);
        let sent = self.sent.get(name).or_else(|| self.sent.get(position?)).filter(|sent| !sent.is_null());
        sent.map(|sent| read(sent).ok_or_else(|| invalid(format!("{name} is not {kind}")))).transpose()
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>, Failure> {
        self.read(name, "an integer", integer)
    }

    pub fn text(&self, name: &str) -> Result<&'a str, Failure> {
        self.read(name, "text", Value::as_str).map(Option::unwrap_or_default)
    }

    pub fn hex(&self, name: &str) -> Result<Vec<u8>, Failure> {
        self.read(name, "hex", |sent| const_hex::decode(sent.as_str()?).ok()).map(Option::unwrap_or_default)
    }

    /// Base64 in a JSON body, and `0x` hex in a URL.
    pub fn bytes(&self, name: &str) -> Result<Vec<u8>, Failure> {
        let from_url = |sent: &Value| const_hex::decode(sent.as_str()?.strip_prefix("0x")?).ok();
        let read = |sent| from_url(sent).or_else(|| from_base64(sent));
        self.read(name, "base64 or 0x hex", read).map(Option::unwrap_or_default)
    }
}

/// One page of a list, counting from 1. A page holds 30 items unless told, and 100 at most.
pub fn paged<T>(items: &[T], page: Option<i64>, per_page: Option<i64>) -> Result<&[T], String> {
    let size = per_page.filter(|&size| size > 0).map_or(30, |size| size.min(100) as usize);
    let (page, pages) = (page.unwrap_or(1), items.len().div_ceil(size).max(1));
    if !(1..=pages as i64).contains(&page) {
        return Err(format!("page should be within [1, {pages}] range, given {page}"));
    }
    Ok(items.chunks(size).nth(page as usize - 1).unwrap_or_default())
}
