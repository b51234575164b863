//! One module a chain: from a provider's view of the chain and a call, to the answer.

mod btc;
pub mod classic;
mod eth;
mod fate;
pub mod graphql;
pub mod hathor;
mod lava;
mod ln;
pub mod params;
mod solana;
mod sui;
mod writer;

use chainsim_engine::chain::{Chain, Failure};
use chainsim_engine::topology::ChainSpec;
use chainsim_engine::{Object, Refusal, unknown_name};

/// What every chain of a world is built with.
#[derive(Clone, Default)]
pub struct Setup {
    /// Imitates the Python provider simulator in place of real nodes.
    pub classic: bool,
    /// The blueprints that contracts can run.
    pub library: hathor::Library,
}

/// Builds a chain from its own options in the scenario file.
type Build = fn(&Object, &Setup) -> Result<Box<dyn Chain>, Refusal>;

/// Every `kind` that a scenario can name.
#[rustfmt::skip]
const KINDS: &[(&str, Build)] = &[
    ("btc", btc::build),
    ("eth", eth::build),
    ("hathor", hathor::build),
    ("lava", lava::build),
    ("ln", ln::build),
    ("solana", solana::build),
    ("sui", sui::build),
];

pub fn build(spec: &ChainSpec, setup: &Setup) -> Result<Box<dyn Chain>, Refusal> {
    let (_, build) = KINDS.iter().find(|(kind, _)| *kind == spec.kind).ok_or_else(|| {
        let known = unknown_name(&spec.kind, KINDS.iter().map(|(kind, _)| kind));
        Refusal::of("kind", format!("unknown kind '{}': {known}", spec.kind))
    })?;
    build(&spec.options, setup).map_err(|mut refusal| {
        // A chain knows only its own options, and the name may be meant as one that every chain has.
        if let [name] = &refusal.path[..]
            && refusal.message.starts_with("unknown field")
        {
            let common = unknown_name(name, ["kind", "block_time", "start", "follows"]);
            refusal.message = format!("{refusal}. Of the fields of every chain, {common}");
        }
        refusal
    })
}

/// In the words of the JSON-RPC specification, which most nodes keep.
fn method_not_found() -> Failure {
    Failure::new(-32601, "Method not found")
}
