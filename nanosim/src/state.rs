//! Everything that transactions change, in persistent maps.

use std::sync::{Arc, LazyLock};

use imbl::shared_ptr::DefaultSharedPtr;
use imbl::{GenericHashMap, OrdMap, Vector};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::store::Store;
use crate::{
    Block, BlueprintId, ContractId, ErrorKind, Event, Execution, HTR, Int, Result, Token, TokenUid, TokenVersion,
    VertexId, ids::sha256,
};

/// Its order is never observed.
pub(crate) type Map<K, V> = GenericHashMap<K, V, FxBuildHasher, DefaultSharedPtr>;

/// 2024-01-01T00:00:00Z.
const START: u32 = 1_704_067_200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Balance {
    pub value: Int,
    pub can_mint: bool,
    pub can_melt: bool,
}

#[derive(Clone)]
pub(crate) struct Contract {
    /// Counts contracts in order of creation, from 1. It also prefixes their keys in storage.
    pub number: u32,
    pub blueprint: BlueprintId,
    pub balances: OrdMap<TokenUid, Balance>,
}

/// A clone is a snapshot, and costs the same at any size.
#[derive(Clone)]
pub struct State {
    pub(crate) block: Block,
    pub(crate) seed: [u8; 32],
    /// How many ids the simulator has given out.
    pub(crate) counter: u64,
    pub(crate) contracts: Map<ContractId, Contract>,
    pub(crate) storage: Store,
    pub(crate) tokens: Map<TokenUid, Arc<Token>>,
    /// The layout of each blueprint that a contract has run on.
    pub(crate) layouts: OrdMap<BlueprintId, Arc<str>>,
    pub(crate) events: Vector<Arc<Event>>,
    pub(crate) logs: Vector<Arc<Execution>>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            block: numbered_block(1, START),
            seed: sha256(&[]),
            counter: 0,
            contracts: Map::default(),
            storage: Store::default(),
            tokens: Map::default(),
            layouts: OrdMap::new(),
            events: Vector::new(),
            logs: Vector::new(),
        }
    }
}

pub(crate) fn numbered_block(height: u64, timestamp: u32) -> Block {
    let hash = VertexId::from(sha256(&[format!("block:{height}:{timestamp}").as_bytes()]));
    Block { height, hash, timestamp }
}

pub(crate) fn no_such_contract(id: ContractId) -> crate::Error {
    ErrorKind::ContractDoesNotExist.error(format!("there is no contract {}", id.to_hex()))
}

impl State {
    /// The block in which a [`Simulator`](crate::Simulator) puts its next call.
    pub fn block(&self) -> Block {
        self.block
    }

    pub(crate) fn contract(&self, id: ContractId) -> Result<&Contract> {
        self.contracts.get(&id).ok_or_else(|| no_such_contract(id))
    }

    pub fn has_contract(&self, id: ContractId) -> bool {
        self.contracts.contains_key(&id)
    }

    /// In order of creation.
    pub fn contracts(&self) -> Vec<ContractId> {
        let mut numbered: Vec<_> = self.contracts.iter().map(|(id, contract)| (contract.number, *id)).collect();
        numbered.sort();
        numbered.into_iter().map(|(_, id)| id).collect()
    }

    pub fn blueprint_of(&self, id: ContractId) -> Result<BlueprintId> {
        Ok(self.contract(id)?.blueprint)
    }

    pub fn balance(&self, id: ContractId, token: TokenUid) -> Result<Balance> {
        Ok(self.contract(id)?.balances.get(&token).copied().unwrap_or_default())
    }

    /// Every token that the contract has touched, by uid.
    pub fn balances(&self, id: ContractId) -> Result<Vec<(TokenUid, Balance)>> {
        Ok(self.contract(id)?.balances.iter().map(|(token, balance)| (*token, *balance)).collect())
    }

    pub fn token(&self, uid: TokenUid) -> Option<&Token> {
        static NATIVE: LazyLock<Token> = LazyLock::new(|| Token::new("Hathor", "HTR", TokenVersion::Native));
        if uid == HTR { Some(&NATIVE) } else { self.tokens.get(&uid).map(|token| &**token) }
    }

    /// Every token but HTR, by uid.
    pub fn tokens(&self) -> Vec<TokenUid> {
        let mut uids: Vec<_> = self.tokens.keys().copied().collect();
        uids.sort();
        uids
    }

    /// Oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.iter().map(|event| &**event)
    }

    /// Each transaction that wrote a log line, failed ones too, oldest first.
    pub fn logs(&self) -> impl DoubleEndedIterator<Item = &Arc<Execution>> {
        self.logs.iter()
    }
}
