//! Each chain, through the model that serves it.

mod btc;
mod eth;
mod hathor;
mod lava;
mod ln;
mod solana;
mod world;
