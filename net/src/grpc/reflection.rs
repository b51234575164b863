//! Server reflection, by which a router or `grpcurl` learns the messages.

use std::sync::OnceLock;

use chainsim_proto::{Api, DESCRIPTORS};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use tonic_reflection::server::Builder;
use tower_service::Service;

use super::Response;
use crate::Style;

const V1: &str = "grpc.reflection.v1.ServerReflection";
const V1_ALPHA: &str = "grpc.reflection.v1alpha.ServerReflection";

type Request = http::Request<Incoming>;
type Reflect = Box<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>;

/// What answers a service, if it is one of reflection's. `api` is always the same for one style.
pub(super) fn find(service: &str, api: &Api, style: Style) -> Option<&'static Reflect> {
    static BUILT: [[OnceLock<Reflect>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    let versions: &[_] = if style == Style::Classic { &[V1_ALPHA] } else { &[V1_ALPHA, V1] };
    let version = versions.iter().position(|version| *version == service)?;
    Some(BUILT[style as usize][version].get_or_init(|| {
        let sets = [
            DESCRIPTORS,
            tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
            tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
        ];
        let builder = sets.into_iter().fold(Builder::configure(), Builder::register_encoded_file_descriptor_set);
        let builder =
            api.services().iter().chain(versions).fold(builder, |builder, name| builder.with_service_name(*name));
        let built = if service == V1 { builder.build_v1().map(boxed) } else { builder.build_v1alpha().map(boxed) };
        built.expect("the build compiled these descriptors")
    }))
}

fn boxed<S>(service: S) -> Reflect
where
    S: Service<Request, Response = Response, Error = std::convert::Infallible, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    Box::new(move |request| service.clone().call(request).map(|Ok(response)| response).boxed())
}
