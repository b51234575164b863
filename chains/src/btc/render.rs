//! Transactions and scripts as Bitcoin Core shows them in JSON.

use bitcoin::opcodes::all::{OP_CLTV, OP_CSV};
use bitcoin::opcodes::{Class, ClassifyContext};
use bitcoin::script::{Instruction, read_scriptint};
use bitcoin::{Address, Amount, Network, Script, Transaction, TxIn, TxOut};
use serde_json::{Value, json};

pub(super) fn coins(sats: u64) -> f64 {
    Amount::from_sat(sats).to_btc()
}

pub(super) fn transaction(transaction: &Transaction, network: Network) -> Value {
    let output = |(n, output): (usize, &TxOut)| json!({ "value": output.value.to_btc(), "n": n, "scriptPubKey": script_pubkey(&output.script_pubkey, network) });
    json!({
        "txid": transaction.compute_txid().to_string(),
        "hash": transaction.compute_wtxid().to_string(),
        "version": transaction.version.0 as u32,
        "size": transaction.total_size(),
        "vsize": transaction.vsize(),
        "weight": transaction.weight().to_wu(),
        "locktime": transaction.lock_time.to_consensus_u32(),
        "vin": transaction.input.iter().map(|spent| input(spent, transaction.is_coinbase())).collect::<Value>(),
        "vout": transaction.output.iter().enumerate().map(output).collect::<Value>(),
    })
}

fn input(input: &TxIn, coinbase: bool) -> Value {
    let hex = input.script_sig.to_hex_string();
    let mut shown = match coinbase {
        true => json!({ "coinbase": hex }),
        false => json!({
            "txid": input.previous_output.txid.to_string(),
            "vout": input.previous_output.vout,
            "scriptSig": { "asm": asm(&input.script_sig, true), "hex": hex },
        }),
    };
    if !input.witness.is_empty() {
        shown["txinwitness"] = input.witness.iter().map(const_hex::encode).collect();
    }
    shown["sequence"] = input.sequence.0.into();
    shown
}

pub(super) fn script_pubkey(script: &Script, network: Network) -> Value {
    let mut shown = json!({ "asm": asm(script, false), "hex": script.to_hex_string() });
    if let Ok(address) = Address::from_script(script, network) {
        shown["address"] = address.to_string().into();
    }
    let kinds = [
        (script.is_p2pkh(), "pubkeyhash"),
        (script.is_p2sh(), "scripthash"),
        (script.is_p2wpkh(), "witness_v0_keyhash"),
        (script.is_p2wsh(), "witness_v0_scripthash"),
        (script.is_p2tr(), "witness_v1_taproot"),
        (script.is_witness_program(), "witness_unknown"),
        (script.is_p2pk(), "pubkey"),
        (script.is_op_return(), "nulldata"),
        (script.is_multisig(), "multisig"),
    ];
    shown["type"] = kinds.iter().find(|(is, _)| *is).map_or("nonstandard", |(_, kind)| kind).into();
    shown
}

/// Short pushes are numbers. In an input, a signature shows its sighash type by name.
fn asm(script: &Script, signatures: bool) -> String {
    let word = |instruction| match instruction {
        Ok(Instruction::PushBytes(bytes)) => match (read_scriptint(bytes.as_bytes()), signatures) {
            (Ok(number), _) => number.to_string(),
            (_, true) if let Ok(signature) = bitcoin::ecdsa::Signature::from_slice(bytes.as_bytes()) => {
                format!("{}[{}]", signature.signature, signature.sighash_type.to_string().replace("SIGHASH_", ""))
            }
            _ => const_hex::encode(bytes),
        },
        Ok(Instruction::Op(OP_CLTV)) => "OP_CHECKLOCKTIMEVERIFY".into(),
        Ok(Instruction::Op(OP_CSV)) => "OP_CHECKSEQUENCEVERIFY".into(),
        Ok(Instruction::Op(op)) => match op.classify(ClassifyContext::Legacy) {
            Class::PushNum(number) => number.to_string(),
            _ => op.to_string(),
        },
        Err(_) => "[error]".into(),
    };
    script.instructions().map(word).collect::<Vec<String>>().join(" ")
}
