//! `nano_contract/blueprint/info`: what a blueprint declares.

use chainsim_engine::Object;
use chainsim_engine::chain::{Answer, Payload};
use nanosim::{BlueprintId, Method, MethodKind, Type};
use serde_json::{Value, json};

use super::{Asked, refuse};

pub(super) fn info(asked: &Asked) -> Answer {
    let text = asked.required("blueprint_id")?;
    let id = const_hex::decode_to_array(text).map_err(|_| refuse(400, format!("Invalid id: {text}")))?;
    let blueprint = asked.chain.runner.blueprint(BlueprintId::from(id));
    let blueprint = blueprint.map_err(|_| refuse(404, format!("Blueprint not found: {text}")))?;
    let interface = blueprint.interface();
    let methods = |kind| {
        let methods = interface.methods().iter().filter(|method| method.kind == kind);
        let mut methods: Object = methods.map(|method| (method.name.to_string(), signature(method))).collect();
        methods.sort_keys();
        methods
    };
    let attributes: Object = interface.fields().iter().map(|(name, ty)| (name.clone(), type_name(ty).into())).collect();
    Ok(Payload::json(&json!({
        "id": text, "name": interface.name, "attributes": attributes, "public_methods": methods(MethodKind::Public),
        "view_methods": methods(MethodKind::View), "docstring": interface.doc.as_deref().map(cleaned),
    })))
}

fn signature(method: &Method) -> Value {
    let args: Value = method.params.iter().map(|(name, ty)| json!({ "name": name, "type": type_name(ty) })).collect();
    json!({ "args": args, "return_type": type_name(&method.returns), "docstring": method.doc.as_deref().map(cleaned) })
}

/// As `inspect.getdoc` gives it: without the indentation that its later lines share.
fn cleaned(doc: &str) -> String {
    let later = || doc.lines().skip(1);
    let indents =
        later().filter(|line| !line.trim().is_empty()).map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    let lines = doc.lines().take(1).chain(later().map(|line| line.get(indent..).unwrap_or_default()));
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::None => "null".into(),
        Type::Optional(inner) => format!("{}?", type_name(inner)),
        Type::Tuple(items) => format!("tuple[{}]", items.iter().map(type_name).collect::<Vec<_>>().join(", ")),
        Type::Repeated(item) => format!("tuple[{}, ...]", type_name(item)),
        Type::Signed(inner) => format!("SignedData[{}]", type_name(inner)),
        Type::List(item) => format!("list[{}]", type_name(item)),
        Type::Set(member) => format!("set[{}]", type_name(member)),
        Type::FrozenSet(_) => "frozenset".into(),
        Type::Dict(entry) => format!("dict[{}, {}]", type_name(&entry.0), type_name(&entry.1)),
        plain => plain.to_string(),
    }
}
