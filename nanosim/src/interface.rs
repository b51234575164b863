//! What a blueprint declares: its fields and its methods.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::types::normalize_args;
use crate::{ActionKind, Args, ErrorKind, Names, Result, Type, Value, decode_args};

pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const FALLBACK: &str = "fallback";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MethodKind {
    Public,
    View,
    Fallback,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub name: Arc<str>,
    pub kind: MethodKind,
    pub params: Vec<(String, Type)>,
    pub returns: Type,
    pub allowed_actions: Vec<ActionKind>,
    pub allow_reentrancy: bool,
    pub doc: Option<String>,
    /// Why the chain, which loads this method, cannot call it: a default value, for one.
    pub defect: Option<String>,
}

impl Method {
    pub fn new(name: &str, kind: MethodKind) -> Self {
        Self {
            name: name.into(),
            kind,
            params: Vec::new(),
            returns: Type::None,
            allowed_actions: Vec::new(),
            allow_reentrancy: false,
            doc: None,
            defect: None,
        }
    }

    pub fn public(name: &str) -> Self {
        Self::new(name, MethodKind::Public)
    }

    pub fn view(name: &str) -> Self {
        Self::new(name, MethodKind::View)
    }

    pub fn fallback() -> Self {
        Self::new(FALLBACK, MethodKind::Fallback)
    }

    pub fn param(mut self, name: &str, ty: Type) -> Self {
        self.params.push((name.into(), ty));
        self
    }

    pub fn returns(self, returns: Type) -> Self {
        Self { returns, ..self }
    }

    pub fn allow(mut self, action: ActionKind) -> Self {
        self.allowed_actions.push(action);
        self
    }

    pub fn reentrant(self) -> Self {
        Self { allow_reentrancy: true, ..self }
    }

    /// Reads arguments from a JSON array, or from an object that names them.
    pub fn args_from_json(&self, json: &Json, names: Names) -> Result<Vec<Value>> {
        let given: Vec<_> = match json {
            Json::Array(items) => items.iter().map(Some).collect(),
            Json::Object(named) if named.len() == self.params.len() => {
                self.params.iter().map(|(name, _)| named.get(name)).collect()
            }
            _ => return ErrorKind::Type.fail(format!("{self} cannot take {json}")),
        };
        if given.len() != self.params.len() {
            return ErrorKind::Type.fail(format!("{self} takes {} arguments, got {}", self.params.len(), given.len()));
        }
        let read = |((name, ty), json): (&(String, Type), Option<&Json>)| {
            let json = json.ok_or_else(|| self.missing(name))?;
            ty.from_json(json, names).map_err(|error| error.prefixed(format_args!("argument `{name}`")))
        };
        self.params.iter().zip(given).map(read).collect()
    }

    /// Puts arguments in the order of the parameters, and checks them.
    pub fn bind(&self, args: &Args) -> Result<Vec<Value>> {
        if let Some(bytes) = &args.raw {
            return decode_args(self.params.iter().map(|(_, ty)| ty), bytes);
        }
        let (positional, named) = (&args.positional, &args.named);
        if positional.len() > self.params.len() {
            return ErrorKind::Type.fail(format!("too many arguments: {self} got {}", positional.len()));
        }
        for (name, _) in named {
            let fault = match self.params.iter().position(|(param, _)| param == name) {
                None => "an unexpected keyword argument",
                Some(index) if index < positional.len() => "multiple values for argument",
                Some(_) => continue,
            };
            return ErrorKind::Type.fail(format!("{}() got {fault} '{name}'", self.name));
        }
        if self.params.is_empty() {
            return Ok(Vec::new());
        }
        let by_name = self.params[positional.len()..].iter().map(|(param, _)| {
            named.iter().find(|(name, _)| name == param).map(|(_, value)| value).ok_or_else(|| self.missing(param))
        });
        by_name.clone().try_for_each(|value| value.map(drop))?;
        normalize_args(&self.params, positional.iter().map(Ok).chain(by_name))
    }

    fn missing(&self, param: &str) -> crate::Error {
        ErrorKind::Type.error(format!("{}() missing required argument: '{param}'", self.name))
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let params: Vec<_> = self.params.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        write!(f, "{}({})", self.name, params.join(", "))
    }
}

#[derive(Debug)]
pub struct Interface {
    pub name: String,
    pub doc: Option<String>,
    fields: Vec<(String, Type)>,
    methods: Vec<Arc<Method>>,
    /// Each name on the blueprint, with its index when it is a method.
    members: FxHashMap<String, Option<usize>>,
    layout: Arc<str>,
}

impl Interface {
    /// `private` names what else the blueprint has, such as helper methods: a call to one does not fall back.
    pub fn new(name: &str, fields: Vec<(String, Type)>, methods: Vec<Method>, private: Vec<String>) -> Result<Self> {
        let refuse = |message: String| ErrorKind::BlueprintSyntax.fail(message);
        if let Some((field, ty)) = fields.iter().find(|(_, ty)| !ty.fits_field()) {
            return refuse(format!("unsupported field type: `{field}: {ty}`"));
        }
        if !methods.iter().any(|method| &*method.name == INITIALIZE && method.kind == MethodKind::Public) {
            return refuse(format!("blueprint {name} requires a public method called `{INITIALIZE}`"));
        }
        let mut members: FxHashMap<_, _> = private.into_iter().map(|name| (name, None)).collect();
        members.extend(fields.iter().map(|(name, _)| (name.clone(), None)));
        members.extend(methods.iter().enumerate().map(|(index, method)| (method.name.to_string(), Some(index))));
        let layout: Vec<_> = fields.iter().map(|(field, ty)| format!("{field}: {ty:#}")).collect();
        Ok(Self {
            name: name.into(),
            doc: None,
            layout: format!("{name}({})", layout.join(", ")).into(),
            fields,
            methods: methods.into_iter().map(Arc::new).collect(),
            members,
        })
    }

    pub fn fields(&self) -> &[(String, Type)] {
        &self.fields
    }

    pub fn methods(&self) -> &[Arc<Method>] {
        &self.methods
    }

    pub fn method(&self, name: &str) -> Option<&Arc<Method>> {
        Some(&self.methods[(*self.members.get(name)?)?])
    }

    /// The name and fields. Storage written under one layout means nothing under another.
    pub(crate) fn layout(&self) -> &Arc<str> {
        &self.layout
    }

    /// The index of the method that a call of `kind` to `name` runs.
    pub(crate) fn resolve(&self, name: &str, kind: MethodKind, may_fall_back: bool) -> Result<usize> {
        let is_view = kind == MethodKind::View;
        let index = match self.members.get(name) {
            Some(&Some(index)) if self.methods[index].kind == kind => index,
            Some(_) => {
                let kind = if is_view { "view" } else { "public" };
                return ErrorKind::InvalidMethodCall.fail(format!("method `{name}` is not a {kind} method"));
            }
            None => match self.members.get(FALLBACK) {
                Some(&Some(index)) if may_fall_back => index,
                _ if is_view => return ErrorKind::MethodNotFound.fail(format!("method `{name}` not found")),
                _ => {
                    let why = if may_fall_back { "no fallback is provided" } else { "fallback is forbidden" };
                    return ErrorKind::MethodNotFound.fail(format!("method `{name}` not found and {why}"));
                }
            },
        };
        match &self.methods[index].defect {
            Some(defect) => ErrorKind::Type.fail(format!("{}.{name} cannot be called: {defect}", self.name)),
            None => Ok(index),
        }
    }
}
