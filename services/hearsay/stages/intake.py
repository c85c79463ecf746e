"""The aggregator's writes: posts, edits, reposts and deletions, in whatever order they came."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hearsay.messages import ChangeMessage, DeletionMessage, PostMessage, RepostMessage, encode
from hearsay.stages.names import Stage
from hearsay.store import erasure, links
from hearsay.store.alerts import note_changes
from hearsay.store.database import Connection
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.posts import Key, insert_posts, key_of, load_copies, replace_posts
from hearsay.store.reposts import insert_reposts
from hearsay.store.threads import lock_threads, open_threads
from hearsay_shared.changes import CONTRADICTION, contradicts, supersedes
from hearsay_shared.errors import DeadLetter
from hearsay_shared.placement import Placement, aliases_of
from hearsay_shared.posts import Post


class Intake:
    """One batch, in one transaction. It reads what it needs, and `store` writes."""

    def __init__(self, connection: Connection, messages: Sequence[ChangeMessage]) -> None:
        self.disturbed: defaultdict[str, set[str]] = defaultdict(set)
        """Threads that changed other than by growing, with the posts that were rewritten."""
        self.erased: defaultdict[str, set[str]] = defaultdict(set)

        self._connection = connection
        arrivals = [each for each in messages if isinstance(each, PostMessage)]
        posts = [each.post for each in arrivals]
        self._reposts = [each.repost for each in messages if isinstance(each, RepostMessage)]
        self._deletions = [each.deletion for each in messages if isinstance(each, DeletionMessage)]
        loose = {key for post in posts if post.loose for key in (post.id, post.thread_id)}
        aliases = aliases_of(posts)
        links.lock_links(connection, alone=bool(loose or aliases or self._deletions))

        self._new_aliases = links.save_aliases(connection, aliases)
        named = [
            *(key for post in posts if post.loose for key in (post.thread_id, post.parent_id)),
            *(repost.original_id for repost in self._reposts),
            *(deletion.post_id for deletion in self._deletions),
        ]
        self._aliases = aliases | links.load_aliases(connection, filter(None, named))
        homes = links.load_homes(connection, loose | set(self._aliases.values()))
        placement = Placement(posts, homes, self._aliases)
        self._arrivals = [_placed(each, placement) for each in arrivals]

        awaited = [post.id for post in posts if not post.is_source] + list(self._new_aliases)
        roots = {key: placement.root(key) for key in links.waiting_threads(connection, awaited)}
        self._merges = {key: root for key, root in roots.items() if root and root != key}

    def store(self) -> list[PostMessage]:
        """Give the posts that are new, in their order of arrival. Their threads stay locked."""
        connection = self._connection
        buried = self._bury()
        arrivals = [each for each in self._arrivals if each.post.id not in buried]
        reposts = [
            replace(each, original_id=self._aliases.get(each.original_id, each.original_id))
            for each in self._reposts
            if each.id not in buried
        ]
        reposted = {each.original_id for each in reposts} | set(self._new_aliases.values())

        # Of a thread's origins in this batch, the first of those that allow the most counts.
        opening = [each for each in self._arrivals if each.post.id not in buried or self._merges]
        opening.sort(key=lambda each: (not each.origin.live, not each.origin.may_notify))
        origins = {each.thread_id: each.origin for each in reversed(opening)}
        doomed = links.threads_holding(connection, buried)
        if others := {*reposted, *doomed, *self._merges}:
            lock_threads(connection, {*others, *origins})
        changed = open_threads(connection, origins)

        for waiting, thread_id in self._merges.items():
            links.merge_thread(connection, waiting, thread_id)
            self.disturbed.setdefault(waiting, set())
            self.disturbed.setdefault(thread_id, set())
        for thread_id, post_id in links.apply_aliases(connection, self._new_aliases):
            self.disturbed[thread_id].add(post_id)
        for thread_id, post_id in erasure.erase_posts(connection, buried):
            self.disturbed[thread_id].add(post_id)
            self.erased[thread_id].add(post_id)
        changed += insert_reposts(connection, reposts)
        note_changes(connection, [*changed, *self._new_aliases.values()])
        return self._store_posts(arrivals)

    def _bury(self) -> set[str]:
        """Give tombstones to what this batch deletes, and to what it brings that was deleted."""
        connection = self._connection
        ids = {self._aliases.get(d.post_id, d.post_id) for d in self._deletions if d.post_id}
        for author in {each.author for each in self._deletions if each.author}:
            ids |= erasure.forget_author(connection, author)

        posts = [each.post for each in self._arrivals]
        names = {post.id: (post.author.id, post.author.handle) for post in posts}
        names = {each.id: (each.author_id, None) for each in self._reposts} | names
        gone = erasure.forgotten_among(connection, (n for two in names.values() for n in two if n))
        ids |= {key for key, two in names.items() if not gone.isdisjoint(two)}
        dead = erasure.tombstones_among(connection, [*names, *self._new_aliases])
        ids |= {self._aliases.get(key, key) for key in dead}

        threads: dict[str, str | None] = dict.fromkeys(ids)
        threads |= {post.id: post.thread_id for post in posts if post.id in ids}
        erasure.save_tombstones(connection, threads)
        return ids

    def _store_posts(self, arrivals: Iterable[PostMessage]) -> list[PostMessage]:
        best: dict[Key, PostMessage] = {}
        refused = []
        for each in arrivals:
            if (other := best.setdefault(key_of(each.post), each)) is each:
                continue
            if contradicts(each.post, other.post):
                refused.append(each)
            elif supersedes(each.post, other.post):
                best[key_of(each.post)] = each
        new = insert_posts(self._connection, ((m.post, m.origin.name) for m in best.values()))

        later: list[Post] = []
        if repeated := best.keys() - new:
            for stored, _ in load_copies(self._connection, (post_id for _, post_id in repeated)):
                if key_of(stored) not in repeated:
                    continue
                if contradicts((copy := best[key_of(stored)]).post, stored):
                    refused.append(copy)
                elif supersedes(copy.post, stored):
                    later.append(copy.post)
                    self.disturbed[stored.thread_id].add(stored.id)
        if later:
            replace_posts(self._connection, later)
        if refused:
            save_dead_letters(self._connection, list(map(_dead_letter, refused)))
        return [message for key, message in best.items() if key in new]


def _placed(message: PostMessage, placement: Placement) -> PostMessage:
    if (post := placement.place(message.post)) is message.post:
        return message
    # A replay asks only for the scores of the threads that it knows of.
    return replace(message, post=post, bulk=False)


def _dead_letter(message: PostMessage) -> DeadLetter:
    post_id, payload = message.post.id, encode(replace(message, bulk=False, last=False))
    return DeadLetter(Stage.AGGREGATOR, f"post {post_id}", CONTRADICTION, payload, post_id)
