"""Runs suites written for the node's `BlueprintTestCase`, with no node."""
