//! The commands that are no transaction: `token`, `label` and `restore`.

use chainsim_engine::Refusal;
use nanosim::{State, Token, TokenUid, TokenVersion, VertexId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Hathor;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewToken {
    symbol: String,
    name: Option<String>,
    version: Option<TokenVersion>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Label {
    /// Any id or address, in hex.
    id: VertexId,
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Restore {
    /// The text of a snapshot's file.
    snapshot: String,
}

impl Hathor {
    /// Makes a token known, as if a wallet had created it.
    pub(super) fn add_token(&mut self, token: Token) -> Result<TokenUid, Refusal> {
        let uid = token.wallet_uid().map_err(|error| Refusal::new(error.message()))?;
        if self.tokens.contains_key(&uid) {
            return Err(Refusal::new(format!("token {} already exists", token.name)));
        }
        self.tokens.insert(uid, token);
        Ok(uid)
    }

    pub(super) fn token(&mut self, NewToken { symbol, name, version }: NewToken) -> Result<Value, Refusal> {
        let token = Token::new(name.as_ref().unwrap_or(&symbol), &symbol, version.unwrap_or(TokenVersion::Deposit));
        Ok(json!({ "uid": self.add_token(token)? }))
    }

    pub(super) fn label(&mut self, Label { id, name }: Label) -> Result<Value, Refusal> {
        self.runner.label(id.as_bytes(), &name);
        Ok(json!({}))
    }

    /// Has the chain begin with another simulator's contracts.
    pub(super) fn restore(&mut self, Restore { snapshot }: Restore) -> Result<Value, Refusal> {
        if !self.ledger.sent.is_empty() {
            return Err(Refusal::new("this chain already has transactions: use a reset to undo them"));
        }
        let fits = |state: State| self.runner.fork(State::default()).restore(&state).map(|()| state);
        let state = State::from_text(snapshot.as_bytes()).and_then(fits);
        self.ledger.genesis = state.map_err(|error| Refusal::new(error.message()).about("snapshot"))?;
        Ok(json!({}))
    }
}
