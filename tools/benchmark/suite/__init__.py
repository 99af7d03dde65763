"""Workloads for every command that touches data, and for mixes of them."""
