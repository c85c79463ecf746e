"""Feeds, which are where posts come from: X, Bluesky, a replayed data set and the demo.

A live feed implements `feed.Feed`. The steps to add one are in docs/extending.md.
"""
