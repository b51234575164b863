//! Reads the store directly, so that a test sees it even while the router is cut off.

use std::collections::BTreeSet;
use std::io;
use std::str::FromStr;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, IntoConnectionInfo, RedisConnectionInfo, RedisResult, cmd, pipe};
use serde_json::{Value, json};

/// How long the store may take to accept a connection, or to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// Keys are scanned, read and removed so many at a time.
const BATCH: usize = 500;

pub(super) struct Store {
    pub host: String,
    pub port: u16,
    login: RedisConnectionInfo,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}

fn number<T: FromStr>(name: &str, default: T, expected: &str) -> io::Result<T> {
    let Some(text) = variable(name) else { return Ok(default) };
    text.trim().parse().map_err(|_| io::Error::other(format!("{name} must be {expected}, and is '{text}'")))
}

impl Store {
    pub fn from_environment() -> io::Result<Self> {
        let db = number("SIM_RESP_STORE_DB", 0u32, "the number of a database")?;
        let mut login = RedisConnectionInfo::default().set_db(db.into()).set_skip_set_lib_name();
        if let Some(username) = variable("SIM_RESP_STORE_USERNAME") {
            login = login.set_username(username);
        }
        if let Some(password) = variable("SIM_RESP_STORE_PASSWORD") {
            login = login.set_password(password);
        }
        let host = variable("SIM_RESP_STORE_HOST").map_or("resp-cache".into(), |host| host.trim().into());
        Ok(Self { host, port: number("SIM_RESP_STORE_PORT", 6379, "a port")?, login })
    }

    pub fn target(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let address = (self.host.trim_matches(['[', ']']), self.port).into_connection_info()?;
        let limits = AsyncConnectionConfig::new().set_connection_timeout(Some(PATIENCE));
        let client = Client::open(address.set_redis_settings(self.login.clone()))?;
        client.get_multiplexed_async_connection_with_config(&limits.set_response_timeout(Some(PATIENCE))).await
    }

    pub async fn ping(&self) -> RedisResult<()> {
        cmd("PING").exec_async(&mut self.connect().await?).await
    }

    /// Each matching key with its value and its seconds to live. A value that is no string is null.
    pub async fn entries(&self, pattern: &str) -> RedisResult<Vec<Value>> {
        const GONE: i64 = -2;
        let (mut store, mut entries) = (self.connect().await?, Vec::new());
        for keys in scan(&mut store, pattern).await?.chunks(BATCH) {
            let values: Vec<Option<Vec<u8>>> = cmd("MGET").arg(keys).query_async(&mut store).await?;
            let mut lifetimes = pipe();
            let lifetimes = keys.iter().fold(&mut lifetimes, |asked, key| asked.ttl(key));
            let lifetimes: Vec<i64> = lifetimes.query_async(&mut store).await?;
            for ((key, value), ttl) in keys.iter().zip(values).zip(lifetimes).filter(|(_, ttl)| *ttl != GONE) {
                let value = value.as_deref().map(String::from_utf8_lossy);
                entries.push(json!({ "key": String::from_utf8_lossy(key), "value": value, "ttl": ttl }));
            }
        }
        Ok(entries)
    }

    /// Removes the matching keys, and counts them.
    pub async fn remove(&self, pattern: &str) -> RedisResult<u64> {
        let (mut store, mut removed) = (self.connect().await?, 0);
        for keys in scan(&mut store, pattern).await?.chunks(BATCH) {
            removed += cmd("DEL").arg(keys).query_async::<u64>(&mut store).await?;
        }
        Ok(removed)
    }
}

/// The matching keys, sorted and each once.
async fn scan(store: &mut MultiplexedConnection, pattern: &str) -> RedisResult<Vec<Vec<u8>>> {
    let mut scan = cmd("SCAN");
    scan.cursor_arg(0).arg("MATCH").arg(pattern).arg("COUNT").arg(BATCH);
    let (mut found, mut keys) = (scan.iter_async::<Vec<u8>>(store).await?, BTreeSet::new());
    while let Some(key) = found.next_item().await {
        keys.insert(key?);
    }
    Ok(keys.into_iter().collect())
}
