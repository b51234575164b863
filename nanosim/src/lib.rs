//! A deterministic runtime for Hathor nano contracts.
//!
//! A [`Blueprint`] is code; a contract is a blueprint with storage and balances. The [`Runner`] executes one
//! [`Transaction`] at a time, all or nothing, on a [`State`] that costs the same to copy at any size. The
//! [`Simulator`] adds what a test wants on top: a clock, ids and named addresses.
//!
//! ```
//! use nanosim::{Method, RustBlueprint, Simulator, Type, Value};
//!
//! let counter = RustBlueprint::new("Counter")
//!     .field("count", Type::Int)
//!     .method(Method::public("initialize"), |call| call.env.set("count", 0))
//!     .method(Method::public("add").param("n", Type::Int), |call| {
//!         call.env.set("count", call.env.get("count")?.int()? + call.args[0].int()?)
//!     })
//!     .method(Method::view("get_count").returns(Type::Int), |call| call.env.get("count"));
//!
//! let sim = Simulator::new();
//! let blueprint = sim.register(counter.build()?)?;
//! let alice = sim.address("alice");
//! let id = sim.create(blueprint, alice.into(), ())?;
//! sim.call(id, "add", alice.into(), [Value::from(5)])?;
//! assert_eq!(sim.view(id, "get_count", ())?, Value::from(5));
//! # Ok::<(), nanosim::Error>(())
//! ```
//!
//! There is no transaction graph, wallet or consensus here: a caller can always pay for its deposits.

mod actions;
mod blueprint;
mod error;
mod ids;
mod interface;
mod log;
mod rng;
mod runner;
mod simulator;
mod snapshot;
mod state;
mod store;
mod tokens;
mod types;

pub use actions::{Action, ActionKind, Fee, check_action_list};
pub use blueprint::{Args, Block, Blueprint, Call, Context, Host, Loader, RustBlueprint};
pub use error::{Error, ErrorKind, Result, StackFrame};
pub use ids::{Address, BlueprintId, Caller, ContractId, HTR, TokenUid, VertexId};
pub use interface::{Interface, Method, MethodKind};
pub use log::{Event, Execution, Level, LogEntry};
pub use rng::Rng;
pub use runner::{End, Env, Outgoing, Place, Receipt, Runner, Settings, Target, Transaction};
pub use simulator::{Sender, Simulator};
pub use state::{Balance, State};
pub use store::Key;
pub use tokens::{NewToken, Token, TokenVersion};
pub use types::{Bytes, Int, Names, Record, Type, Value, decode_args};
