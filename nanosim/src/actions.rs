//! Tokens and authorities that travel with a call, and the fees for moving them.

use serde::{Deserialize, Serialize};

use crate::{ErrorKind, HTR, Int, Result, TokenUid};

const MAX_ACTIONS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "type")]
pub enum Action {
    Deposit { token: TokenUid, amount: Int },
    Withdrawal { token: TokenUid, amount: Int },
    GrantAuthority { token: TokenUid, mint: bool, melt: bool },
    AcquireAuthority { token: TokenUid, mint: bool, melt: bool },
}

/// Numbered as in a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    Deposit = 1,
    Withdrawal = 2,
    GrantAuthority = 3,
    AcquireAuthority = 4,
}

impl ActionKind {
    pub const ALL: [Self; 4] = [Self::Deposit, Self::Withdrawal, Self::GrantAuthority, Self::AcquireAuthority];

    pub fn name(self) -> &'static str {
        match self {
            Self::Deposit => "DEPOSIT",
            Self::Withdrawal => "WITHDRAWAL",
            Self::GrantAuthority => "GRANT_AUTHORITY",
            Self::AcquireAuthority => "ACQUIRE_AUTHORITY",
        }
    }
}

impl Action {
    pub fn deposit(token: TokenUid, amount: impl Into<Int>) -> Self {
        Self::Deposit { token, amount: amount.into() }
    }

    pub fn withdrawal(token: TokenUid, amount: impl Into<Int>) -> Self {
        Self::Withdrawal { token, amount: amount.into() }
    }

    pub fn kind(&self) -> ActionKind {
        match self {
            Self::Deposit { .. } => ActionKind::Deposit,
            Self::Withdrawal { .. } => ActionKind::Withdrawal,
            Self::GrantAuthority { .. } => ActionKind::GrantAuthority,
            Self::AcquireAuthority { .. } => ActionKind::AcquireAuthority,
        }
    }

    pub fn token(&self) -> TokenUid {
        match *self {
            Self::Deposit { token, .. }
            | Self::Withdrawal { token, .. }
            | Self::GrantAuthority { token, .. }
            | Self::AcquireAuthority { token, .. } => token,
        }
    }

    /// `None` for an authority.
    pub fn amount(&self) -> Option<Int> {
        match *self {
            Self::Deposit { amount, .. } | Self::Withdrawal { amount, .. } => Some(amount),
            _ => None,
        }
    }
}

/// What a caller burns to move fee tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fee {
    pub token: TokenUid,
    pub amount: Int,
}

/// At most 16 actions; for each token, at most one that moves it and one on its authorities.
pub fn check_action_list(actions: &[Action]) -> Result<()> {
    let refuse = |message: String| ErrorKind::InvalidAction.fail(message);
    if actions.len() > MAX_ACTIONS {
        return refuse(format!("more actions than the max allowed: {} > {MAX_ACTIONS}", actions.len()));
    }
    for (index, action) in actions.iter().enumerate() {
        let moves = action.amount().is_some();
        if !moves && action.token() == HTR {
            return refuse(format!("{} action cannot be executed on HTR token", action.kind().name()));
        }
        let clashes = |other: &&Action| other.token() == action.token() && other.amount().is_some() == moves;
        if let Some(other) = actions[..index].iter().find(clashes) {
            let fault = if other.kind() == action.kind() { "duplicate" } else { "conflicting" };
            return refuse(format!("{fault} actions for token {}", action.token().to_hex()));
        }
    }
    Ok(())
}

pub(crate) fn check_no_negative_amount(actions: &[Action]) -> Result<()> {
    match actions.iter().filter_map(Action::amount).find(|amount| *amount < 0) {
        Some(amount) => ErrorKind::InvalidContext.fail(format!("action amount must be positive, got {amount}")),
        None => Ok(()),
    }
}
