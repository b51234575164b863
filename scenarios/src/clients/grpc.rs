//! A Cosmos node's gRPC services, with requests and results as JSON.

use std::sync::Arc;

use bytes::{BufMut, Bytes};
use chainsim_engine::{Object, Refusal, grpc, parse, unknown_name};
use chainsim_proto::{Api, Method, SERVICE, decode, encode};
use http::header::{CONTENT_TYPE, TE};
use serde::Deserialize;
use serde_json::Value;

use super::protocol::{Protocol, Question, Wire};

pub(super) struct Grpc {
    method: &'static Method,
    /// The request, after its prefix: not compressed, and so long.
    frame: Bytes,
    question: Arc<Question>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    /// A bare name, or `package.Service/Method`.
    method: String,
    params: Option<Object>,
}

impl Grpc {
    pub fn new(call: &Value) -> Result<Self, Refusal> {
        let (Call { method: name, params }, api) = (parse(call)?, Api::whole());
        let alike: Vec<_> =
            api.methods().filter(|method| method.name() == name).map(|method| &method.path[1..]).collect();
        if alike.len() > 1 {
            return Err(Refusal::of(
                "method",
                format!("several services have '{name}'; write one of {}", alike.join(", ")),
            ));
        }
        let method = api.by_name(&name, None).ok_or_else(|| {
            let known = unknown_name(&name, api.methods().map(Method::name));
            Refusal::of("method", format!("unknown gRPC method '{name}': {known}"))
        })?;
        let message =
            encode(&method.input, &params.unwrap_or_default().into()).map_err(|why| Refusal::of("params", why))?;
        let mut heard = decode(&method.input, &message).map_err(|why| Refusal::of("params", why))?;
        heard[SERVICE] = method.service().into();
        let mut frame = vec![0];
        frame.put_u32(message.len() as u32);
        frame.extend(message);
        Ok(Self { method, frame: frame.into(), question: Question::one(method.name(), heard) })
    }
}

impl Protocol for Grpc {
    fn request(&self, _id: u64) -> http::Request<Bytes> {
        let head =
            http::Request::post(&self.method.path).header(CONTENT_TYPE, "application/grpc").header(TE, "trailers");
        head.body(self.frame.clone()).expect("a method's path is a URL's")
    }

    fn question(&self) -> Arc<Question> {
        self.question.clone()
    }

    fn read(&self, _id: u64, reply: &Wire) -> Result<Bytes, String> {
        let status = tonic::Status::from_header_map(&reply.successful()?.headers).ok_or("the reply has no status")?;
        if status.code() != tonic::Code::Ok {
            return Err(format!("{}: {}", grpc::name(status.code() as i64), status.message()));
        }
        let result = reply.body.get(5..).and_then(|message| decode(&self.method.output, message).ok());
        Ok(result.ok_or_else(|| format!("the reply is not a {}", self.method.output.name()))?.to_string().into())
    }

    fn needs_http2(&self) -> bool {
        true
    }
}
