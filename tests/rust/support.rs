//! What the tests share: both transports, and a few ways to talk to a world.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use bytes::Bytes;
use chainsim::{Scenario, Stream, Value, World, json};
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

pub const HEAD: &str = "0x1312d00";

/// Runs a test in virtual time and then on real ports, and gives both results.
pub fn on_both<T>(scenario: &Scenario, test: impl AsyncFn(World) -> T) -> [T; 2] {
    let simulated = scenario.simulate(&test);
    let world = scenario.serve().unwrap();
    [simulated, world.block_on(test(world.clone()))]
}

pub fn eth(providers: usize) -> Scenario {
    Scenario::pool("eth", providers).unwrap()
}

pub fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// One request through hyper's own client.
pub async fn request(world: &World, verb: &str, url: &str, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Reply {
    let request = headers.iter().fold(http::Request::builder(), |request, (name, value)| request.header(*name, *value));
    let request = request.method(verb).uri(url).body(Full::new(body.into())).unwrap();
    let (head, body) = world.http_client().request(request).await.unwrap().into_parts();
    let body = String::from_utf8_lossy(&body.collect().await.unwrap().to_bytes()).into();
    Reply { status: head.status.as_u16(), headers: head.headers, body }
}

pub async fn post(world: &World, provider: &str, body: &Value) -> Reply {
    request(world, "POST", &world.url(provider).unwrap(), &[], body.to_string()).await
}

pub fn rpc(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

/// A GET of the control API, which must succeed.
pub async fn get(world: &World, path: &str) -> Value {
    let reply = request(world, "GET", &(world.control_url() + path), &[], "").await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.json()
}

/// A POST to the control API.
pub async fn control(world: &World, path: &str, body: Value) -> Reply {
    request(world, "POST", &(world.control_url() + path), &[], body.to_string()).await
}

/// Sets a provider's fields through the control API, which must accept them.
pub async fn set(world: &World, provider: &str, fields: Value) {
    let reply = control(world, "/scenario", json!({ "providers": { provider: fields } })).await;
    assert_eq!(reply.status, 200, "{reply:?}");
}

/// The text of a POST that asks for the connection to close after it.
pub fn raw_post(body: &str) -> String {
    format!("POST / HTTP/1.1\r\nHost: sim\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

/// A stream on which `text` has been sent.
pub async fn send(world: &World, url: &str, text: &str) -> Stream {
    let mut stream = world.connect(url).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

/// Every byte until the connection ends. The caller's address, which differs by transport, reads `IP`.
pub async fn read_to_end(mut stream: Stream) -> String {
    let mut bytes = Vec::new();
    let end =
        stream.read_to_end(&mut bytes).await.map_or_else(|error| format!("<{}>", error.kind()), |_| String::new());
    String::from_utf8_lossy(&bytes).replace("=127.0.0.1", "=IP").replace("=10.0.0.2", "=IP") + &end
}

/// Waits until something holds that takes a moment on real ports.
pub async fn eventually(holds: impl AsyncFn() -> bool) {
    for _ in 0..2000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(ms(5)).await;
    }
    panic!("it did not come to hold");
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn example(name: &str) -> PathBuf {
    repository().join("scenarios/examples").join(name)
}

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_chainsim"))
}

/// Runs the command, and gives its exit status and all that it printed.
pub fn chainsim(arguments: &[&dyn AsRef<std::ffi::OsStr>]) -> (i32, String) {
    let Output { status, stdout, stderr } = command().args(arguments).output().unwrap();
    (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

/// How often this thread has panicked since the first call. A runtime swallows the panics of its tasks.
pub fn panics_on_this_thread() -> usize {
    thread_local!(static PANICS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    static COUNTING: std::sync::Once = std::sync::Once::new();
    COUNTING.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICS.set(PANICS.get() + 1);
            report(panic);
        }));
    });
    PANICS.get()
}
