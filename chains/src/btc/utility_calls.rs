//! Calls that need no chain.

use bitcoin::absolute::LockTime;
use bitcoin::consensus::encode::serialize_hex;
use bitcoin::script::PushBytesBuf;
use bitcoin::secp256k1::Secp256k1;
use bitcoin::sign_message::{MessageSignature, signed_msg_hash};
use bitcoin::{Address, Amount, Network, OutPoint, ScriptBuf, Sequence, Transaction, TxIn, TxOut};
use chainsim_engine::chain::{Answer, Failure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::args::{self, Args};
use super::{blocks, render};
use crate::writer::Writer;

pub(super) const CONNECTIONS: u32 = 8;

pub(super) fn create_raw_transaction(args: Args, network: Network) -> Result<Value, Failure> {
    #[derive(Deserialize)]
    struct Input {
        txid: String,
        vout: u32,
        sequence: Option<u32>,
    }
    let lock_time = LockTime::from_consensus(args.optional(2, "locktime")?.unwrap_or(0));
    let usual = match args.optional(3, "replaceable")? {
        None | Some(true) => Sequence::ENABLE_RBF_NO_LOCKTIME,
        Some(false) if lock_time == LockTime::ZERO => Sequence::MAX,
        Some(false) => Sequence::ENABLE_LOCKTIME_NO_RBF,
    };
    let input = |Input { txid, vout, sequence }| {
        let previous_output = OutPoint::new(args::hash(&txid, "txid")?, vout);
        Ok(TxIn { previous_output, sequence: sequence.map_or(usual, Sequence), ..TxIn::default() })
    };
    let inputs = args.required::<Vec<Input>>(0, "inputs")?.into_iter().map(input).collect::<Result<_, Failure>>()?;
    let written: Value = args.required(1, "outputs")?;
    let groups = written.as_array().map_or(std::slice::from_ref(&written), Vec::as_slice);
    let mut outputs = Vec::new();
    for group in groups {
        let invalid = || Failure::new(-8, "Invalid parameter, key-value pair not an object as expected");
        for (key, value) in group.as_object().ok_or_else(invalid)? {
            outputs.push(output(key, value, network)?);
        }
    }
    Ok(serialize_hex(&Transaction { lock_time, ..blocks::transaction(inputs, outputs) }).into())
}

fn output(key: &str, value: &Value, network: Network) -> Result<TxOut, Failure> {
    if key == "data" {
        let data = value.as_str().and_then(|hex| PushBytesBuf::try_from(const_hex::decode(hex).ok()?).ok());
        let data = data.ok_or_else(|| Failure::new(-8, "Data must be hexadecimal string"))?;
        return Ok(TxOut { value: Amount::ZERO, script_pubkey: ScriptBuf::new_op_return(data) });
    }
    let invalid = || Failure::new(-5, format!("Invalid Bitcoin address: {key:.100}"));
    let script_pubkey = args::address(key, network).ok_or_else(invalid)?.script_pubkey();
    Ok(TxOut { value: args::amount(value)?, script_pubkey })
}

pub(super) fn decode_raw_transaction(args: Args, network: Network) -> Answer {
    let transaction = args::transaction(args.required(0, "hexstring")?)?;
    Ok(Writer::of_fields(|out| render::transaction(out, &transaction, transaction.compute_txid(), &[], network)))
}

pub(super) fn decode_script(args: Args, network: Network) -> Answer {
    let script = ScriptBuf::from_hex(args.required(0, "hexstring")?)
        .map_err(|_| Failure::new(-8, "argument must be hexadecimal string"))?;
    let wrappable = !(script.is_p2sh() || script.is_op_return() || script.is_p2tr());
    Ok(Writer::of_fields(|out| {
        out.key("asm").plain(render::asm(&script, false));
        render::address_and_type(out, &script, network);
        if let Some(wrapped) = Address::p2sh(&script, network).ok().filter(|_| wrappable) {
            out.key("p2sh").shown(wrapped);
        }
    }))
}

pub(super) fn validate_address(args: Args, network: Network) -> Result<Value, Failure> {
    let Some(address) = args::address(args.required(0, "address")?, network) else {
        let error = "Invalid or unsupported Segwit (Bech32) or Base58 encoding.";
        return Ok(json!({ "isvalid": false, "error_locations": [], "error": error }));
    };
    let script = address.script_pubkey();
    let mut shown = json!({
        "isvalid": true,
        "address": address.to_string(),
        "scriptPubKey": script.to_hex_string(),
        "isscript": script.is_p2sh() || script.is_p2wsh() || script.is_p2tr(),
        "iswitness": script.is_witness_program(),
    });
    if let Some(program) = address.witness_program() {
        shown["witness_version"] = program.version().to_num().into();
        shown["witness_program"] = const_hex::encode(program.program()).into();
    }
    Ok(shown)
}

pub(super) fn verify_message(args: Args, network: Network) -> Result<Value, Failure> {
    let (signature, message): (&str, &str) = (args.required(1, "signature")?, args.required(2, "message")?);
    let address =
        args::address(args.required(0, "address")?, network).ok_or_else(|| Failure::new(-5, "Invalid address"))?;
    if address.pubkey_hash().is_none() {
        return Err(Failure::new(-3, "Address does not refer to key"));
    }
    let signature =
        MessageSignature::from_base64(signature).map_err(|_| Failure::new(-3, "Malformed base64 encoding"))?;
    let signed = signature.is_signed_by_address(&Secp256k1::verification_only(), &address, signed_msg_hash(message));
    Ok(signed.unwrap_or(false).into())
}

pub(super) fn estimate_smart_fee(args: Args) -> Result<Value, Failure> {
    match args.required::<i64>(0, "conf_target")? {
        target @ 1..=1008 => {
            let blocks = target.max(2) as u64;
            Ok(json!({ "feerate": render::coins(2000 + 24_000 / blocks), "blocks": blocks }))
        }
        _ => Err(Failure::new(-8, "Invalid conf_target, must be between 1 and 1008")),
    }
}

pub(super) fn get_network_info() -> Value {
    json!({
        "version": 280_000,
        "subversion": "/Satoshi:28.0.0/",
        "protocolversion": 70016,
        "localservices": "0000000000000c09",
        "localservicesnames": ["NETWORK", "WITNESS", "NETWORK_LIMITED", "P2P_V2"],
        "localrelay": true,
        "timeoffset": 0,
        "networkactive": true,
        "connections": CONNECTIONS,
        "connections_in": 0,
        "connections_out": CONNECTIONS,
        "networks": [],
        "relayfee": 0.00001,
        "incrementalfee": 0.00001,
        "localaddresses": [],
        "warnings": [],
    })
}

pub(super) fn get_memory_info() -> Value {
    json!({ "locked": { "used": 0, "free": 262_144, "total": 262_144, "locked": 262_144, "chunks_used": 0, "chunks_free": 1 } })
}
