"""The aggregator's writes: posts, edits, reposts and deletions, in whatever order they came."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hearsay.records import (
    AccountRecord,
    ChangeRecord,
    DeletionRecord,
    Origin,
    PostRecord,
    RepostRecord,
)
from hearsay.stages.dead_letters import dead_letter
from hearsay.store.database import Connection
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.erasure import deletions
from hearsay.store.posts import accounts, clashes, links
from hearsay.store.posts.posts import (
    PostKey,
    insert_posts,
    insert_reposts,
    key_of,
    load_posts_with_origins,
    replace_posts,
    take_posts,
)
from hearsay.store.posts.threads import lock_threads, open_threads
from hearsay.store.scores.alerts import queue_alert_changes
from hearsay_shared import changes
from hearsay_shared.changes import CLASH, CONTRADICTION, contradicts, supersedes
from hearsay_shared.errors import DeadLetter
from hearsay_shared.placement import Placement, aliases_of
from hearsay_shared.posts import Post


class PostWriter:
    """The writer of one batch, in one transaction. It first reads what it needs; `store` writes."""

    def __init__(self, connection: Connection, records: Sequence[ChangeRecord]) -> None:
        self.rewritten: defaultdict[str, set[str]] = defaultdict(set)
        """The threads that changed other than by growing, with their changed posts."""
        self.withdrawn: defaultdict[str, set[str]] = defaultdict(set)
        """The posts that have left each thread. Those that are only hidden are not `erased`."""
        self.erased: defaultdict[str, set[str]] = defaultdict(set)

        self._connection = connection
        self._refused: list[DeadLetter] = []
        arrivals = [each for each in records if isinstance(each, PostRecord)]
        self._reposts = [each.repost for each in records if isinstance(each, RepostRecord)]
        self._deletions = [each.deletion for each in records if isinstance(each, DeletionRecord)]
        statuses = [each.account for each in records if isinstance(each, AccountRecord)]
        unkeyed = any(each.post.loose or each.post.edit_ids for each in arrivals)
        links.lock_links(connection, alone=bool(unkeyed or self._deletions or statuses))

        # An account that is active again brings its hidden posts back.
        gone = deletions.forgotten_among(connection, (each.author_id for each in statuses))
        active = accounts.save_statuses(
            connection, [s for s in statuses if s.author_id not in gone]
        )
        self._closed = [author for author in active if not active[author]]
        back = [
            m for author in active if active[author] for m in accounts.unhide(connection, author)
        ]
        self.returned = {each.post.id for each in back}
        """The posts of accounts that are active again."""
        arrivals = back + arrivals

        # Find the thread of each post that names only an edit's id or a parent.
        posts = [each.post for each in arrivals]
        loose = {key for post in posts if post.loose for key in (post.id, post.thread_id)}
        aliases = aliases_of(posts)
        self._new_aliases = links.save_aliases(connection, aliases)
        named = [
            *(key for post in posts if post.loose for key in (post.thread_id, post.parent_id)),
            *(repost.original_id for repost in self._reposts),
            *(deletion.post_id for deletion in self._deletions),
        ]
        self._aliases = aliases | links.load_aliases(connection, filter(None, named))
        homes = links.load_thread_ids(connection, loose | set(self._aliases.values()))
        placement = Placement(posts, homes, self._aliases)
        self._arrivals = [_placed(each, placement) for each in arrivals]

        # Replies that waited for one of these posts move to its thread.
        awaited = [post.id for post in posts if not post.is_source] + list(self._new_aliases)
        roots = {key: placement.root(key) for key in links.waiting_threads(connection, awaited)}
        self._merges = {key: root for key, root in roots.items() if root and root != key}

    def store(self) -> list[PostRecord]:
        """Return the posts that are new, in their order of arrival. Their threads stay locked."""
        connection = self._connection
        deleted = self._save_tombstones()
        arrivals = [each for each in self._arrivals if each.post.id not in deleted]
        reposts = [
            replace(each, original_id=self._aliases.get(each.original_id, each.original_id))
            for each in self._reposts
            if each.id not in deleted
        ]
        reposted = {each.original_id for each in reposts} | set(self._new_aliases.values())

        # Every thread is locked before any is changed.
        opening = [each for each in self._arrivals if each.post.id not in deleted or self._merges]
        origins = self._origins(opening)
        losing = links.threads_holding(connection, deleted)
        closing = [key for each in self._closed for key in accounts.shown_posts(connection, each)]
        if others := {*reposted, *losing, *self._merges, *(thread for thread, _ in closing)}:
            lock_threads(connection, {*others, *origins})
        changed = open_threads(connection, origins)

        accounts.hide(connection, self._take(closing))
        for waiting, thread_id in self._merges.items():
            links.merge_thread(connection, waiting, thread_id)
            self.rewritten.setdefault(waiting, set())
            self.rewritten.setdefault(thread_id, set())
        for thread_id, post_id in links.apply_aliases(connection, self._new_aliases):
            self.rewritten[thread_id].add(post_id)
        self._note_gone(deletions.erase_posts(connection, deleted), erased=True)
        changed += insert_reposts(connection, reposts)
        queue_alert_changes(connection, [*changed, *self._new_aliases.values()])
        new = self._store_posts(self._without_clashes(self._without_hidden(arrivals)))
        if self._refused:
            save_dead_letters(connection, self._refused)
        return new

    def _origins(self, records: Sequence[PostRecord]) -> dict[str, Origin]:
        """Pick the first of each thread's origins that allows the most, unless its id clashes."""
        notifying = [each for each in records if each.origin.live or each.origin.may_notify]
        clashing = find_clashes(self._connection, records if notifying else [])
        origins: dict[str, Origin] = {}
        for each in sorted(records, key=lambda r: (not r.origin.live, not r.origin.may_notify)):
            if (each.thread_id, each.origin.name) not in clashing:
                origins.setdefault(each.thread_id, each.origin)
        return {each.thread_id: Origin(each.origin.name) for each in records} | origins

    def _note_gone(self, keys: Iterable[PostKey], erased: bool) -> None:
        for thread_id, post_id in keys:
            self.rewritten[thread_id].add(post_id)
            self.withdrawn[thread_id].add(post_id)
            if erased:
                self.erased[thread_id].add(post_id)

    def _take(self, keys: Sequence[PostKey], erased: bool = False) -> list[PostRecord]:
        self._note_gone(keys, erased)
        return take_posts(self._connection, keys)

    def _without_hidden(self, arrivals: list[PostRecord]) -> list[PostRecord]:
        """Hide the posts of inactive accounts, and return the others."""
        hidden = accounts.to_hide_among(self._connection, [each.post for each in arrivals])
        accounts.hide(self._connection, [each for each in arrivals if each.post.id in hidden])
        for each in arrivals:
            if each.post.id in self.returned:
                self.rewritten[each.thread_id].add(each.post.id)
        return [each for each in arrivals if each.post.id not in hidden]

    def _without_clashes(self, arrivals: list[PostRecord]) -> list[PostRecord]:
        """Refuse the posts of an origin that means another thread by the same id."""
        clashing = find_clashes(self._connection, arrivals)
        new = (clash for clash, is_new in clashing.items() if is_new)
        mixed_in = [key for clash in new for key in clashes.save_clash(self._connection, clash)]
        self._refused += [dead_letter(each, CLASH) for each in self._take(mixed_in, erased=True)]
        own = []
        for each in arrivals:
            if (each.thread_id, each.origin.name) in clashing:
                self._refused.append(dead_letter(each, CLASH))
            else:
                own.append(each)
        return own

    def _save_tombstones(self) -> set[str]:
        """Mark and return the ids that this batch deletes, or brings though they were deleted."""
        connection = self._connection
        ids = {self._aliases.get(d.post_id, d.post_id) for d in self._deletions if d.post_id}
        for author in {each.author for each in self._deletions if each.author}:
            ids |= deletions.forget_author(connection, author)

        posts = [each.post for each in self._arrivals]
        names = {post.id: (post.author.id, post.author.handle) for post in posts}
        names = {each.id: (each.author_id, None) for each in self._reposts} | names
        gone = deletions.forgotten_among(
            connection, (n for two in names.values() for n in two if n)
        )
        ids |= {key for key, two in names.items() if not gone.isdisjoint(two)}
        dead = deletions.tombstones_among(connection, [*names, *self._new_aliases])
        ids |= {self._aliases.get(key, key) for key in dead}

        threads: dict[str, str | None] = dict.fromkeys(ids)
        threads |= {post.id: post.thread_id for post in posts if post.id in ids}
        deletions.save_tombstones(connection, threads)
        return ids

    def _store_posts(self, arrivals: Iterable[PostRecord]) -> list[PostRecord]:
        best: dict[PostKey, PostRecord] = {}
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
            for stored, _ in load_posts_with_origins(
                self._connection, (post_id for _, post_id in repeated)
            ):
                if key_of(stored) not in repeated:
                    continue
                if contradicts((copy := best[key_of(stored)]).post, stored):
                    refused.append(copy)
                elif supersedes(copy.post, stored):
                    later.append(copy.post)
                    self.rewritten[stored.thread_id].add(stored.id)
        if later:
            replace_posts(self._connection, later)
        self._refused += [dead_letter(each, CONTRADICTION) for each in refused]
        return [record for key, record in best.items() if key in new]


