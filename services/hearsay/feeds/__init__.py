"""Feeds, which are where posts come from: X, Bluesky, a replayed data set and the demo.

To add a live feed:

1. Turn the service's records into posts in `hearsay_shared/formats/`.
2. Implement `feed.Feed` in a folder here, as `bluesky/jetstream.py` does. Its threads add what
   they read to a `FeedBuffer`, and reconnect with `failures.keep_trying`.
3. Add a command to `cli/analyst/watch.py`, and any address or token to `settings.py`. The command
   gives the feed to `live.watch`, which sends its posts to the stages and stores its cursor.
4. Test it with `tests/support/live.py`, against a server in `tests/support/loopback/`.
"""
