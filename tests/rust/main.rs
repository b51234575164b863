//! Black-box tests: through the command, the library and the wire.

mod cache;
mod command;
mod control;
mod examples;
mod explore;
mod faults;
mod graphql;
mod grpc;
mod hathor;
mod jsonrpc;
mod judges;
mod library;
mod manual_clock;
mod network;
mod ports;
mod recording;
mod refusals;
mod report;
mod rest;
mod strategies;
mod sui;
mod support;
mod tendermint;
mod timing;
mod websocket;
