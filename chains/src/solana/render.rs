//! Transactions and accounts in each of Agave's encodings.

use chainsim_engine::chain::Failure;
use serde::Serialize;
use serde_json::{Value, json};
use solana_transaction::{Address, CompiledInstruction, InstructionError, Signature, VersionedMessage};

use super::errors;
use super::ledger::Landed;
use super::request::{Config, Details, Encoding};
use super::runtime::{self, COMPUTE_BUDGET, Movement, Outcome, SYSTEM_PROGRAM, TransactionError};
use crate::writer::Writer;

impl Writer {
    pub(super) fn address(&mut self, address: &Address) -> &mut Self {
        self.base58(address.as_array())
    }

    pub(super) fn signature(&mut self, signature: &Signature) -> &mut Self {
        let mut text = [0; five8::BASE58_ENCODED_64_MAX_LEN];
        let length = five8::encode_64(signature.as_array(), &mut text);
        self.plain(&text[..length.into()])
    }
}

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

pub(super) fn status(outcome: &Outcome) -> Result<(), Value> {
    outcome.error.as_ref().map_or(Ok(()), |why| Err(error(Some(why))))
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
pub(super) fn account(address: &Address, lamports: u64, encoding: Option<Encoding>) -> impl Serialize + use<> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Data {
        Bare(&'static str),
        Labelled(&'static str, &'static str),
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Account {
        lamports: u64,
        data: Data,
        owner: &'static str,
        executable: bool,
        rent_epoch: u64,
        space: u64,
    }
    let data = match encoding.unwrap_or(Encoding::Binary) {
        Encoding::Binary => Data::Bare(""),
        Encoding::Base58 => Data::Labelled("", "base58"),
        Encoding::Base64Zstd => Data::Labelled("KLUv/QBYAQAA", "base64+zstd"),
        Encoding::Base64 | Encoding::Json | Encoding::JsonParsed => Data::Labelled("", "base64"),
    };
    let executable = [SYSTEM_PROGRAM, COMPUTE_BUDGET].contains(address);
    let owner =
        if executable { "NativeLoader1111111111111111111111111111111" } else { "11111111111111111111111111111111" };
    Account { lamports, data, owner, executable, rent_epoch: u64::MAX, space: 0 }
}

/// The fields of an account that is listed with its address.
pub(super) fn keyed_account(out: &mut Writer, address: &Address, lamports: u64, encoding: Option<Encoding>) {
    out.key("pubkey").address(address).key("account").value(account(address, lamports, encoding));
}

/// The fields of a transaction with its `meta`, as a block lists it.
pub(super) fn transaction(out: &mut Writer, landed: &Landed, config: &Config) -> Result<(), Failure> {
    let (message, outcome) = (&landed.transaction.message, &landed.outcome);
    let version = match message {
        VersionedMessage::Legacy(_) => None,
        VersionedMessage::V0(_) => Some(0),
        VersionedMessage::V1(_) => Some(1),
    };
    if let Some(version) = version.filter(|_| version > config.max_supported_transaction_version) {
        return Err(errors::unsupported_version(version));
    }
    let signed = |out: &mut Writer, key, rest: fn(&mut Writer, &VersionedMessage)| {
        out.object(|out| {
            out.key("signatures").each(&landed.transaction.signatures, Writer::signature);
            rest(out.key(key), message);
        });
    };
    let bytes = || wincode::serialize(&landed.transaction).expect("a sanitized transaction can be written");
    let (brief, encoding) =
        (config.transaction_details == Some(Details::Accounts), config.encoding.unwrap_or(Encoding::Json));
    out.key("transaction");
    match encoding {
        _ if brief => signed(out, "accountKeys", parsed_keys),
        Encoding::Binary => _ = out.plain(bs58::encode(bytes()).into_vec()),
        Encoding::Base58 => out.list(|out| _ = out.plain(bs58::encode(bytes()).into_vec()).plain("base58")),
        Encoding::Base64 | Encoding::Base64Zstd => out.list(|out| _ = out.base64(&bytes()).plain("base64")),
        Encoding::Json => signed(out, "message", raw_message),
        Encoding::JsonParsed => signed(out, "message", parsed_message),
    }
    out.key("meta").object(|out| {
        out.key("err").value(error(outcome.error.as_ref())).key("status").value(status(outcome));
        out.key("fee").value(outcome.fee);
        out.key("preBalances").value(&outcome.before).key("postBalances").value(&outcome.after);
        out.key("preTokenBalances").begin(b"[]").key("postTokenBalances").begin(b"[]");
        if !brief {
            out.key("innerInstructions").begin(b"[]").key("logMessages").value(&outcome.logs);
            out.key("rewards").begin(b"[]").key("computeUnitsConsumed").value(outcome.units);
            if encoding != Encoding::JsonParsed {
                out.key("loadedAddresses").begin(br#"{"writable":[],"readonly":[]}"#);
            }
        }
    });
    if config.max_supported_transaction_version.is_some() {
        out.key("version").value(version.map_or("legacy".into(), Value::from));
    }
    Ok(())
}

/// The fields that end a message in either form.
fn instructions(out: &mut Writer, message: &VersionedMessage, fields: impl Fn(&mut Writer, &CompiledInstruction)) {
    out.key("recentBlockhash").base58(&message.recent_blockhash().to_bytes());
    out.key("instructions").objects(message.instructions(), |out, instruction| {
        fields(out, instruction);
        out.key("stackHeight").value(1);
    });
    if message.address_table_lookups().is_some() {
        out.key("addressTableLookups").begin(b"[]");
    }
}

fn raw_message(out: &mut Writer, message: &VersionedMessage) {
    let header = message.header();
    out.object(|out| {
        out.key("header").object(|out| {
            out.key("numRequiredSignatures").value(header.num_required_signatures);
            out.key("numReadonlySignedAccounts").value(header.num_readonly_signed_accounts);
            out.key("numReadonlyUnsignedAccounts").value(header.num_readonly_unsigned_accounts);
        });
        out.key("accountKeys").each(message.static_account_keys(), Writer::address);
        instructions(out, message, |out, CompiledInstruction { program_id_index, accounts, data }| {
            out.key("programIdIndex").value(program_id_index).key("accounts").value(accounts);
            out.key("data").plain(bs58::encode(data).into_vec());
        });
    });
}

fn parsed_keys(out: &mut Writer, message: &VersionedMessage) {
    out.objects(message.static_account_keys().iter().enumerate(), |out, (index, key)| {
        out.key("pubkey").address(key).key("writable").value(runtime::is_writable(message, index));
        out.key("signer").value(message.is_signer(index)).key("source").plain("transaction");
    });
}

fn parsed_message(out: &mut Writer, message: &VersionedMessage) {
    let keys = message.static_account_keys();
    out.object(|out| {
        parsed_keys(out.key("accountKeys"), message);
        instructions(out, message, |out, instruction| {
            let program = runtime::program(message, instruction);
            if let Some(Movement { from, to, lamports, creates: false }) = runtime::movement(message, instruction) {
                out.key("program").plain("system").key("programId").address(&program);
                out.key("parsed").object(|out| {
                    out.key("type").plain("transfer").key("info").object(|out| {
                        out.key("source").address(&keys[from]).key("destination").address(&keys[to]);
                        out.key("lamports").value(lamports);
                    });
                });
            } else {
                out.key("programId").address(&program);
                out.key("accounts").each(&instruction.accounts, |out, at| out.address(&keys[usize::from(*at)]));
                out.key("data").plain(bs58::encode(&instruction.data).into_vec());
            }
        });
    });
}
