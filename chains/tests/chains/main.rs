//! Each chain, through the model that serves it.

mod eth_classic;
mod world;
