//! The JSON-RPC methods, as geth answers them.

mod blocks;
mod calls;
mod fees;
mod filters;
mod frame;
mod json;
mod log_filter;
mod logs;
mod place;
mod subscriptions;
mod traces;
mod transactions;
mod writer;

use alloy_eips::Encodable2718;
use alloy_primitives::{Address, B256, Bytes, U256, keccak256};
use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Failure, Payload, View};
pub use filters::Filters;
pub use logs::overridden_logs;
use serde::Serialize;
use serde_json::json;

use self::frame::Tracer;
use self::place::{Place, Tag};
use self::subscriptions::Interest;
use super::accounts::{DEVELOPERS, MINER};
use super::block::Form;
use super::hex::{Hex, Quantity};
use super::token::{CODE, TOKENS};
use super::traffic::TIP;
use super::tx::{BLOB_FEE, Tx};
use super::{BASE_FEE, Eth};
use crate::params::Params;

/// The chain, as one node has it.
pub struct Node<'a> {
    pub(super) eth: &'a mut Eth,
    pub(super) view: &'a View<'a>,
}

/// ERC-4337's EntryPoint, versions 0.6 and 0.7.
const ENTRY_POINTS: [&str; 2] =
    ["0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789", "0x0000000071727De22E5E9d8BAf0edAc6f37da032"];

fn reply(result: impl Serialize) -> Answer {
    Ok(Payload::json(&result))
}

