"""Posts, threads, scores, alerts, claims, the outbox and the sources, with the public views."""

import re

from alembic import op

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE threads (
    thread_id text PRIMARY KEY,
    origin text NOT NULL,
    event text,
    live boolean NOT NULL,
    may_notify boolean NOT NULL,
    arrived_at timestamptz NOT NULL DEFAULT now(),
    changed_at timestamptz NOT NULL DEFAULT now(),
    posted_at timestamptz,
    post_count integer NOT NULL DEFAULT 0,
    revision integer NOT NULL DEFAULT 0,
    -- Windows up to this revision can hold a deleted post, so the scorer drops them.
    erased_through integer NOT NULL DEFAULT 0,
    window_post_ids text[] NOT NULL DEFAULT '{}'
);

-- A data set can put one tweet in two threads, so the thread is part of the key.
CREATE TABLE posts (
    post_id text NOT NULL,
    thread_id text NOT NULL REFERENCES threads,
    parent_id text,
    author text,
    text text NOT NULL,
    posted_at timestamptz NOT NULL,
    origin text NOT NULL,
    author_id text,
    author_followers bigint,
    author_friends bigint,
    author_favorites bigint,
    author_created_at timestamptz,
    author_verified boolean,
    author_has_location boolean,
    edited_at timestamptz,
    url text,
    loose boolean NOT NULL,
    PRIMARY KEY (thread_id, post_id)
);
CREATE INDEX posts_post_id ON posts (post_id);
CREATE INDEX posts_sources ON posts (thread_id) WHERE post_id = thread_id;
CREATE INDEX posts_author_id ON posts (author_id);

CREATE TABLE post_aliases (
    alias text PRIMARY KEY,
    post_id text NOT NULL
);
CREATE INDEX post_aliases_post_id ON post_aliases (post_id);

