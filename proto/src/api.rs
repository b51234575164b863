//! The methods that a node serves, and how a gRPC path or a REST route names one.

use std::sync::LazyLock;

use indexmap::IndexMap;
use matchit::Router;
use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor, MethodDescriptor};
use serde_json::{Value, json};

use crate::json::{MAX_DEPTH, set_from_url};
use crate::{POOL, decode, encode};

/// The key of a gRPC call's parameters that names its service, since a bare method name may be in several.
pub const SERVICE: &str = "@service";
/// The header, and the key of a call's parameters, that asks for the state as of a height.
pub const HEIGHT: &str = "x-cosmos-block-height";

pub struct Method {
    /// As gRPC names it: `/package.Service/Method`.
    pub path: String,
    /// As REST names it: `<VERB> <path template>`.
    pub route: String,
    pub input: MessageDescriptor,
    pub output: MessageDescriptor,
    descriptor: MethodDescriptor,
}

impl Method {
    /// `None` if it has no REST route, as with the services that only route a transaction's messages.
    fn new(descriptor: MethodDescriptor) -> Option<Self> {
        let options = descriptor.options();
        let rule = options.get_extension(&POOL.get_extension_by_name("google.api.http")?);
        let rule = rule.as_message()?;
        let verb = ["get", "post"].into_iter().find(|verb| rule.has_field_by_name(verb))?;
        Some(Self {
            path: format!("/{}/{}", descriptor.parent_service().full_name(), descriptor.name()),
            route: format!("{} {}", verb.to_uppercase(), rule.get_field_by_name(verb)?.as_str()?),
            input: descriptor.input(),
            output: descriptor.output(),
            descriptor,
        })
    }

    pub fn name(&self) -> &str {
        self.descriptor.name()
    }

    pub fn service(&self) -> &str {
        &self.path[1..self.path.len() - self.name().len() - 1]
    }

    pub fn verb(&self) -> &str {
        self.route.split(' ').next().unwrap_or_default()
    }

    pub fn template(&self) -> &str {
        &self.route[self.verb().len() + 1..]
    }

    /// An encoded reply without one of its top-level fields, if it has that field.
    pub fn without(&self, reply: &[u8], field: &str) -> Option<Vec<u8>> {
        let mut reply = DynamicMessage::decode(self.output.clone(), reply).ok()?;
        reply.take_field_by_name(field).map(|_| reply.encode_to_vec())
    }

    /// The request that a REST call's parameters spell, as [`decode`] would give it. A POST's is under `body`.
    pub fn request_from_rest(&self, params: &Value) -> Result<Value, String> {
        let mut request = params.get("body").filter(|_| self.verb() == "POST").cloned().unwrap_or_else(|| json!({}));
        let fields = params.as_object().into_iter().flatten();
        for (path, sent) in fields.filter(|(path, _)| path.split('.').count() < MAX_DEPTH) {
            set_from_url(&self.input, &mut request, path, sent);
        }
        decode(&self.input, &encode(&self.input, &request)?)
    }
}

/// A set of methods.
#[derive(Default)]
pub struct Api {
    by_path: IndexMap<&'static str, &'static Method>,
    by_name: IndexMap<&'static str, Vec<&'static Method>>,
    by_route: IndexMap<&'static str, &'static Method>,
    by_verb: IndexMap<&'static str, Router<&'static Method>>,
}

static METHODS: LazyLock<Vec<Method>> = LazyLock::new(|| {
    POOL.services().flat_map(|service| service.methods().filter_map(Method::new).collect::<Vec<_>>()).collect()
});

impl Api {
    /// Every method that the descriptors have.
    pub fn whole() -> &'static Self {
        static WHOLE: LazyLock<Api> = LazyLock::new(|| Api::of(|_| true));
        &WHOLE
    }

    /// The routes of the Python provider simulator.
    pub fn classic_rest() -> &'static Self {
        const ROUTES: [&str; 7] = [
            "GetLatestBlock",
            "GetBlockByHeight",
            "GetNodeInfo",
            "AllBalances",
            "Validators",
            "Simulate",
            "BroadcastTx",
        ];
        static REST: LazyLock<Api> = LazyLock::new(|| Api::of(|method| ROUTES.contains(&method.name())));
        &REST
    }

    /// Its gRPC methods.
    pub fn classic_grpc() -> &'static Self {
        const METHODS: [&str; 3] = ["GetLatestBlock", "GetNodeInfo", "AllBalances"];
        static GRPC: LazyLock<Api> = LazyLock::new(|| Api::of(|method| METHODS.contains(&method.name())));
        &GRPC
    }

    fn of(keep: impl Fn(&Method) -> bool) -> Self {
        let mut api = Self::default();
        for method in METHODS.iter().filter(|method| keep(method)) {
            api.by_path.insert(&method.path, method);
            api.by_name.entry(method.name()).or_default().push(method);
            api.by_route.insert(&method.route, method);
            // The SDK has two templates that differ only in a variable's name. The first gets their requests.
            _ = api.by_verb.entry(method.verb()).or_default().insert(method.template(), method);
        }
        api
    }

    pub fn methods(&self) -> impl Iterator<Item = &'static Method> {
        self.by_path.values().copied()
    }

    /// In the order of their methods, each once.
    pub fn services(&self) -> Vec<&'static str> {
        let mut services: Vec<_> = self.methods().map(Method::service).collect();
        services.dedup();
        services
    }

    pub fn by_path(&self, path: &str) -> Option<&'static Method> {
        self.by_path.get(path).copied()
    }

    /// By a full path, or by a bare name in `service`, or else in the first service that has it.
    pub fn by_name(&self, name: &str, service: Option<&str>) -> Option<&'static Method> {
        let mut named = self.by_name.get(name).into_iter().flatten().copied();
        let found = named.find(|method| service.is_none_or(|name| method.service() == name));
        found.or_else(|| self.by_path.get(format!("/{}", name.trim_start_matches('/')).as_str()).copied())
    }

    pub fn by_route(&self, route: &str) -> Option<&'static Method> {
        self.by_route.get(route).copied()
    }

    /// The method that a REST request reaches, and its template's variables, still percent-encoded.
    pub fn resolve<'a>(&'a self, verb: &str, path: &'a str) -> Option<(&'static Method, Vec<(&'a str, &'a str)>)> {
        let found = self.by_verb.get(verb)?.at(path.strip_suffix('/').unwrap_or(path)).ok()?;
        Some((*found.value, found.params.iter().collect()))
    }
}
