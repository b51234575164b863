//! The POST routes.

use std::time::Duration;

use chainsim_engine::{Applied, Command, Object, Refusal, Reset, SetFaults, parse};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Asked, reports};
use crate::{CommandError, Server, Style};

pub(super) async fn route(server: &Server, asked: &Asked) -> Option<Result<Answer, Refusal>> {
    let body = &asked.body;
    // The Python simulator passes over other keys. By default a misspelt `pool` must not reset every pool.
    let only = |keys: &[&str]| -> Object {
        let kept = |key: &String| server.options.style != Style::Classic || keys.contains(&key.as_str());
        body.clone().into_iter().filter(|(key, _)| kept(key)).collect()
    };
    let reset = |faults, history| {
        let Scope { pool } = read(&only(&["pool"]))?;
        Ok(Command::Reset(Reset { pool, faults, chains: faults, history }))
    };
    let (command, status) = match asked.path.strip_prefix('/')? {
        "scenario" => (scenario(server, body), "ok"),
        "reset" => (reset(true, false), "scenario reset"),
        "history/clear" => (reset(false, true), "history cleared"),
        "reset/all" => (reset(true, true), "scenario reset and history cleared"),
        "advance" => (read(&only(&["chain", "head", "pool", "blocks", "per_second"])).map(Command::Advance), "ok"),
        "reorg" => (read(body).map(Command::Reorg), "ok"),
        "ws/emit" => return Some(emit(server, body).await),
        "time/advance" => return Some(advance_time(server, body).await),
        verb if server.model.topology().chains.values().any(|chain| chain.profile.commands.contains(&verb)) => {
            (Ok(Command::Chain { verb: verb.into(), body: body.clone() }), "ok")
        }
        _ => return None,
    };
    Some(async { apply(server, &command?, status).await }.await)
}

fn read<T: serde::de::DeserializeOwned>(body: &Object) -> Result<T, Refusal> {
    parse(&Value::Object(body.clone()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scope {
    pool: Option<String>,
}

fn scenario(server: &Server, body: &Object) -> Result<Command, Refusal> {
    if !body.get("providers").is_some_and(Value::is_object) {
        return Err(Refusal::new(
            r#"providers must be an object, such as {"providers": {"pool:pid": {"mode": "down"}}}"#,
        ));
    }
    let set: SetFaults = read(body)?;
    Ok(Command::Scenario(SetFaults { ttl_ms: set.ttl_ms.or(Some(server.options.ttl_ms)), ..set }))
}

async fn apply(server: &Server, command: &Command, status: &str) -> Result<Answer, Refusal> {
    let (code, first, Applied { reply, warnings }) = match server.apply(command).await {
        Ok(applied) => (200, ("status".into(), json!(status)), applied),
        Err(CommandError::Stuck { why, applied }) => (500, ("error".into(), json!(why)), applied),
        Err(CommandError::Refused(refusal)) => return Err(refusal),
    };
    let warnings = (!warnings.is_empty()).then(|| ("warnings".into(), json!(warnings)));
    Ok(Answer::new(code, &[first].into_iter().chain(reply).chain(warnings).collect::<Object>()))
}

async fn emit(server: &Server, body: &Object) -> Result<Answer, Refusal> {
    let subscription_id = match body.get("subscription_id") {
        Some(Value::String(id)) if !id.is_empty() => id.clone(),
        Some(Value::Number(id)) => id.to_string(),
        _ => return Err(Refusal::new("subscription_id is required")),
    };
    let command = Command::Emit { subscription_id, event: body.get("event").cloned().unwrap_or_else(|| json!({})) };
    // The engine says which of the two fields it cannot take: an unknown id, or an event too many.
    let status = |refusal: &Refusal| if refusal.path == ["event"] { 503 } else { 404 };
    Ok(apply(server, &command, "emitted").await.unwrap_or_else(|refusal| Answer::error(status(&refusal), refusal)))
}

async fn advance_time(server: &Server, body: &Object) -> Result<Answer, Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct By {
        ms: u64,
    }
    let By { ms } = read(body)?;
    match server.advance_time(Duration::from_millis(ms)).await {
        Err(refusal) if !server.model.clock().is_manual() => Ok(Answer::error(409, refusal)),
        advanced => advanced.map(|()| reports::time(server)),
    }
}
