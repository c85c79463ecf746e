"""The Bluesky feed: Jetstream for the posts, and the public API for profiles and single threads."""