def find_clashes(
    connection: Connection, records: Sequence[PostRecord]
) -> dict[clashes.Clash, bool]:
    """Return the clashes of these posts' threads, and say for each whether it is new.

    Origins can share a thread, as a file and a live feed do. Two different sources with one id
    show that they don't, and then the thread belongs to the origin whose source came first.
    """
    own = [each for each in records if not changes.is_platform_id(each.thread_id)]
    if not own:
        return {}
    known, new = clashes.load_clashes(connection, {each.thread_id for each in own}), set()
    sources = [each for each in own if each.post.is_source]
    stored = (
        load_posts_with_origins(connection, (each.thread_id for each in sources)) if sources else []
    )
    firsts = {post.id: (post, origin) for post, origin in stored if post.is_source}
    for each in sources:
        first, origin = firsts.setdefault(each.thread_id, (each.post, each.origin.name))
        if origin != each.origin.name and changes.clashes(each.post, first):
            new.add((each.thread_id, each.origin.name))
    return dict.fromkeys(new, True) | dict.fromkeys(known, False)


def _placed(record: PostRecord, placement: Placement) -> PostRecord:
    if (post := placement.place(record.post)) is record.post:
        return record
    # A replay asks only for the scores of the threads that it knows of.
    return replace(record, post=post, bulk=False)
