//! Transactions and accounts in each of Agave's encodings.

use base64::prelude::{BASE64_STANDARD, Engine};
use chainsim_engine::chain::Failure;
use serde_json::{Value, json};
use solana_transaction::{Address, CompiledInstruction, InstructionError, VersionedMessage};

use super::errors;
use super::ledger::Landed;
use super::request::{Config, Details, Encoding};
use super::runtime::{self, COMPUTE_BUDGET, Movement, Outcome, SYSTEM_PROGRAM, TransactionError};

/// As serde writes these enums, for the variants that the runtime gives.
pub(super) fn error(error: Option<&TransactionError>) -> Value {
    match error {
        None => Value::Null,
        Some(TransactionError::InstructionError(index, InstructionError::Custom(code))) => {
            json!({ "InstructionError": [index, { "Custom": code }] })
        }
        Some(TransactionError::InstructionError(index, why)) => {
            json!({ "InstructionError": [index, format!("{why:?}")] })
        }
        Some(TransactionError::InsufficientFundsForRent { account_index }) => {
            json!({ "InsufficientFundsForRent": { "account_index": account_index } })
        }
        Some(plain) => format!("{plain:?}").into(),
    }
}

pub(super) fn status(outcome: &Outcome) -> Value {
    outcome.error.as_ref().map_or(json!({ "Ok": null }), |why| json!({ "Err": error(Some(why)) }))
}

pub(super) fn simulation(failed: Option<&TransactionError>, logs: &[String], units: u64) -> Value {
    json!({
        "err": error(failed),
        "logs": logs,
        "accounts": null,
        "unitsConsumed": units,
        "returnData": null,
        "innerInstructions": null,
        "replacementBlockhash": null,
    })
}

/// No account holds data.
pub(super) fn account(address: &Address, lamports: u64, encoding: Option<Encoding>) -> Value {
    let is_program = [SYSTEM_PROGRAM, COMPUTE_BUDGET].contains(address);
    json!({
        "lamports": lamports,
        "data": match encoding.unwrap_or(Encoding::Binary) {
            Encoding::Binary => json!(""),
            Encoding::Base58 => json!(["", "base58"]),
            Encoding::Base64Zstd => json!(["KLUv/QBYAQAA", "base64+zstd"]),
            Encoding::Base64 | Encoding::Json | Encoding::JsonParsed => json!(["", "base64"]),
        },
        "owner": if is_program { "NativeLoader1111111111111111111111111111111" } else { "11111111111111111111111111111111" },
        "executable": is_program,
        "rentEpoch": u64::MAX,
        "space": 0,
    })
}

/// A transaction with its `meta`, as a block lists it.
pub(super) fn transaction(landed: &Landed, config: &Config) -> Result<Value, Failure> {
    let (message, outcome) = (&landed.transaction.message, &landed.outcome);
    let version = match message {
        VersionedMessage::Legacy(_) => None,
        VersionedMessage::V0(_) => Some(0),
        VersionedMessage::V1(_) => Some(1),
    };
    if let Some(version) = version.filter(|_| version > config.max_supported_transaction_version) {
        return Err(errors::unsupported_version(version));
    }
    let signatures = || landed.transaction.signatures.iter().map(ToString::to_string).collect::<Value>();
    let bytes = || wincode::serialize(&landed.transaction).expect("a sanitized transaction can be written");
    let (brief, encoding) =
        (config.transaction_details == Some(Details::Accounts), config.encoding.unwrap_or(Encoding::Json));
    let transaction = match encoding {
        _ if brief => json!({ "signatures": signatures(), "accountKeys": parsed_keys(message) }),
        Encoding::Binary => bs58::encode(bytes()).into_string().into(),
        Encoding::Base58 => json!([bs58::encode(bytes()).into_string(), "base58"]),
        Encoding::Base64 | Encoding::Base64Zstd => json!([BASE64_STANDARD.encode(bytes()), "base64"]),
        Encoding::Json => json!({ "signatures": signatures(), "message": raw_message(message) }),
        Encoding::JsonParsed => json!({ "signatures": signatures(), "message": parsed_message(message) }),
    };
    let mut meta = json!({
        "err": error(outcome.error.as_ref()),
        "status": status(outcome),
        "fee": outcome.fee,
        "preBalances": outcome.before,
        "postBalances": outcome.after,
        "preTokenBalances": [],
        "postTokenBalances": [],
    });
    if !brief {
        meta["innerInstructions"] = json!([]);
        meta["logMessages"] = json!(outcome.logs);
        meta["rewards"] = json!([]);
        meta["computeUnitsConsumed"] = outcome.units.into();
        if encoding != Encoding::JsonParsed {
            meta["loadedAddresses"] = json!({ "writable": [], "readonly": [] });
        }
    }
    let mut shown = Value::from_iter([("transaction", transaction), ("meta", meta)]);
    if config.max_supported_transaction_version.is_some() {
        shown["version"] = version.map_or("legacy".into(), Value::from);
    }
    Ok(shown)
}

fn with_lookups(message: &VersionedMessage, mut shown: Value) -> Value {
    if message.address_table_lookups().is_some() {
        shown["addressTableLookups"] = json!([]);
    }
    shown
}

fn raw_message(message: &VersionedMessage) -> Value {
    let instruction = |CompiledInstruction { program_id_index, accounts, data }: &_| {
        let data = bs58::encode(data).into_string();
        json!({ "programIdIndex": program_id_index, "accounts": accounts, "data": data, "stackHeight": 1 })
    };
    let header = message.header();
    let shown = json!({
        "header": {
            "numRequiredSignatures": header.num_required_signatures,
            "numReadonlySignedAccounts": header.num_readonly_signed_accounts,
            "numReadonlyUnsignedAccounts": header.num_readonly_unsigned_accounts,
        },
        "accountKeys": message.static_account_keys().iter().map(Address::to_string).collect::<Value>(),
        "recentBlockhash": message.recent_blockhash().to_string(),
        "instructions": message.instructions().iter().map(instruction).collect::<Value>(),
    });
    with_lookups(message, shown)
}

fn parsed_keys(message: &VersionedMessage) -> Value {
    let show = |(index, key): (usize, &Address)| {
        let (writable, signer) = (runtime::is_writable(message, index), message.is_signer(index));
        json!({ "pubkey": key.to_string(), "writable": writable, "signer": signer, "source": "transaction" })
    };
    message.static_account_keys().iter().enumerate().map(show).collect()
}

fn parsed_message(message: &VersionedMessage) -> Value {
    let key = |index: usize| message.static_account_keys()[index].to_string();
    let instruction = |instruction: &CompiledInstruction| {
        let program = runtime::program(message, instruction).to_string();
        match runtime::movement(message, instruction) {
            Some(Movement { from, to, lamports, creates: false }) => json!({
                "program": "system",
                "programId": program,
                "parsed": { "type": "transfer", "info": { "source": key(from), "destination": key(to), "lamports": lamports } },
                "stackHeight": 1,
            }),
            _ => json!({
                "programId": program,
                "accounts": instruction.accounts.iter().map(|index| key(usize::from(*index))).collect::<Value>(),
                "data": bs58::encode(&instruction.data).into_string(),
                "stackHeight": 1,
            }),
        }
    };
    let shown = json!({
        "accountKeys": parsed_keys(message),
        "recentBlockhash": message.recent_blockhash().to_string(),
        "instructions": message.instructions().iter().map(instruction).collect::<Value>(),
    });
    with_lookups(message, shown)
}
