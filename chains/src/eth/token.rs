//! The ERC-20 tokens, which are the only contracts. They are written here, since there is no EVM to run them.

use alloy_primitives::{Address, B256, Bytes, Log, U256, b256, bytes};

use super::accounts;
use super::ledger::{Holding, State};

pub const TOKENS: [Address; 3] = [Address::repeat_byte(0x11), Address::repeat_byte(0x22), Address::repeat_byte(0x33)];
const SYMBOLS: [&str; 3] = ["ONE", "TWO", "THREE"];

/// `Transfer(address,address,uint256)`.
pub const TRANSFER_TOPIC: B256 = b256!("0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef");
pub const TRANSFER_GAS: u64 = 51_000;
/// Stands for a token's code: `revert(0, 0)`.
pub const CODE: Bytes = bytes!("0x5f5ffd");

const NAME: u32 = 0x06fd_de03;
const SYMBOL: u32 = 0x95d8_9b41;
const DECIMALS: u32 = 0x313c_e567;
const TOTAL_SUPPLY: u32 = 0x1816_0ddd;
const BALANCE_OF: u32 = 0x70a0_8231;
const TRANSFER: u32 = 0xa905_9cbb;
/// `Error(string)`.
const ERROR: u32 = 0x08c3_79a0;

#[derive(Clone, Copy)]
pub struct Transfer {
    pub token: Address,
    pub from: Address,
    pub to: Address,
    pub amount: U256,
}

impl Transfer {
    pub fn input(&self) -> Bytes {
        [&TRANSFER.to_be_bytes()[..], &self.to.into_word()[..], &word(self.amount)].concat().into()
    }

    pub fn topics(&self) -> [B256; 3] {
        [TRANSFER_TOPIC, self.from.into_word(), self.to.into_word()]
    }

    pub fn log(&self) -> Log {
        Log::new_unchecked(self.token, self.topics().into(), word(self.amount))
    }
}

/// A call that a token refused, perhaps with a reason.
#[derive(Clone, Copy)]
pub struct Revert(pub Option<&'static str>);

impl Revert {
    pub fn output(self) -> Bytes {
        self.0.map_or_else(Bytes::new, |reason| [&ERROR.to_be_bytes()[..], &text(reason)].concat().into())
    }
}

/// What a call to a token returns, and the transfer that it makes. `token` is a place in [`TOKENS`].
pub fn call(state: &State, token: usize, from: Address, input: &[u8]) -> Result<(Bytes, Option<Transfer>), Revert> {
    let (selector, arguments) = input.split_first_chunk().ok_or(Revert(None))?;
    let balance = |holder| state.get(holder, Holding::Token(TOKENS[token]));
    let output = match (u32::from_be_bytes(*selector), arguments.as_chunks::<32>().0) {
        (NAME, _) => text(&format!("Token {}", SYMBOLS[token])),
        (SYMBOL, _) => text(SYMBOLS[token]),
        (DECIMALS, _) => word(U256::from(18)),
        (TOTAL_SUPPLY, _) => word(accounts::supply()),
        (BALANCE_OF, [holder, ..]) => word(balance(Address::from_word(holder.into()))),
        (TRANSFER, [to, amount, ..]) => {
            let (to, amount) = (Address::from_word(to.into()), U256::from_be_bytes(*amount));
            if amount > balance(from) {
                return Err(Revert(Some("ERC20: transfer amount exceeds balance")));
            }
            return Ok((word(U256::ONE), Some(Transfer { token: TOKENS[token], from, to, amount })));
        }
        _ => return Err(Revert(None)),
    };
    Ok((output, None))
}

pub fn word(number: U256) -> Bytes {
    number.to_be_bytes::<32>().into()
}

/// A string in the contract ABI.
fn text(text: &str) -> Bytes {
    let mut encoded = [&word(U256::from(32))[..], &word(U256::from(text.len())), text.as_bytes()].concat();
    encoded.resize(encoded.len().next_multiple_of(32), 0);
    encoded.into()
}
