//! The gRPC services of a Cosmos node. One set of descriptors gives their wire form, their JSON form, their REST
//! routes and what reflection serves, so a chain writes each reply once, as JSON.

mod api;
mod json;

use std::sync::LazyLock;

pub use api::{Api, HEIGHT, Method, SERVICE};
pub use json::{decode, encode, timestamp, unix_time};
use prost_reflect::DescriptorPool;
pub use prost_reflect::MessageDescriptor;

/// An encoded `FileDescriptorSet`, imports included.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build compiled these descriptors"));

/// A message type, by its full name.
pub fn message(name: &str) -> Option<MessageDescriptor> {
    POOL.get_message_by_name(name)
}
