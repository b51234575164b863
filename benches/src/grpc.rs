//! gRPC load for any server on loopback, and bare tonic with a fixed reply to compare with.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{BufMut, Bytes};
use futures_util::future::{BoxFuture, try_join_all};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;
use tokio::time::Instant;
use tonic::body::Body;
use tonic::server::{Grpc, UnaryService};
use tonic_prost::ProstCodec;

use crate::Outcome;

/// Answers any method with one message of bytes, as a generated tonic server would.
#[derive(Clone)]
struct Fixed(Bytes);

impl UnaryService<()> for Fixed {
    type Response = Bytes;
    type Future = Ready<Result<tonic::Response<Bytes>, tonic::Status>>;

    fn call(&mut self, _: tonic::Request<()>) -> Self::Future {
        ready(Ok(tonic::Response::new(self.0.clone())))
    }
}

impl tower_service::Service<Request<Body>> for Fixed {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let fixed = self.clone();
        Box::pin(async move { Ok(Grpc::new(ProstCodec::default()).unary(fixed, request).await) })
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn floor(reply_bytes: usize, port: u16) -> Outcome {
    let fixed = Fixed(vec![1; reply_bytes].into());
    Ok(tonic::transport::Server::builder().serve(([127, 0, 0, 1], port).into(), fixed).await?)
}

async fn open(url: &hyper::Uri) -> Outcome<SendRequest<Full<Bytes>>> {
    let stream = TcpStream::connect(("127.0.0.1", url.port_u16().ok_or("the URL has no port")?)).await?;
    stream.set_nodelay(true)?;
    let (sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

/// Each connection makes one call after another. Prints how many were answered, and the size of a reply.
///
/// With a `height` above 0 the request holds a height, which falls with each call, so that no two are alike.
#[tokio::main(flavor = "current_thread")]
pub async fn calls(url: hyper::Uri, height: u64, connections: usize, seconds: u64) -> Outcome {
    let (end, answered, size) =
        (Instant::now() + Duration::from_secs(seconds), &std::cell::Cell::new(0), &std::cell::Cell::new(0));
    let next = &std::cell::Cell::new(height);
    let caller = async |_| {
        let mut sender = open(&url).await?;
        while Instant::now() < end {
            // A lone integer is field 1 of its message, as is the height of `GetBlockByHeight`.
            let message = prost::Message::encode_to_vec(&next.replace(next.get().saturating_sub(1)));
            let mut frame = vec![0];
            frame.put_u32(message.len() as u32);
            frame.extend(message);
            let head = Request::post(&url).header("content-type", "application/grpc").header("te", "trailers");
            let reply = sender.send_request(head.body(frame.into())?).await?.into_body().collect().await?;
            if reply.trailers().is_none_or(|trailers| trailers["grpc-status"] != "0") {
                return Err("a call failed".into());
            }
            size.set(reply.to_bytes().len() - 5);
            answered.update(|answered| answered + 1);
        }
        Outcome::Ok(())
    };
    try_join_all((0..connections).map(caller)).await?;
    println!("{} {}", answered.get(), size.get());
    Ok(())
}
