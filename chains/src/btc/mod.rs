//! Bitcoin, as Bitcoin Core 28 with `txindex` serves it.

pub(crate) mod args;
mod block_calls;
mod block_stats;
pub(crate) mod blocks;
mod ledger;
mod mempool_calls;
mod policy;
mod render;
mod transaction_calls;
mod utility_calls;

use bitcoin::Network;
use chainsim_engine::chain::{Answer, Chain, Failure, Note, Payload, Profile, Tip, View};
use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Object, Refusal, parse};
use serde::Deserialize;
use serde_json::json;

use self::args::Args;
use self::blocks::{Blocks, block_hash};
use self::ledger::Ledger;
use crate::classic::{BtcLogic, decorate};
use crate::{Setup, method_not_found};

pub(crate) const PROFILE: Profile = Profile {
    interfaces: &[Interface::JsonRpc],
    websocket: None,
    start: 850_000,
    block_time_ms: 600_000,
    max_reorg_depth: 1000,
    commands: &[],
};

/// About what fits in a block beside the transactions that users send.
const MAX_PER_BLOCK: u32 = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    network: Option<NetworkName>,
    transactions_per_block: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum NetworkName {
    Main,
    Test,
    Signet,
    Regtest,
}

pub(crate) fn build(options: &Object, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let options: Options = parse(&options.clone().into())?;
    let network = match options.network {
        None | Some(NetworkName::Main) => Network::Bitcoin,
        Some(NetworkName::Test) => Network::Testnet,
        Some(NetworkName::Signet) => Network::Signet,
        Some(NetworkName::Regtest) => Network::Regtest,
    };
    let per_block = options.transactions_per_block.unwrap_or(4);
    if per_block > MAX_PER_BLOCK {
        let message = format!("transactions_per_block is at most {MAX_PER_BLOCK}");
        return Err(Refusal::of("transactions_per_block", message));
    }
    Ok(decorate(setup, Bitcoin::new(network, per_block), BtcLogic::DATA, BtcLogic))
}

struct Bitcoin {
    blocks: Blocks,
    ledger: Ledger,
    /// The wallet has spent the rewards of the blocks up to this one.
    wallet_spent: u64,
}

impl Bitcoin {
    fn new(network: Network, per_block: u32) -> Self {
        Self { blocks: Blocks::new(network, per_block), ledger: Ledger::default(), wallet_spent: 0 }
    }
}

impl Chain for Bitcoin {
    fn profile(&self) -> Profile {
        PROFILE
    }

    fn answer(&mut self, view: &View, call: &Call) -> Answer {
        let (args, network) = (Args(&call.params), self.blocks.network);
        let result = match call.method.as_str() {
            "getblockcount" => view.tip.height.into(),
            "getbestblockhash" => block_hash(view, network, view.tip.height).to_string().into(),
            "getblockhash" => self.get_block_hash(view, args)?,
            "getblockheader" => return self.get_block_header(view, args),
            "getblock" => return self.get_block(view, args),
            "getblockstats" => self.get_block_stats(view, args)?,
            "getblockchaininfo" => self.get_blockchain_info(view),
            "getchaintips" => self.get_chain_tips(view),
            "getchaintxstats" => self.get_chain_tx_stats(view, args)?,
            "getblockfilter" => return Err(Failure::new(-1, "Index is not enabled for filtertype basic")),
            "getdifficulty" => blocks::difficulty().into(),
            "getnetworkhashps" => blocks::hashes_per_second().into(),
            "getmininginfo" => self.get_mining_info(view),
            "getindexinfo" => block_calls::get_index_info(view),

            "getrawtransaction" => return self.get_raw_transaction(view, args),
            "gettxout" => return self.get_tx_out(view, args),
            "gettxoutsetinfo" => self.get_tx_out_set_info(view),
            "gettxoutproof" => self.get_tx_out_proof(view, args)?,
            "verifytxoutproof" => self.verify_tx_out_proof(view, args)?,

            "sendrawtransaction" => self.send_raw_transaction(view, args)?,
            "sendtoaddress" => self.send_to_address(view, args)?,
            "submitpackage" => self.submit_package(view, args)?,
            "testmempoolaccept" => self.test_mempool_accept(view, args)?,
            "getrawmempool" => return self.get_raw_mempool(view, args),
            "getmempoolinfo" => self.get_mempool_info(view),
            "getmempoolentry" => return self.get_mempool_entry(view, args),
            "getmempoolancestors" => return self.get_mempool_kin(view, args, Ledger::ancestors),
            "getmempooldescendants" => return self.get_mempool_kin(view, args, Ledger::descendants),

            "createrawtransaction" => utility_calls::create_raw_transaction(args, network)?,
            "decoderawtransaction" => return utility_calls::decode_raw_transaction(args, network),
            "decodescript" => return utility_calls::decode_script(args, network),
            "validateaddress" => utility_calls::validate_address(args, network)?,
            "verifymessage" => utility_calls::verify_message(args, network)?,
            "estimatesmartfee" => utility_calls::estimate_smart_fee(args)?,
            "getnetworkinfo" => utility_calls::get_network_info(),
            "getmemoryinfo" => utility_calls::get_memory_info(),
            "getconnectioncount" => utility_calls::CONNECTIONS.into(),
            "uptime" => (view.now / 1000).into(),
            "ping" => json!(null),
            _ => return Err(method_not_found()),
        };
        Ok(Payload::json(&result))
    }

    fn error_stubs(&self, _interface: Interface) -> Object {
        serde_json::from_str(include_str!("error_stubs.json")).expect("the stubs are JSON")
    }

    fn follow(&mut self, before: &Tip, canonical: &View) -> Vec<Note> {
        self.ledger.follow(&mut self.blocks, before, canonical)
    }

    fn awaits_block(&self) -> bool {
        self.ledger.waiting() > 0
    }

    fn reset(&mut self) {
        *self = Self::new(self.blocks.network, self.blocks.per_block);
    }
}
