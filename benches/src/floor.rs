//! Bare hyper with a fixed reply: what a request costs before any model.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::Outcome;

pub async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin) {
    let fixed = service_fn(async |request: Request<Incoming>| {
        request.into_body().collect().await?;
        let mut response =
            Response::new(Full::new(Bytes::from_static(br#"{"jsonrpc":"2.0","id":1,"result":"0x1312d00"}"#)));
        response.headers_mut().insert("content-type", hyper::header::HeaderValue::from_static("application/json"));
        Ok::<_, hyper::Error>(response)
    });
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), fixed).await;
}

/// On one thread, which gets the most out of a CPU-second.
#[tokio::main(flavor = "current_thread")]
pub async fn serve(port: u16) -> Outcome {
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(answer(stream));
    }
}
