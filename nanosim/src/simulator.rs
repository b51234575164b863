//! A runner with a clock, which makes up ids and blocks as a test needs them.

use std::io::Write;
use std::sync::Arc;

use crate::ids::sha256;
use crate::state::numbered_block;
use crate::{
    Action, Address, Args, Blueprint, BlueprintId, Caller, Context, ContractId, ErrorKind, Fee, Receipt, Result,
    Runner, Settings, State, Target, Token, TokenUid, Transaction, Value,
};

/// Who sends a transaction, and what they attach.
#[derive(Clone, Debug)]
pub struct Sender {
    pub caller: Caller,
    pub actions: Vec<Action>,
    pub fees: Vec<Fee>,
}

impl Sender {
    pub fn with(mut self, action: Action) -> Self {
        self.actions.push(action);
        self
    }

    pub fn paying(mut self, fee: Fee) -> Self {
        self.fees.push(fee);
        self
    }
}

impl From<Address> for Sender {
    fn from(address: Address) -> Self {
        Self { caller: Caller::Address(address), actions: Vec::new(), fees: Vec::new() }
    }
}

/// Time and blocks move only when told. A failed call changes nothing, not even the next id.
#[derive(Default)]
pub struct Simulator {
    runner: Runner,
}

fn numbered_id(kind: &str, number: u64, timestamp: u32) -> [u8; 32] {
    let mut text = std::io::Cursor::new([0; 48]);
    write!(text, "{kind}:{number}:{timestamp}").expect("a kind and two numbers fit");
    sha256(&[&text.get_ref()[..text.position() as usize]])
}

impl Simulator {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_settings(settings: Settings) -> Self {
        Self { runner: Runner::new(settings) }
    }

    /// For balances, fields, events and logs.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// Registers a blueprint under the SHA-256 of its name.
    pub fn register(&self, blueprint: Arc<dyn Blueprint>) -> Result<BlueprintId> {
        let id = BlueprintId::named(&blueprint.interface().name);
        self.runner.register(id, blueprint).map(|()| id)
    }

    /// The address called `name`, which failures then show by that name.
    ///
    /// # Panics
    /// On a mistyped base58 address. [`try_address`](Self::try_address) is for text from outside a test.
    pub fn address(&self, name: &str) -> Address {
        self.try_address(name).expect("it is a name or an address")
    }

    pub fn try_address(&self, name: &str) -> Result<Address> {
        Address::named(name).inspect(|address| self.runner.label(address.as_bytes(), name))
    }

    /// Makes a token known, as if a wallet had created it.
    pub fn create_token(&self, token: Token) -> Result<TokenUid> {
        let uid = token.wallet_uid()?;
        self.runner.add_token(uid, token).map(|()| uid)
    }

    pub fn create<'a>(&self, blueprint: BlueprintId, from: Sender, args: impl Into<Args<'a>>) -> Result<ContractId> {
        let (counter, block) = self.runner.read(|state| (state.counter.wrapping_add(1), state.block));
        let contract = numbered_id("contract", counter, block.timestamp).into();
        self.send(1, contract, Target::Create(blueprint), from, args.into()).map(|_| contract)
    }

    pub fn call<'a>(
        &self,
        id: ContractId,
        method: &'a str,
        from: Sender,
        args: impl Into<Args<'a>>,
    ) -> Result<Receipt> {
        self.send(0, id, Target::Method(method), from, args.into())
    }

    pub fn view<'a>(&self, id: ContractId, method: &str, args: impl Into<Args<'a>>) -> Result<Value> {
        Ok(self.runner.view(id, method, &args.into())?.value)
    }

    fn send(&self, ids_used: u64, contract: ContractId, target: Target, from: Sender, args: Args) -> Result<Receipt> {
        let (counter, block) = self.runner.read(|state| (state.counter.wrapping_add(ids_used + 1), state.block));
        let tx = numbered_id("tx", counter, block.timestamp).into();
        let context = Context { actions: from.actions, ..Context::new(from.caller, block, tx) };
        let receipt = self.runner.submit(&Transaction { contract, target, args, context, fees: from.fees })?;
        self.runner.edit(|state| state.counter = counter)?;
        Ok(receipt)
    }

    pub fn set_seed(&self, seed: &[u8]) -> Result<()> {
        self.runner.set_seed(seed)
    }

    /// Starts `blocks` new blocks, the last of them at `timestamp`. With none, the current block moves.
    pub fn move_to(&self, timestamp: u32, blocks: u64) -> Result<()> {
        self.runner.edit(|state| state.block = numbered_block(state.block.height.saturating_add(blocks), timestamp))
    }

    /// Starts one new block, `seconds` later.
    pub fn advance_time(&self, seconds: u64) -> Result<()> {
        let now = self.runner.read(|state| state.block.timestamp);
        match u32::try_from(seconds.saturating_add(now.into())) {
            Ok(then) => self.move_to(then, 1),
            Err(_) => {
                ErrorKind::Value.fail(format!("{seconds} s after {now} is past the last timestamp, {}", u32::MAX))
            }
        }
    }

    pub fn snapshot(&self) -> Result<State> {
        self.runner.snapshot()
    }

    pub fn restore(&self, state: &State) -> Result<()> {
        self.runner.restore(state)
    }
}
