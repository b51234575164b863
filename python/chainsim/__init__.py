"""A deterministic simulator of chains, RPC providers and Hathor nano contracts. See `chainsim.nano`."""
