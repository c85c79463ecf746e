"""Hidden accounts, reach by account, indexes for growing tables, and no statistics on posts."""

import re

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE TABLE account_states (
    author_id text PRIMARY KEY,
    active boolean NOT NULL,
    changed_at timestamptz NOT NULL
);
CREATE INDEX account_states_inactive ON account_states (changed_at) WHERE NOT active;

-- The posts of inactive accounts, each as the record that would bring it back.
CREATE TABLE hidden_posts (
    digest text PRIMARY KEY,
    post_id text NOT NULL,
    thread_id text NOT NULL,
    author_id text,
    author text,
    record text NOT NULL,
    hidden_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX hidden_posts_post_id ON hidden_posts (post_id);
CREATE INDEX hidden_posts_author_id ON hidden_posts (author_id);

-- This origin uses the thread's id for a thread of its own.
CREATE TABLE id_clashes (
    thread_id text NOT NULL,
    origin text NOT NULL,
    PRIMARY KEY (thread_id, origin)
);

-- The model failed on this revision, so nobody waits for its score.
CREATE TABLE unscorable (
    thread_id text PRIMARY KEY,
    revision integer NOT NULL,
    model_version text NOT NULL
);

-- The keys are hashes of the names in a dead letter's payload, by which a deletion finds it.
-- No foreign key ties the two tables, since users delete and truncate `dead_letters` themselves.
CREATE TABLE dead_letter_keys (
    digest text PRIMARY KEY,
    keys bigint[] NOT NULL,
    retrying boolean NOT NULL DEFAULT false
);
CREATE INDEX dead_letter_keys_keys ON dead_letter_keys USING gin (keys);

CREATE TABLE kafka_topics (
    topic text PRIMARY KEY,
    topic_id text NOT NULL
);

CREATE TABLE x_compliance_jobs (
    job_id text PRIMARY KEY,
    started_at timestamptz NOT NULL DEFAULT now(),
    applied boolean NOT NULL DEFAULT false
);
"""

CHANGES = """
ALTER TABLE x_usage ADD users integer NOT NULL DEFAULT 0;
-- A delivery that was given up has its time in `delivered_at` too.
ALTER TABLE deliveries ADD given_up boolean NOT NULL DEFAULT false;

CREATE INDEX deliveries_next ON deliveries (channel, next_attempt_at, notice_id)
    WHERE delivered_at IS NULL;
CREATE INDEX notices_claim_id ON notices (claim_id);
CREATE INDEX notices_thread_id ON notices (thread_id);
CREATE INDEX notices_new ON notices (live) WHERE state = 'new';
CREATE INDEX due_threads_send_at ON due_threads (send_at);
CREATE INDEX posts_author ON posts (lower(author));
ALTER INDEX posts_author ALTER 1 SET STATISTICS 0;
CREATE INDEX reposts_reach ON reposts (original_id, author_id);
DROP INDEX reposts_original_id;
"""

# Letters that were stored after their post was erased lose their payload. The others get keys.
DEAD_LETTERS = r"""
CREATE TEMPORARY TABLE letter_words ON COMMIT DROP AS
SELECT DISTINCT digest, word
FROM dead_letters, regexp_split_to_table(payload, '[^\w\:/.-]+') word
WHERE length(word) BETWEEN 10 AND 256 OR (length(word) < 10 AND word ~ '\D');

UPDATE dead_letters SET payload = '' WHERE digest IN (
    SELECT digest FROM letter_words
    WHERE (length(word) >= 10 AND word IN (SELECT post_id FROM tombstones))
       OR encode(sha256(convert_to(lower(word), 'UTF8')), 'hex') IN (TABLE forgotten_authors)
);
UPDATE dead_letters SET reason = regexp_replace(reason, '([''"]).*\1', '...') WHERE payload = '';

INSERT INTO dead_letter_keys
SELECT digest, array_agg(CAST(CAST('x' || left(md5(lower(word)), 16) AS bit(64)) AS bigint))
FROM (
    TABLE letter_words
    UNION ALL SELECT digest, 'id=' || coalesce(post_id, '') FROM dead_letters
) names JOIN dead_letters USING (digest)
WHERE payload <> '' GROUP BY digest
"""

# An account counts once, and never for its own post. A repost with no known account counts.
THREAD_SCORES = """
CREATE OR REPLACE VIEW thread_scores AS
SELECT l.thread_id, t.origin, t.event,
       CASE WHEN l.revision = t.revision THEN t.post_count ELSE s.post_count END AS post_count,
       l.p_rumor, s.p_true, s.p_false, s.p_unverified,
       l.model_version, l.revision, s.baseline, s.scored_at, s.veracity, s.language,
       (
           SELECT coalesce(sum(CASE WHEN author_id IS NULL THEN reposts ELSE 1 END), 0)::bigint
           FROM (
               SELECT author_id, count(*) AS reposts FROM reposts
               WHERE original_id = l.thread_id GROUP BY author_id
           ) accounts
           WHERE (author_id = (
               SELECT p.author_id FROM posts p
               WHERE (p.thread_id, p.post_id) = (l.thread_id, l.thread_id)
           )) IS NOT TRUE
       ) AS reach, t.live,
       t.posted_at, t.arrived_at, l.trained_on, t.post_count AS posts_stored, s.kind
FROM latest_scores l
JOIN threads t ON t.thread_id = l.thread_id
LEFT JOIN scores s
    ON (s.thread_id, s.revision, s.model_version) = (l.thread_id, l.revision, l.model_version)
"""

CLAIMS = """
CREATE OR REPLACE VIEW claims AS
SELECT claim_id, c.live, first.thread_id, first.text, totals.threads, totals.standing, totals.reach,
       totals.first_raised_at, totals.last_raised_at, c.verdict, c.note, c.judged_at, c.muted
FROM claim_states c,
LATERAL (
    SELECT a.thread_id, {text} AS text
    FROM alerts a JOIN posts p ON (p.thread_id, p.post_id) = (a.thread_id, a.thread_id)
    WHERE a.claim_id = c.claim_id ORDER BY a.status <> 'raised', a.alert_id LIMIT 1
) first,
LATERAL (
    SELECT count(*) AS threads, count(*) FILTER (WHERE status = 'raised') AS standing,
           coalesce(sum((SELECT reach FROM thread_scores WHERE thread_id = a.thread_id)), 0)::bigint
               AS reach,
           min(raised_at) AS first_raised_at, max(raised_at) AS last_raised_at
    FROM alerts a WHERE a.claim_id = c.claim_id AND status <> 'deleted'
) totals
"""

# ANALYZE copies whole values into pg_stats, where no deletion reaches them.
PRIVATE = {
    "posts": "text author author_id author_followers author_friends author_favorites "
    "author_created_at url",
    "reposts": "author_id",
    "scores": "feature_values feature_reply_means",
    "dead_letters": "payload reason",
    "dead_letter_keys": "keys",
    "hidden_posts": "author_id author record",
    "account_states": "author_id",
}
# A superuser can delete the statistics that are there. For anyone else, stating a column's type
# again drops them, which Postgres allows only while no view reads that column.
FORGET_STATISTICS = """
DO $$
DECLARE
    found record;
BEGIN
    FOR found IN
        SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod) AS type
        FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attstattarget = 0 AND attnum > 0
    LOOP
        IF current_setting('is_superuser')::boolean THEN
            DELETE FROM pg_statistic WHERE (starelid, staattnum) = (found.attrelid, found.attnum);
            CONTINUE;
        END IF;
        BEGIN
            EXECUTE 'ALTER TABLE {table} ALTER ' || found.attname || ' TYPE ' || found.type;
        EXCEPTION WHEN feature_not_supported THEN
            NULL;
        END;
    END LOOP;
END $$
"""


def upgrade() -> None:
    op.execute(TABLES)
    op.execute(CHANGES)
    op.execute(DEAD_LETTERS)
    op.execute(CLAIMS.format(text="NULL::text"))
    for table, columns in PRIVATE.items():
        changes = ", ".join(f"ALTER {column} SET STATISTICS 0" for column in columns.split())
        op.execute(f"ALTER TABLE {table} {changes}")
        op.execute(FORGET_STATISTICS.format(table=table))
    op.execute(THREAD_SCORES)
    op.execute(CLAIMS.format(text="p.text"))


def downgrade() -> None:
    """Drop the new tables. A downgrade only makes room for a backup, and 0001's drops the rest."""
    op.execute(f"DROP TABLE {', '.join(re.findall('CREATE TABLE ([a-z_]+)', TABLES))}")
