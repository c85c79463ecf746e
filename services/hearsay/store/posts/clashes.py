"""The table `id_clashes`, which holds the origins that use a stored thread's id for another one."""

from collections.abc import Collection

from sqlalchemy import Connection, text

from hearsay.store.posts.posts import PostKey, keys_in

Clash = tuple[str, str]
"""A thread's id, and the name of an origin whose posts do not belong in that thread."""

_LOAD = text("SELECT thread_id, origin FROM id_clashes WHERE thread_id = ANY(:ids)")
_SAVE = text("""
    INSERT INTO id_clashes VALUES (:id, :origin) ON CONFLICT DO NOTHING;
    SELECT thread_id, post_id FROM posts WHERE thread_id = :id AND origin = :origin
""")


def load_clashes(connection: Connection, thread_ids: Collection[str]) -> set[Clash]:
    return {(row[0], row[1]) for row in connection.execute(_LOAD, {"ids": list(thread_ids)})}


def save_clash(connection: Connection, clash: Clash) -> list[PostKey]:
    """Record the clash, and return the origin's posts that are already in the thread."""
    return keys_in(connection.execute(_SAVE, {"id": clash[0], "origin": clash[1]}))
