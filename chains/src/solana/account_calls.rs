//! Calls about accounts. All are the System Program's, and hold only lamports.

use chainsim_engine::Call;
use chainsim_engine::chain::{Answer, Failure};
use serde::Serialize;
use serde_json::{Value, json};
use solana_transaction::Address;

use super::node::{Node, in_context, written_in_context};
use super::render;
use super::request::{Args, Config, Encoding};
use super::runtime::{self, COMPUTE_BUDGET, SYSTEM_PROGRAM};
use crate::writer::Writer;

pub(super) fn get_rent_exemption(args: Args) -> Result<Value, Failure> {
    const LARGEST_ACCOUNT: u64 = 10 << 20;
    match args.required(0)? {
        bytes @ ..=LARGEST_ACCOUNT => Ok(runtime::rent_exemption(bytes).into()),
        _ => Err(Failure::new(-32600, "Invalid request")),
    }
}

/// Whether a program owns an account with no data, and that passes the call's filters.
pub(super) fn is_listed(program: &Address, config: &Config, address: &Address) -> bool {
    *program == SYSTEM_PROGRAM
        && ![SYSTEM_PROGRAM, COMPUTE_BUDGET].contains(address)
        && config.filters.iter().flatten().all(|filter| filter["dataSize"] == 0)
}

impl Node<'_> {
    fn account(&self, address: &Address, slot: u64, encoding: Option<Encoding>) -> Option<impl Serialize> {
        let lamports = self.balance(address, slot);
        (lamports > 0).then(|| render::account(address, lamports, encoding))
    }

    /// The accounts that sent transactions have touched and left funded.
    fn funded(&self, slot: u64) -> impl Iterator<Item = (&Address, u64)> {
        self.view.look_through(self.ledger.by_address.len() as u64);
        let balances = self.ledger.by_address.keys().map(move |address| (address, self.balance(address, slot)));
        balances.filter(|(_, lamports)| *lamports > 0)
    }

    pub fn get_balance(&self, args: Args) -> Answer {
        let (address, slot) = (args.key(0)?, self.bank(&args.config(1)?)?);
        Ok(in_context(slot, self.balance(&address, slot)))
    }

    pub fn get_account_info(&self, args: Args) -> Answer {
        let (address, config) = (args.key(0)?, args.config(1)?);
        let slot = self.bank(&config)?;
        Ok(in_context(slot, self.account(&address, slot, config.encoding)))
    }

    pub fn get_multiple_accounts(&self, args: Args) -> Answer {
        let (addresses, config) = (args.keys(0, 100)?, args.config(1)?);
        let (slot, encoding) = (self.bank(&config)?, config.encoding.or(Some(Encoding::Base64)));
        Ok(in_context(slot, addresses.iter().map(|address| self.account(address, slot, encoding)).collect::<Vec<_>>()))
    }

    pub fn get_program_accounts(&self, args: Args) -> Answer {
        let (program, config) = (args.key(0)?, args.config(1)?);
        config.check_filters()?;
        let slot = self.bank(&config)?;
        let listed = self.funded(slot).filter(|(address, _)| is_listed(&program, &config, address));
        let write = |out: &mut Writer| {
            out.objects(listed, |out, (address, lamports)| {
                render::keyed_account(out, address, lamports, config.encoding)
            });
        };
        Ok(if config.with_context == Some(true) { written_in_context(slot, write) } else { Writer::payload(write) })
    }

    pub fn get_largest_accounts(&self, args: Args) -> Answer {
        let (slot, faucet) = (self.bank(&args.config(0)?)?, self.address_of("faucet"));
        let others = self.funded(slot).filter(|(address, _)| **address != faucet);
        let mut accounts: Vec<_> = others.chain([(&faucet, self.balance(&faucet, slot))]).collect();
        accounts.sort_by_key(|(_, lamports)| std::cmp::Reverse(*lamports));
        let show =
            |(address, lamports): (&Address, u64)| json!({ "address": address.to_string(), "lamports": lamports });
        Ok(in_context(slot, accounts.into_iter().take(20).map(show).collect::<Value>()))
    }

    pub fn get_token_accounts(&self, args: Args) -> Answer {
        args.key::<Address>(0)?;
        args.required::<chainsim_engine::Object>(1)?;
        Ok(in_context(self.bank(&args.config(2)?)?, json!([])))
    }

    /// No account is a mint or holds tokens.
    pub fn get_token_detail(&self, call: &Call, args: Args) -> Answer {
        let (address, slot) = (args.key(0)?, self.bank(&args.config(1)?)?);
        let why = match call.method.as_str() {
            _ if self.balance(&address, slot) == 0 => "could not find account",
            "getTokenAccountBalance" => "not a Token account",
            _ => "not a Token mint",
        };
        Err(Failure::invalid_params(format!("Invalid param: {why}")))
    }
}