CREATE TABLE reposts (
    repost_id text PRIMARY KEY,
    original_id text NOT NULL,
    author_id text,
    posted_at timestamptz NOT NULL,
    arrived_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX reposts_original_id ON reposts (original_id);
CREATE INDEX reposts_author_id ON reposts (author_id);

-- The thread is kept, so that an answer to a deleted reply still finds it.
CREATE TABLE tombstones (
    post_id text PRIMARY KEY,
    thread_id text
);
CREATE INDEX tombstones_thread_id ON tombstones (thread_id);

CREATE TABLE forgotten_authors (digest text PRIMARY KEY);

CREATE TABLE due_threads (
    thread_id text PRIMARY KEY REFERENCES threads,
    send_at timestamptz NOT NULL,
    since timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE models (
    model_version text PRIMARY KEY,
    threshold double precision NOT NULL,
    legs text[] NOT NULL,
    feature_legs text[] NOT NULL,
    features text[] NOT NULL,
    feature_labels text[] NOT NULL,
    info jsonb NOT NULL
);

-- The leg and feature arrays follow the order of the model's row. Compressing floats would be slow
-- and gain little, so a row stays whole.
CREATE TABLE scores (
    thread_id text NOT NULL REFERENCES threads,
    revision integer NOT NULL,
    model_version text NOT NULL REFERENCES models,
    post_count integer NOT NULL,
    p_rumor double precision NOT NULL,
    p_true double precision NOT NULL,
    p_false double precision NOT NULL,
    p_unverified double precision NOT NULL,
    veracity text NOT NULL CHECK (veracity IN ('true', 'false', 'unverified', 'undetermined')),
    language text NOT NULL,
    baseline real NOT NULL,
    leg_attention real[] NOT NULL,
    leg_effects real[] NOT NULL,
    feature_values real[] NOT NULL,
    feature_reply_means real[] NOT NULL,
    feature_attention real[] NOT NULL,
    feature_effects real[] NOT NULL,
    post_ids text[] NOT NULL,
    post_attention real[] NOT NULL,
    post_effects real[] NOT NULL,
    scored_at timestamptz NOT NULL,
    PRIMARY KEY (thread_id, revision, model_version)
) WITH (toast_tuple_target = 8160);

CREATE TABLE latest_scores (
    thread_id text PRIMARY KEY,
    revision integer NOT NULL,
    model_version text NOT NULL,
    p_rumor double precision NOT NULL,
    trained_on boolean NOT NULL,
    FOREIGN KEY (thread_id, revision, model_version) REFERENCES scores
);

CREATE TABLE claim_states (
    claim_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    live boolean NOT NULL,
    verdict text CHECK (verdict IN ('true', 'false', 'unverified', 'not-rumor')),
    note text,
    judged_at timestamptz,
    muted boolean NOT NULL DEFAULT false,
    announced_size bigint
);

CREATE TABLE alerts (
    alert_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    thread_id text NOT NULL UNIQUE REFERENCES threads,
    claim_id bigint REFERENCES claim_states,
    status text NOT NULL DEFAULT 'raised' CHECK (status IN ('raised', 'retracted', 'deleted')),
    raised_at timestamptz NOT NULL DEFAULT now(),
    revision integer NOT NULL,
    model_version text NOT NULL REFERENCES models,
    retracted_at timestamptz,
    inherited boolean NOT NULL DEFAULT false,
    rescored boolean NOT NULL DEFAULT false,
    source_posted_at timestamptz
);
CREATE INDEX alerts_claim_id ON alerts (claim_id, alert_id);
CREATE INDEX alerts_raised_at ON alerts (raised_at);
CREATE INDEX alerts_source_posted_at ON alerts (source_posted_at);

-- The alerter's queue: alerts that are new, or whose status or reach has changed.
CREATE TABLE alert_changes (
    change_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    thread_id text NOT NULL,
    noted_at timestamptz NOT NULL DEFAULT now()
);

-- The outbox. A notice names a post and its score, and never holds their content.
CREATE TABLE notices (
    notice_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id uuid NOT NULL DEFAULT gen_random_uuid(),
    kind text NOT NULL CHECK (kind IN ('alert', 'growth', 'retraction', 'digest', 'source')),
    live boolean NOT NULL,
    claim_id bigint,
    thread_id text,
    revision integer,
    model_version text,
    reach bigint,
    claim_threads integer,
    claim_reach bigint,
    detail text,
    created_at timestamptz NOT NULL DEFAULT now(),
    state text NOT NULL DEFAULT 'new' CHECK (state IN ('new', 'held', 'released', 'in digest')),
    released_at timestamptz,
    digest_id bigint REFERENCES notices
);
CREATE UNIQUE INDEX notices_once ON notices (thread_id, kind) WHERE kind IN ('alert', 'retraction');
CREATE INDEX notices_waiting ON notices (notice_id) WHERE state IN ('new', 'held');
CREATE INDEX notices_released_at ON notices (released_at);
CREATE INDEX notices_digest_id ON notices (digest_id);

CREATE TABLE deliveries (
    notice_id bigint NOT NULL REFERENCES notices,
    channel text NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    next_attempt_at timestamptz NOT NULL DEFAULT now(),
    last_error text,
    delivered_at timestamptz,
    PRIMARY KEY (notice_id, channel)
);
CREATE INDEX deliveries_waiting ON deliveries (channel, notice_id) WHERE delivered_at IS NULL;

CREATE TABLE labels (
    thread_id text PRIMARY KEY,
    is_rumor boolean NOT NULL,
    veracity text CHECK (veracity IN ('true', 'false', 'unverified')),
    labeled_by text NOT NULL DEFAULT 'user'
);

CREATE TABLE dead_letters (
    stage text NOT NULL,
    reason text NOT NULL,
    payload text NOT NULL,
    failed_at timestamptz NOT NULL DEFAULT now(),
    location text NOT NULL,
    post_id text,
    origin text,
    header text,
    digest text PRIMARY KEY
);

-- `heard_at` is the service's last sign of life. `trouble` is what the user was last told.
CREATE TABLE sources (
    source text PRIMARY KEY,
    watching boolean NOT NULL,
    heard_at timestamptz NOT NULL,
    last_error text,
    trouble text
);

CREATE TABLE cursors (
    source text NOT NULL,
    keywords text NOT NULL,
    complete_to timestamptz NOT NULL,
    PRIMARY KEY (source, keywords)
);

CREATE TABLE x_gaps (
    gap_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    keywords text NOT NULL,
    query text NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL
);

CREATE TABLE x_followed (thread_id text PRIMARY KEY);

CREATE TABLE x_usage (
    day date PRIMARY KEY,
    posts integer NOT NULL
);

CREATE TABLE workers (
    worker_id text PRIMARY KEY,
    stage text NOT NULL,
    topic_prefix text NOT NULL,
    model_version text,
    host text NOT NULL,
    seen_at timestamptz NOT NULL,
    stopped boolean NOT NULL DEFAULT false
);

CREATE TABLE pipeline_samples (
    sampled_at timestamptz NOT NULL,
    stage text NOT NULL,
    handled bigint NOT NULL,
    lag bigint,
    latency_sum double precision,
    latency_max double precision,
    cpu_seconds double precision NOT NULL DEFAULT 0,
    PRIMARY KEY (sampled_at, stage)
);
"""

VIEWS = """
CREATE VIEW score_history AS
SELECT thread_id, t.origin, t.event, s.post_count, s.p_rumor, s.p_true, s.p_false, s.p_unverified,
       s.model_version, s.revision, s.baseline, s.scored_at, s.veracity, s.language
FROM scores s JOIN threads t USING (thread_id);

-- A post that falls outside the window leaves the revision alone, so a current score covers it.
-- The outer join lets a query that needs only `p_rumor` skip the wide rows of `scores`.
CREATE VIEW thread_scores AS
SELECT l.thread_id, t.origin, t.event,
       CASE WHEN l.revision = t.revision THEN t.post_count ELSE s.post_count END AS post_count,
       l.p_rumor, s.p_true, s.p_false, s.p_unverified,
       l.model_version, l.revision, s.baseline, s.scored_at, s.veracity, s.language,
       (SELECT count(*) FROM reposts WHERE original_id = l.thread_id) AS reach, t.live,
       t.posted_at, t.arrived_at, l.trained_on, t.post_count AS posts_stored
FROM latest_scores l
JOIN threads t ON t.thread_id = l.thread_id
LEFT JOIN scores s
    ON (s.thread_id, s.revision, s.model_version) = (l.thread_id, l.revision, l.model_version);

CREATE VIEW leg_explanations AS
SELECT thread_id, part.*
FROM latest_scores
JOIN scores s USING (thread_id, revision, model_version)
JOIN models m USING (model_version),
unnest(m.legs, s.leg_attention, s.leg_effects) AS part (leg, attention, effect);

CREATE VIEW feature_explanations AS
SELECT thread_id, part.*
FROM latest_scores
JOIN scores s USING (thread_id, revision, model_version)
JOIN models m USING (model_version),
unnest(m.feature_legs, m.features, s.feature_values, s.feature_attention, s.feature_effects,
       s.feature_reply_means, m.feature_labels)
    AS part (leg, feature, value, attention, effect, reply_mean, label);

CREATE VIEW post_explanations AS
SELECT thread_id, part.*
FROM latest_scores
JOIN scores s USING (thread_id, revision, model_version),
unnest(s.post_ids, s.post_attention, s.post_effects) AS part (post_id, attention, effect);

-- A claim has no text of its own, which would outlive a deleted post. Its first thread names it.
CREATE VIEW claims AS
SELECT claim_id, c.live, first.thread_id, first.text, totals.threads, totals.standing, totals.reach,
       totals.first_raised_at, totals.last_raised_at, c.verdict, c.note, c.judged_at, c.muted
FROM claim_states c,
LATERAL (
    SELECT a.thread_id, p.text
    FROM alerts a JOIN posts p ON (p.thread_id, p.post_id) = (a.thread_id, a.thread_id)
    WHERE a.claim_id = c.claim_id ORDER BY a.status <> 'raised', a.alert_id LIMIT 1
) first,
LATERAL (
    SELECT count(*) AS threads, count(*) FILTER (WHERE status = 'raised') AS standing,
           sum((SELECT count(*) FROM reposts WHERE original_id = a.thread_id))::bigint AS reach,
           min(raised_at) AS first_raised_at, max(raised_at) AS last_raised_at
    FROM alerts a WHERE a.claim_id = c.claim_id AND status <> 'deleted'
) totals;

CREATE VIEW worker_status AS
SELECT stage, host, model_version, seen_at,
       CASE WHEN stopped THEN 'stopped' WHEN seen_at < now() - interval '8 s' THEN 'silent'
            ELSE 'running' END AS state
FROM workers;

CREATE VIEW backlog AS
SELECT (SELECT count(*) FROM due_threads) AS due_threads,
       (SELECT count(*) FROM dead_letters) AS dead_letters,
       (SELECT count(DISTINCT thread_id) FROM alert_changes) AS unreviewed_alerts,
       (SELECT count(*) FROM notices WHERE state IN ('new', 'held')) AS held_messages,
       (SELECT count(DISTINCT notice_id) FROM deliveries WHERE delivered_at IS NULL)
           AS undelivered_messages;

-- A full-speed replay leaves threads due on purpose, with a distant `send_at`.
CREATE VIEW stalls AS
SELECT stage, 'no sign of life for 2 minutes' AS cause FROM workers
GROUP BY stage HAVING max(seen_at) < now() - interval '2 min' AND NOT bool_and(stopped)
UNION ALL
SELECT stage, 'messages wait, and none was handled in 2 minutes' FROM pipeline_samples
WHERE sampled_at > now() - interval '2 min'
GROUP BY stage HAVING min(lag) > 0 AND sum(handled) = 0 AND count(*) >= 6
UNION ALL
SELECT 'scorer', 'threads are due, and none was scored in 2 minutes'
WHERE EXISTS (
    SELECT FROM due_threads
    WHERE since < now() - interval '2 min' AND send_at < now() + interval '1 min'
) AND NOT EXISTS (
    SELECT FROM pipeline_samples
    WHERE sampled_at > now() - interval '2 min' AND stage = 'scorer' AND handled > 0
)
UNION ALL
SELECT 'alerter', 'alerts or messages have waited for 10 minutes'
WHERE EXISTS (
    SELECT FROM alert_changes JOIN threads USING (thread_id)
    WHERE live AND noted_at < now() - interval '10 min'
) OR EXISTS (
    SELECT FROM deliveries JOIN notices USING (notice_id)
    WHERE delivered_at IS NULL AND released_at < now() - interval '10 min'
);
"""


def upgrade() -> None:
    op.execute(TABLES)
    op.execute(VIEWS)


def downgrade() -> None:
    """Only for making room for a backup, in a database that holds nothing."""
    tables = ", ".join(re.findall(r"CREATE TABLE (\w+)", TABLES))
    op.execute(f"DROP VIEW {', '.join(re.findall('CREATE VIEW ([a-z_]+)', VIEWS))}")
    op.execute(f"DROP TABLE {tables}")
