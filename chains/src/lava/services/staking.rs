//! The `staking` module: a fixed set of bonded validators, to which nobody delegates.

use chainsim_engine::chain::Failure;
use chainsim_engine::grpc::NOT_FOUND;
use chainsim_engine::topology::Interface;
use serde_json::{Value, json};

use super::{invalid, page, status};
use crate::lava::Node;
use crate::lava::encoding::{Dialect, text};
use crate::lava::network::{STAKE_PER_VOTE, Validator};

impl Node<'_> {
    pub(super) fn staking(&self, name: &str, request: &Value) -> Result<Option<Value>, Failure> {
        let validators = &self.network.validators;
        let none = |list| self.address(&request["delegator_addr"]).and_then(|_| page(list, Vec::new(), request));
        Ok(Some(match name {
            "Validators" => {
                let listed = match text(&request["status"]) {
                    "" | "BOND_STATUS_BONDED" => &validators[..],
                    "BOND_STATUS_UNBONDED" | "BOND_STATUS_UNBONDING" => &[],
                    other => return Err(invalid(format!("invalid validator status {other}"))),
                };
                page("validators", listed.iter().map(|validator| self.staker(validator)).collect(), request)?
            }
            "Validator" => {
                let operator = text(&request["validator_addr"]);
                let found = validators.iter().find(|validator| validator.operator == operator);
                let found = found.ok_or_else(|| status(NOT_FOUND, format!("validator {operator} not found")))?;
                json!({ "validator": self.staker(found) })
            }
            "Pool" => {
                let bonded: u64 = validators.iter().map(|validator| validator.power * STAKE_PER_VOTE).sum();
                json!({ "pool": { "not_bonded_tokens": "0", "bonded_tokens": bonded.to_string() } })
            }
            "Params" => json!({ "params": {
                "unbonding_time": "1814400s",
                "max_validators": 100,
                "max_entries": 7,
                "historical_entries": 10000,
                "bond_denom": self.network.denom,
                "min_commission_rate": self.decimal(0),
            } }),
            "DelegatorDelegations" => none("delegation_responses")?,
            "DelegatorUnbondingDelegations" => none("unbonding_responses")?,
            "DelegatorValidators" => none("validators")?,
            _ => return Ok(None),
        }))
    }

    fn staker(&self, validator: &Validator) -> Value {
        let tokens = validator.power * STAKE_PER_VOTE;
        json!({
            "operator_address": validator.operator,
            "consensus_pubkey": validator.public_key(Dialect::Sdk),
            "jailed": false,
            "status": "BOND_STATUS_BONDED",
            "tokens": tokens.to_string(),
            "delegator_shares": self.decimal(tokens * 100),
            "description":
                { "moniker": validator.moniker, "identity": "", "website": "", "security_contact": "", "details": "" },
            "unbonding_height": "0",
            "unbonding_time": "1970-01-01T00:00:00Z",
            "commission": {
                "commission_rates":
                    { "rate": self.decimal(10), "max_rate": self.decimal(20), "max_change_rate": self.decimal(1) },
                "update_time": self.time(1),
            },
            "min_self_delegation": "1",
            "unbonding_on_hold_ref_count": "0",
            "unbonding_ids": [],
        })
    }

    /// The SDK's decimal of 18 places. Only REST writes its point.
    fn decimal(&self, hundredths: u64) -> String {
        match self.view.interface {
            Interface::Rest => format!("{}.{:02}{:016}", hundredths / 100, hundredths % 100, 0),
            _ => (u128::from(hundredths) * 10u128.pow(16)).to_string(),
        }
    }
}
