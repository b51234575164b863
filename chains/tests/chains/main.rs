//! Each chain, through the model that serves it.

mod eth;
mod world;
