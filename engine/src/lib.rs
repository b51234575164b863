//! The model: it knows no socket and no chain.
