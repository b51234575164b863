//! WebSocket load, for any server on loopback. Each prints how much it got.

use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::Outcome;

type Socket = WebSocketStream<TcpStream>;

async fn open(url: &str) -> Outcome<Socket> {
    let port = url.parse::<hyper::Uri>()?.port_u16().ok_or("the URL has no port")?;
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true)?;
    let config = WebSocketConfig::default().read_buffer_size(16 << 10);
    Ok(tokio_tungstenite::client_async_with_config(url, stream, Some(config)).await?.0)
}

async fn next_result(socket: &mut Socket) -> Outcome {
    let frame = timeout(Duration::from_secs(30), socket.next()).await?.ok_or("closed")??;
    if frame.to_text()?.contains(r#""result""#) { Ok(()) } else { Err(frame.to_string().into()) }
}

/// Each socket makes one call after another.
#[tokio::main(flavor = "current_thread")]
pub async fn calls(url: &str, sockets: usize, seconds: u64) -> Outcome {
    let end = Instant::now() + Duration::from_secs(seconds);
    let caller = async |_| {
        let (mut socket, mut answered) = (open(url).await?, 0u64);
        while Instant::now() < end {
            socket.send(r#"{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber","params":[]}"#.into()).await?;
            next_result(&mut socket).await?;
            answered += 1;
        }
        Outcome::Ok(answered)
    };
    println!("{}", try_join_all((0..sockets).map(caller)).await?.iter().sum::<u64>());
    Ok(())
}

/// Each socket subscribes to `newHeads`. Prints a line when all have, and then one whenever all have had a push.
#[tokio::main(flavor = "current_thread")]
pub async fn pushes(url: &str, sockets: usize, pushes: u64) -> Outcome {
    let mut subscribers = Vec::new();
    for _ in 0..sockets {
        let mut socket = open(url).await?;
        socket.send(r#"{"jsonrpc":"2.0","id":1,"method":"eth_subscribe","params":["newHeads"]}"#.into()).await?;
        subscribers.push(socket);
    }
    for round in 0..=pushes {
        try_join_all(subscribers.iter_mut().map(next_result)).await?;
        println!("{round}");
    }
    Ok(())
}
