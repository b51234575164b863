//! Transactions and scripts as Bitcoin Core shows them in JSON.

use bitcoin::hashes::Hash;
use bitcoin::opcodes::all::{OP_CLTV, OP_CSV};
use bitcoin::opcodes::{Class, ClassifyContext};
use bitcoin::script::{Instruction, read_scriptint};
use bitcoin::{Address, Amount, Network, Script, Transaction, TxIn, Txid};

use super::ledger::Coin;
use crate::writer::Writer;

pub(super) fn coins(sats: u64) -> f64 {
    Amount::from_sat(sats).to_btc()
}

impl Writer {
    /// A block's hash, a txid or a Merkle root, whose last byte is shown first.
    pub(super) fn reversed(&mut self, hash: impl Hash<Bytes = [u8; 32]>) -> &mut Self {
        let mut bytes = hash.to_byte_array();
        bytes.reverse();
        self.bare_hex(bytes)
    }
}

/// The fields of a decoded transaction. An input that has a coin in `spent` shows it.
pub(super) fn transaction(out: &mut Writer, transaction: &Transaction, txid: Txid, spent: &[Coin], network: Network) {
    let (size, weight) = (transaction.total_size(), transaction.weight());
    let has_witness = transaction.input.iter().any(|input| !input.witness.is_empty());
    out.key("txid").reversed(txid);
    out.key("hash").reversed(if has_witness { transaction.compute_wtxid().to_raw_hash() } else { txid.to_raw_hash() });
    out.key("version").value(transaction.version.0 as u32);
    out.key("size").value(size).key("vsize").value(weight.to_vbytes_ceil()).key("weight").value(weight.to_wu());
    out.key("locktime").value(transaction.lock_time.to_consensus_u32());
    out.key("vin").objects(transaction.input.iter().enumerate(), |out, (index, own)| {
        input(out, own, transaction.is_coinbase());
        if let Some(coin) = spent.get(index) {
            out.key("prevout").object(|out| {
                out.key("generated").value(coin.coinbase).key("height").value(coin.height);
                out.key("value").value(coin.output.value.to_btc());
                script_pubkey(out, &coin.output.script_pubkey, network);
            });
        }
    });
    out.key("vout").objects(transaction.output.iter().enumerate(), |out, (n, output)| {
        out.key("value").value(output.value.to_btc()).key("n").value(n);
        script_pubkey(out, &output.script_pubkey, network);
    });
}

fn input(out: &mut Writer, input: &TxIn, coinbase: bool) {
    if coinbase {
        out.key("coinbase").bare_hex(&input.script_sig);
    } else {
        out.key("txid").reversed(input.previous_output.txid).key("vout").value(input.previous_output.vout);
        out.key("scriptSig").object(|out| {
            out.key("asm").plain(asm(&input.script_sig, true)).key("hex").bare_hex(&input.script_sig);
        });
    }
    if !input.witness.is_empty() {
        out.key("txinwitness").each(&input.witness, Writer::bare_hex);
    }
    out.key("sequence").value(input.sequence.0);
}

/// The field `scriptPubKey`.
pub(super) fn script_pubkey(out: &mut Writer, script: &Script, network: Network) {
    out.key("scriptPubKey").object(|out| {
        out.key("asm").plain(asm(script, false)).key("hex").bare_hex(script);
        address_and_type(out, script, network);
    });
}

pub(super) fn address_and_type(out: &mut Writer, script: &Script, network: Network) {
    if let Ok(address) = Address::from_script(script, network) {
        out.key("address").shown(address);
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
    out.key("type").plain(kinds.iter().find(|(is, _)| *is).map_or("nonstandard", |(_, kind)| kind));
}

/// Short pushes are numbers. In an input, a signature shows its sighash type by name.
pub(super) fn asm(script: &Script, signatures: bool) -> String {
    let word = |instruction| match instruction {
        Ok(Instruction::PushBytes(bytes)) => match (read_scriptint(bytes.as_bytes()), signatures) {
            (Ok(number), _) => number.to_string(),
            (_, true) if let Ok(signature) = bitcoin::ecdsa::Signature::from_slice(bytes.as_bytes()) => {
                let kind = signature.sighash_type.to_string().replace("SIGHASH_", "");
                format!("{}[{kind}]", const_hex::encode(&bytes[..bytes.len() - 1]))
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
