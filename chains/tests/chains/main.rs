//! Each chain, through the model that serves it.

mod btc;
mod eth;
mod ln;
mod solana;
mod lava;
mod world;