impl Node<'_> {
    pub(super) fn answer(&mut self, call: &Call) -> Answer {
        let (method, params) = (call.method.as_str(), Params::of(call)?);
        let hash = || params.required::<Hex<B256>>(0).map(|hash| hash.0);
        let account = || params.required::<Hex<Address>>(0).map(|account| account.0);
        let data = || params.required::<Hex<Bytes>>(0).map(|data| data.0);
        // Each `ByNumber` method has a twin `ByHash`.
        let block = || match method.contains("Hash") {
            true => hash().map(Place::hash),
            false => params.required::<Hex<Tag>>(0).map(|tag| Place::Tag(tag.0)),
        };
        let place = |index| params.optional::<Place>(index).map(|place| place.unwrap_or(Place::Tag(Tag::Latest)));
        let tracer = |index| Tracer::chosen(params.optional(index)?);
        match method {
            "eth_blockNumber" => reply(Quantity(self.view.tip.height)),
            "eth_chainId" => reply(Quantity(self.eth.chain_id)),
            "net_version" => reply(self.eth.chain_id.to_string()),
            "net_listening" => reply(true),
            "net_peerCount" => reply(Quantity(16)),
            "eth_syncing" | "eth_mining" => reply(false),
            "eth_hashrate" => reply(Quantity(0)),
            "eth_protocolVersion" => reply(Quantity(68)),
            "eth_coinbase" => reply(MINER),
            "eth_accounts" => reply(DEVELOPERS),
            "eth_supportedEntryPoints" => reply(ENTRY_POINTS),
            "web3_clientVersion" => reply(concat!("chainsim/v", env!("CARGO_PKG_VERSION"))),
            "web3_sha3" => reply(keccak256(data()?)),
            "rpc_modules" => reply(
                json!({ "debug": "1.0", "eth": "1.0", "net": "1.0", "trace": "1.0", "txpool": "1.0", "web3": "1.0" }),
            ),

            "eth_gasPrice" => reply(Quantity(BASE_FEE + TIP)),
            "eth_maxPriorityFeePerGas" => reply(Quantity(TIP)),
            "eth_blobBaseFee" => reply(Quantity(BLOB_FEE)),
            "eth_feeHistory" => self.fee_history(params),

            "eth_getBlockByNumber" | "eth_getBlockByHash" => {
                let (block, full) = (block()?, params.at_most(2)?.optional(1)?.unwrap_or(false));
                self.get_block(block, if full { Form::Full } else { Form::Hashes })
            }
            "eth_getHeaderByNumber" | "eth_getHeaderByHash" => self.get_block(block()?, Form::Header),
            "eth_getBlockReceipts" => self.get_block(params.required(0)?, Form::Receipts),
            "eth_getBlockTransactionCountByNumber" | "eth_getBlockTransactionCountByHash" => {
                reply(self.block(block()?)?.map(|block| Quantity(block.txs.len())))
            }
            "eth_getUncleCountByBlockNumber" | "eth_getUncleCountByBlockHash" => {
                reply(self.block(block()?)?.map(|_| Quantity(0)))
            }
            "eth_getUncleByBlockNumberAndIndex" | "eth_getUncleByBlockHashAndIndex" => {
                self.block(block()?).map(|_| Payload::NULL)
            }
            "debug_getRawHeader" | "debug_getRawBlock" | "debug_getRawReceipts" => self.get_raw(method, place(0)?),

            "eth_getTransactionByBlockNumberAndIndex" | "eth_getTransactionByBlockHashAndIndex" => {
                self.get_transaction_at(block()?, params.required::<Hex<u64>>(1)?.0)
            }
            "eth_getTransactionByHash" => self.get_transaction(hash()?),
            "eth_getRawTransactionByHash" | "debug_getRawTransaction" => {
                reply(self.transaction(hash()?).map(|tx| Bytes::from(tx.signed.encoded_2718())))
            }
            "eth_getTransactionReceipt" => self.get_receipt(hash()?),
            "eth_sendRawTransaction" => reply(self.eth.send(self.view, Tx::decode(&data()?)?)?),
            "eth_sendTransaction" => {
                let tx = self.sign_transaction(params.required(0)?)?;
                reply(self.eth.send(self.view, tx)?)
            }
            "eth_signTransaction" => {
                let Tx { signed, .. } = self.sign_transaction(params.required(0)?)?;
                reply(json!({ "raw": Bytes::from(signed.encoded_2718()), "tx": signed }))
            }
            "eth_sign" => calls::sign_text(account()?, &params.required::<Hex<Bytes>>(1)?.0),
            "personal_sign" => calls::sign_text(params.required::<Hex<Address>>(1)?.0, &data()?),
            "txpool_status" | "txpool_content" => self.describe_pool(method == "txpool_content"),

            "eth_getBalance" => {
                let account = account()?;
                reply(self.with_state(place(1)?, |state| state.balance(account))?)
            }
            "eth_getTransactionCount" => reply(Quantity(self.nonce(account()?, place(1)?)?)),
            "eth_getCode" => {
                let code = if TOKENS.contains(&account()?) { CODE } else { Bytes::new() };
                reply(self.with_state(place(1)?, |_| code)?)
            }
            "eth_getStorageAt" => {
                let _checked = (account()?, params.required::<U256>(1)?);
                reply(self.with_state(place(2)?, |_| B256::ZERO)?)
            }
            "eth_call" => reply(self.succeed(&params.required(0)?, place(1)?)?.0),
            "eth_estimateGas" => reply(Quantity(self.succeed(&params.required(0)?, place(1)?)?.1)),
            "eth_createAccessList" => {
                let (_, gas) = self.succeed(&params.required(0)?, place(1)?)?;
                reply(json!({ "accessList": [], "gasUsed": Quantity(gas) }))
            }

            "eth_getLogs" => self.get_logs(&params.required(0)?),
            "eth_newFilter" => self.new_filter(Interest::Logs(params.required(0)?)),
            "eth_newBlockFilter" => self.new_filter(Interest::Heads),
            "eth_newPendingTransactionFilter" => {
                self.new_filter(Interest::Pending { full: params.optional(0)?.unwrap_or(false) })
            }
            "eth_getFilterChanges" => self.get_filter_changes(params.required(0)?),
            "eth_getFilterLogs" => self.get_filter_logs(params.required(0)?),
            "eth_uninstallFilter" => reply(self.take_filter(params.required(0)?).is_ok()),
            "eth_subscribe" | "eth_unsubscribe" => Err(Failure::new(-32601, "notifications not supported")),

            "debug_traceBlockByNumber" | "debug_traceBlockByHash" => self.debug_block(block()?, tracer(1)?),
            "debug_traceTransaction" => self.debug_transaction(hash()?, tracer(1)?),
            "debug_traceCall" => self.debug_call(&params.required(0)?, place(1)?, tracer(2)?),
            "trace_block" => self.trace_block(place(0)?),
            "trace_transaction" => self.trace_transaction(hash()?),
            "trace_get" => self.trace_get(hash()?, &params.required::<Vec<_>>(1)?),
            "trace_filter" => self.trace_filter(params.required(0)?),
            "trace_call" => self.trace_call(&params.required(0)?, place(2)?),
            "trace_replayTransaction" => self.replay_transaction(hash()?),
            "trace_replayBlockTransactions" => self.replay_block(place(0)?),
            _ => Err(Failure::method_not_found(method)),
        }
    }
}
