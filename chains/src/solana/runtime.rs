//! Runs a transaction: its fee, the System Program's transfers, and rent. Any other instruction succeeds and does nothing.

use std::collections::BTreeSet;

pub(super) use solana_transaction::TransactionError;
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction::{
    AccountMeta, Address, CompiledInstruction, Hash, Instruction, InstructionError, Message, Signature,
    VersionedMessage,
};

pub(super) const SYSTEM_PROGRAM: Address = Address::new_from_array([0; 32]);
pub(super) const COMPUTE_BUDGET: Address = Address::from_str_const("ComputeBudget111111111111111111111111111111");
pub(super) const SIGNATURE_FEE: u64 = 5000;
const INSTRUCTION_UNITS: u64 = 150;
const CREATE_ACCOUNT: u32 = 0;
const TRANSFER: u32 = 2;

/// What a transaction that could pay its fee did.
pub(super) struct Outcome {
    pub error: Option<TransactionError>,
    pub fee: u64,
    /// The balance of each of its accounts.
    pub before: Vec<u64>,
    pub after: Vec<u64>,
    pub logs: Vec<String>,
    pub units: u64,
}

pub(super) fn rent_exemption(bytes: u64) -> u64 {
    (128 + bytes) * 6960
}

/// A transfer whose signature is made up.
pub(super) fn transfer(
    from: Address,
    to: Address,
    lamports: u64,
    recent: Hash,
    signature: Signature,
) -> VersionedTransaction {
    let instruction = Instruction {
        program_id: SYSTEM_PROGRAM,
        accounts: vec![AccountMeta::new(from, true), AccountMeta::new(to, false)],
        data: [TRANSFER.to_le_bytes().as_slice(), &lamports.to_le_bytes()].concat(),
    };
    let message = VersionedMessage::Legacy(Message::new_with_blockhash(&[instruction], Some(&from), &recent));
    VersionedTransaction { signatures: vec![signature], message }
}

pub(super) fn program(message: &VersionedMessage, instruction: &CompiledInstruction) -> Address {
    message.static_account_keys()[usize::from(instruction.program_id_index)]
}

pub(super) fn is_writable(message: &VersionedMessage, index: usize) -> bool {
    message.is_maybe_writable_with_reserved_addresses(index, None::<&BTreeSet<Address>>)
}

/// What a System Program instruction moves from its first account to its second.
pub(super) struct Movement {
    pub from: usize,
    pub to: usize,
    pub lamports: u64,
    pub creates: bool,
}

pub(super) fn movement(message: &VersionedMessage, instruction: &CompiledInstruction) -> Option<Movement> {
    let (kind, rest) = instruction.data.split_first_chunk()?;
    let (kind, lamports) = (u32::from_le_bytes(*kind), u64::from_le_bytes(*rest.first_chunk()?));
    let [from, to] = instruction.accounts.first_chunk()?.map(usize::from);
    let moves = program(message, instruction) == SYSTEM_PROGRAM && [CREATE_ACCOUNT, TRANSFER].contains(&kind);
    moves.then_some(Movement { from, to, lamports, creates: kind == CREATE_ACCOUNT })
}

pub(super) fn fee(message: &VersionedMessage) -> u64 {
    let (mut limit, mut usual_limit, mut price) = (None, 0, 0);
    for instruction in message.instructions() {
        let program = program(message, instruction);
        usual_limit += if [SYSTEM_PROGRAM, COMPUTE_BUDGET].contains(&program) { 3000 } else { 200_000 };
        match instruction.data.split_first().filter(|_| program == COMPUTE_BUDGET) {
            Some((2, units)) => limit = units.first_chunk().map(|units| u32::from_le_bytes(*units)),
            Some((3, each)) => price = each.first_chunk().map_or(0, |each| u64::from_le_bytes(*each)),
            _ => {}
        }
    }
    let micro_lamports = u128::from(limit.unwrap_or(usual_limit).min(1_400_000)) * u128::from(price);
    let priority = match message {
        VersionedMessage::V1(message) => message.config.priority_fee.unwrap_or(0),
        _ => micro_lamports.div_ceil(1_000_000).try_into().unwrap_or(u64::MAX),
    };
    priority.saturating_add(SIGNATURE_FEE * u64::from(message.header().num_required_signatures))
}

/// An error means that the transaction cannot enter a block at all. The message has been sanitized.
pub(super) fn execute(
    message: &VersionedMessage,
    balance: impl Fn(&Address) -> u64,
) -> Result<Outcome, TransactionError> {
    let (keys, fee) = (message.static_account_keys(), fee(message));
    let before: Vec<u64> = keys.iter().map(balance).collect();
    if keys.iter().collect::<BTreeSet<_>>().len() < keys.len() {
        return Err(TransactionError::AccountLoadedTwice);
    } else if before[0] == 0 {
        return Err(TransactionError::AccountNotFound);
    }
    let mut charged = before.clone();
    charged[0] = before[0].checked_sub(fee).ok_or(TransactionError::InsufficientFundsForFee)?;
    check_rent(&before, &charged)?;
    let (mut after, mut logs, mut units) = (charged.clone(), Vec::new(), 0);
    let ran = message.instructions().iter().enumerate().try_for_each(|(index, instruction)| {
        let program = program(message, instruction).to_string();
        units += INSTRUCTION_UNITS;
        logs.push(["Program ", &program, " invoke [1]"].concat());
        let moved =
            movement(message, instruction).map_or(Ok(()), |movement| shift(message, movement, &mut after, &mut logs));
        logs.push(match &moved {
            Ok(()) => ["Program ", &program, " success"].concat(),
            Err(error) => format!("Program {program} failed: {error}"),
        });
        moved.map_err(|error| TransactionError::InstructionError(index as u8, error))
    });
    let error = ran.and_then(|()| check_rent(&before, &after)).err();
    Ok(Outcome { after: if error.is_some() { charged } else { after }, error, fee, before, logs, units })
}

fn shift(
    message: &VersionedMessage,
    movement: Movement,
    balances: &mut [u64],
    logs: &mut Vec<String>,
) -> Result<(), InstructionError> {
    let Movement { from, to, lamports, creates } = movement;
    if creates && balances[to] > 0 {
        return Err(InstructionError::Custom(0));
    } else if !message.is_signer(from) {
        return Err(InstructionError::MissingRequiredSignature);
    } else if balances[from] < lamports {
        logs.push(format!("Transfer: insufficient lamports {}, need {lamports}", balances[from]));
        return Err(InstructionError::Custom(1));
    } else if lamports > 0 && !(is_writable(message, from) && is_writable(message, to)) {
        return Err(InstructionError::ReadonlyLamportChange);
    }
    balances[from] -= lamports;
    balances[to] = balances[to].checked_add(lamports).ok_or(InstructionError::ArithmeticOverflow)?;
    Ok(())
}

/// An account that changed is left empty, or exempt from rent.
fn check_rent(before: &[u64], after: &[u64]) -> Result<(), TransactionError> {
    match before.iter().zip(after).position(|(before, after)| before != after && (1..rent_exemption(0)).contains(after))
    {
        Some(index) => Err(TransactionError::InsufficientFundsForRent { account_index: index as u8 }),
        None => Ok(()),
    }
}
