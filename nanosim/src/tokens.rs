//! Tokens, and what it costs to create, mint, melt and move them.

use serde::{Deserialize, Serialize};

use crate::ids::sha256;
use crate::{Action, ContractId, ErrorKind, Fee, HTR, Int, Result, State, TokenUid};

/// One unit of HTR backs, and is worth as a fee, this many units of a deposit token.
const UNITS_PER_HTR: i128 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenVersion {
    Native = 0,
    /// Backed by 1% in HTR.
    Deposit = 1,
    /// Pays a fee each time it moves.
    Fee = 2,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub name: String,
    pub symbol: String,
    pub version: TokenVersion,
}

/// A token that a contract creates.
#[derive(Clone, Debug)]
pub struct NewToken {
    pub token: Token,
    pub amount: Int,
    pub can_mint: bool,
    pub can_melt: bool,
    pub salt: Vec<u8>,
    pub paid_in: TokenUid,
}

fn normalized(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_uppercase()
}

impl Token {
    pub fn new(name: &str, symbol: &str, version: TokenVersion) -> Self {
        Self { name: name.into(), symbol: symbol.into(), version }
    }

    /// The uid that it gets when a wallet creates it, if its name and symbol are allowed.
    pub fn wallet_uid(&self) -> Result<TokenUid> {
        self.check().map(|()| sha256(&[b"token:", self.name.as_bytes()]).into())
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (what, text, most, reserved) in [("name", &self.name, 30, "HATHOR"), ("symbol", &self.symbol, 5, "HTR")] {
            let len = text.chars().count();
            if !(1..=most).contains(&len) {
                return ErrorKind::InvalidSyscall.fail(format!("Invalid token {what} length ({len}): use 1 to {most}"));
            }
            if normalized(text) == reserved {
                return ErrorKind::InvalidSyscall
                    .fail(format!("Invalid token {what} ({text}): it is the native token's"));
            }
        }
        if self.version == TokenVersion::Native {
            return ErrorKind::InvalidSyscall.fail("only HTR is a native token");
        }
        Ok(())
    }
}

impl ContractId {
    /// The uid of the token that this contract creates with `salt` and `symbol`.
    pub fn child_token(&self, salt: &[u8], symbol: &str) -> TokenUid {
        sha256(&[b"child-token", self.as_bytes(), salt, normalized(symbol).as_bytes()]).into()
    }
}

impl State {
    fn token_version(&self, token: TokenUid) -> Result<TokenVersion> {
        match self.token(token) {
            Some(token) => Ok(token.version),
            None => ErrorKind::InvalidSyscall.fail(format!("could not find token {}", token.to_hex())),
        }
    }

    fn check_can_pay_fees(&self, token: TokenUid) -> Result<()> {
        if self.token_version(token)? == TokenVersion::Fee {
            return ErrorKind::InvalidFeePaymentToken.fail("fee-based tokens aren't allowed for paying fees");
        }
        Ok(())
    }

    /// How much of `paid_in` it costs to change the supply of `token` by `change`. A refund is negative.
    pub(crate) fn supply_cost(&self, token: TokenUid, change: Int, paid_in: TokenUid) -> Result<Int> {
        if self.token_version(token)? == TokenVersion::Fee {
            self.check_can_pay_fees(paid_in)?;
            return Ok(Int::new(if paid_in == HTR { 1 } else { UNITS_PER_HTR }));
        }
        if self.token_version(paid_in)? != TokenVersion::Native {
            return ErrorKind::InvalidFeePaymentToken
                .fail("Only HTR is allowed to be used with deposit based token syscalls");
        }
        // Deposits round up and refunds round down.
        match change / UNITS_PER_HTR + Int::from(change % UNITS_PER_HTR > 0) {
            Int::ZERO => {
                ErrorKind::Fail.fail(format!("cannot melt fewer than {UNITS_PER_HTR} units of a deposit token"))
            }
            cost => Ok(cost),
        }
    }

    /// Each deposit or withdrawal of a fee token costs one unit of HTR, and `fees` must pay exactly that.
    pub(crate) fn check_fee_total(&self, actions: &[Action], fees: &[Fee]) -> Result<()> {
        let mut paid = Int::ZERO;
        for fee in fees {
            self.check_can_pay_fees(fee.token)?;
            paid = paid.saturating_add(if fee.token == HTR { fee.amount } else { fee.amount / UNITS_PER_HTR });
        }
        let mut due = 0;
        for action in actions {
            due += i128::from(self.token_version(action.token())? == TokenVersion::Fee && action.amount().is_some());
        }
        if paid != due {
            return ErrorKind::InvalidFee
                .fail(format!("Fee payment balance is different than expected. (amount={paid}, expected={due})"));
        }
        Ok(())
    }
}

pub(crate) fn check_fee_amounts(fees: &[Fee]) -> Result<()> {
    for Fee { token, amount } in fees {
        if *amount <= 0 {
            return ErrorKind::InvalidFee.fail(format!("fees should be a positive integer, got {amount}"));
        }
        if *token != HTR && amount % UNITS_PER_HTR != 0 {
            return ErrorKind::InvalidFee
                .fail(format!("fees in a deposit token should be a multiple of {UNITS_PER_HTR}, got {amount}"));
        }
    }
    Ok(())
}
