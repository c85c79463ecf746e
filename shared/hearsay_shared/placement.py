"""The placement of loose replies, which name some post of their thread but not its source."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from hearsay_shared.posts import Post


def aliases_of(posts: Iterable[Post]) -> dict[str, str]:
    """Map each edit's id to the id of the post that it stands for."""
    return {edit_id: post.id for post in posts for edit_id in post.edit_ids if edit_id != post.id}


class Placement:
    """A map from posts to their threads. A loose reply waits under the id that it named.

    `homes` maps earlier posts to their threads, and `aliases` maps edits to their first versions.
    """

    def __init__(
        self, posts: Iterable[Post], homes: Mapping[str, str], aliases: Mapping[str, str]
    ) -> None:
        self._aliases = aliases
        self._homes = dict(homes)
        self._roots: dict[str, str | None] = {}
        for post in posts:
            if post.is_source:
                self._homes[post.id] = post.id
            else:
                self._homes.setdefault(post.id, post.thread_id)

    def place(self, post: Post) -> Post:
        """Return the post in its thread, and with the id of its parent's first version."""
        thread_id = post.thread_id
        if post.loose and not post.is_source:
            home = self._homes[post.id]
            thread_id = self.root(home) or home
        parent_id = post.parent_id and self._aliases.get(post.parent_id, post.parent_id)
        if (thread_id, parent_id) == (post.thread_id, post.parent_id):
            return post
        return replace(post, thread_id=thread_id, parent_id=parent_id)

    def root(self, post_id: str) -> str | None:
        """Return the post's thread, or None if posts answer each other in a circle."""
        path = []
        while post_id not in self._roots:
            path.append(post_id)
            above = self._aliases.get(post_id) or self._homes.get(post_id, post_id)
            self._roots[post_id] = post_id if above == post_id else None
            post_id = above
        root = self._roots[post_id]
        self._roots.update(dict.fromkeys(path, root))
        return root
