//! Unary calls whose messages stay bytes, since what they hold is the business of a chain or a cache.

use bytes::{Buf, BufMut, Bytes};
use futures_util::stream::{self, BoxStream, StreamExt};
use http::Uri;
use hyper::body::Incoming;
use hyper_util::client::legacy;
use hyper_util::rt::TokioExecutor;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::ServerStreamingService;
use tonic::{Request, Status};

use super::pieces::InPieces;
use crate::Connector;

pub(crate) type Response = http::Response<tonic::body::Body>;

/// A status alone; or headers, and then at most one message and a status. A status of `OK` carries trailers.
pub(crate) type Reply = Result<tonic::Response<BoxStream<'static, Result<Bytes, Status>>>, Status>;

/// A reply that is one message.
pub(crate) fn message(bytes: Bytes) -> Reply {
    Ok(tonic::Response::new(stream::iter([Ok(bytes)]).boxed()))
}

/// Reads a call's one message, and sends the reply that `answer` makes of it.
pub(crate) async fn serve_unary<F: Future<Output = Reply>>(
    request: http::Request<Incoming>,
    answer: impl FnOnce(Bytes) -> F,
) -> Response {
    struct Once<A>(Option<A>);

    impl<F: Future<Output = Reply>, A: FnOnce(Bytes) -> F> ServerStreamingService<Bytes> for Once<A> {
        type Response = Bytes;
        type ResponseStream = BoxStream<'static, Result<Bytes, Status>>;
        type Future = F;

        fn call(&mut self, request: Request<Bytes>) -> F {
            self.0.take().expect("tonic calls a service once for each request")(request.into_inner())
        }
    }

    let response = tonic::server::Grpc::new(Raw).server_streaming(Once(Some(answer)), request).await;
    response.map(|body| tonic::body::Body::new(InPieces::new(body)))
}

/// Calls gRPC servers on any network, and keeps a connection to each.
#[derive(Clone)]
pub struct Client(legacy::Client<Connector, tonic::body::Body>);

impl Client {
    pub fn new(connector: Connector) -> Self {
        Self(legacy::Client::builder(TokioExecutor::new()).http2_only(true).pool_idle_timeout(None).build(connector))
    }

    /// `path` is `/package.Service/Method`.
    pub async fn call(&self, url: Uri, path: &str, request: Request<Bytes>) -> Result<tonic::Response<Bytes>, Status> {
        let path = path.try_into().map_err(|_| Status::invalid_argument(format!("'{path}' is not a method's path")))?;
        tonic::client::Grpc::with_origin(self.0.clone(), url).unary(request, path, Raw).await
    }
}

struct Raw;

impl Raw {
    /// Most messages are short, and tonic's buffers grow when one is not.
    fn buffers() -> BufferSettings {
        BufferSettings::new(256, 32 << 10)
    }
}

impl Codec for Raw {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        Self::buffers()
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }

    fn buffer_settings(&self) -> BufferSettings {
        Self::buffers()
    }
}
