//! A deterministic simulator of blockchains, their RPC providers and their faults.
//!
//! A [`Scenario`] describes a world. It starts as a [`World`] in virtual time, on real ports, or inside a
//! `turmoil::Sim`, and behaves alike in all three.
//!
//! ```
//! use std::time::Duration;
//! use chainsim::{Fault, Scenario, json};
//!
//! Scenario::pool("eth", 2)?.seed(7).simulate(async |world| {
//!     world.set("eth:1", Fault::hang()).await?;
//!     let call = |provider| world.call(provider, "eth_blockNumber", json!([]));
//!     assert!(tokio::time::timeout(Duration::from_secs(5), call("eth:1")).await.is_err());
//!     assert_eq!(call("eth:2").await?, "0x1312d00");
//!     Ok::<_, chainsim::Error>(())
//! })?;
//! # Ok::<_, chainsim::Error>(())
//! ```
//!
//! Your own client reaches the providers through [`World::connector`] or [`World::connect`].

pub mod cli;
mod clients;
mod drivers;
mod error;
mod expect;
mod explore;
mod fault;
mod file;
mod judge;
mod play;
mod report;
mod scenario;
mod summary;
mod trace;
mod world;

pub use chainsim_chains::{Setup, hathor};
pub use chainsim_engine::{Advance, Command, Reorg, Reset, SetFaults, faults};
pub use chainsim_net::transport::{Numbering, Stream};
pub use chainsim_net::{Connector, Server};
pub use clients::{OwnClient, OwnClients};
pub use drivers::ServeOptions;
pub use error::Error;
pub use expect::Verdict;
pub use explore::{Finding, Findings, Search, Shard};
pub use fault::Fault;
pub use play::OwnResult;
pub use report::report_page;
pub use scenario::Scenario;
pub use serde_json::{Value, json};
pub use summary::{ClientReport, Failures, Report};
pub use trace::{Difference, Replayed, replay, story};
pub use world::World;

/// Runs the manual's programs as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;
