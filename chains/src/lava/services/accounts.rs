//! The `auth` and `bank` modules.

use chainsim_engine::chain::Failure;
use serde_json::{Value, json};

use super::{invalid, page};
use crate::lava::Node;
use crate::lava::encoding::text;
use crate::lava::network::{MAX_MEMO_BYTES, account_number};

const SUPPLY: u128 = 10u128.pow(21);

impl Node<'_> {
    pub(super) fn address(&self, sent: &Value) -> Result<String, Failure> {
        self.network.check_address(text(sent)).map_err(|why| invalid(format!("invalid address: {why}")))
    }

    pub(super) fn auth(&self, name: &str, request: &Value, height: u64) -> Result<Option<Value>, Failure> {
        Ok(Some(match name {
            "Account" | "AccountInfo" => {
                let address = self.address(&request["address"])?;
                let account = self.ledger.account(self.view, &address, height);
                let mut base = json!({
                    "@type": "/cosmos.auth.v1beta1.BaseAccount",
                    "address": address,
                    "pub_key": account.key,
                    "account_number": account_number(&address).to_string(),
                    "sequence": account.sequence.to_string(),
                });
                if name == "Account" {
                    return Ok(Some(json!({ "account": base })));
                }
                base.as_object_mut().map(|fields| fields.shift_remove("@type"));
                json!({ "info": base })
            }
            "Bech32Prefix" => json!({ "bech32_prefix": self.network.prefix }),
            "Params" => json!({ "params": {
                "max_memo_characters": MAX_MEMO_BYTES.to_string(),
                "tx_sig_limit": "7",
                "tx_size_cost_per_byte": "10",
                "sig_verify_cost_ed25519": "590",
                "sig_verify_cost_secp256k1": "1000",
            } }),
            _ => return Ok(None),
        }))
    }

    pub(super) fn bank(&self, name: &str, request: &Value, height: u64) -> Result<Option<Value>, Failure> {
        let network = self.network;
        let balance =
            || self.address(&request["address"]).map(|own| self.ledger.account(self.view, &own, height).balance);
        let in_denom = |amount| match text(&request["denom"]) {
            "" => Err(invalid("invalid denom: ")),
            denom if denom == network.denom => Ok(network.coin(amount)),
            denom => Ok(json!({ "denom": denom, "amount": "0" })),
        };
        Ok(Some(match name {
            "Balance" | "SpendableBalanceByDenom" => json!({ "balance": in_denom(balance()?)? }),
            "AllBalances" | "SpendableBalances" => {
                let held = Some(balance()?).filter(|&held| held > 0);
                page("balances", held.map(|held| network.coin(held)).into_iter().collect(), request)?
            }
            "TotalSupply" => page("supply", vec![network.coin(SUPPLY)], request)?,
            "SupplyOf" => json!({ "amount": in_denom(SUPPLY)? }),
            "Params" => json!({ "params": { "send_enabled": [], "default_send_enabled": true } }),
            _ => return Ok(None),
        }))
    }
}
