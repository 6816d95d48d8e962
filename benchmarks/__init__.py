"""Benchmarks. Each gives our time as a ratio to a peer's, taken in the same run."""
