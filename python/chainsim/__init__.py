"""A deterministic simulator of chains, RPC providers and Hathor nano contracts. See `chainsim.nano`.

The command imports this package before pytest starts, which would warn without: PYTEST_DONT_REWRITE
"""
