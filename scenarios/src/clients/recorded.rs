//! From a call as its chain heard it, back to a client that makes it.

use chainsim_engine::topology::Interface;
use chainsim_engine::{Call, Object};
use chainsim_proto::{HEIGHT, SERVICE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::ClientSpec;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

impl ClientSpec {
    /// `None` if no built-in client can make the call.
    pub fn making(heard: Call, interface: Interface) -> Option<Self> {
        let mut params = heard.params.as_object().cloned().unwrap_or_default();
        let height = params.shift_remove(HEIGHT).map(|height| (HEIGHT.into(), text(&height)));
        let call = match interface {
            Interface::JsonRpc | Interface::TendermintRpc => rpc(heard.method, heard.params),
            Interface::Grpc => {
                let service = params.shift_remove(SERVICE).map(|service| text(&service) + "/").unwrap_or_default();
                rpc(service + &heard.method, params.into())
            }
            Interface::GraphQl => {
                params.retain(|key, _| ["query", "variables", "operationName"].contains(&key.as_str()));
                params.into()
            }
            Interface::Rest => rest(&heard.key(), params)?,
        };
        Some(Self { call, headers: height.into_iter().collect(), ..Self::default() })
    }
}

fn rpc(method: String, params: Value) -> Value {
    if params.is_null() { json!({ "method": method }) } else { json!({ "method": method, "params": params }) }
}

/// `route` reads `GET /path/{template}`. The parameters that its template does not name were in the query.
fn rest(route: &str, mut params: Object) -> Option<Value> {
    let ((verb, template), body) = (route.split_once(' ')?, params.shift_remove("body"));
    let encoded = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    let mut filled = |part: &str| match part.strip_prefix('{').and_then(|variable| variable.split(['=', '}']).next()) {
        Some(name) => Some(encoded(&text(&params.shift_remove(name)?))),
        None => Some(part.into()),
    };
    let path = template.split('/').map(&mut filled).collect::<Option<Vec<_>>>()?.join("/");
    let pairs = params.iter().flat_map(|(name, values)| {
        let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
        values.iter().map(|value| format!("{}={}", encoded(name), encoded(&text(value))))
    });
    let query = pairs.collect::<Vec<_>>().join("&");
    let target = if query.is_empty() { path } else { format!("{path}?{query}") };
    match verb {
        "GET" => Some(json!({ "get": target })),
        "POST" => Some(json!({ "post": target, "body": body })),
        _ => None,
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
