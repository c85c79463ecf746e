"""Servers on loopback that speak the protocols of X, Bluesky and a webhook's receiver.

They follow the services' docs, for the tests and the benchmarks. Every post on them is invented.
"""
