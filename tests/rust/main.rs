//! Black-box tests: through the command, the library and the wire.

mod command;
mod control;
mod examples;
mod faults;
mod graphql;
mod jsonrpc;
mod judges;
mod library;
mod manual_clock;
mod network;
mod ports;
mod recording;
mod refusals;
mod report;
mod strategies;
mod sui;
mod support;
mod timing;
mod websocket;
mod cache;
mod examples;
mod grpc;
mod rest;
mod support;
mod tendermint;
