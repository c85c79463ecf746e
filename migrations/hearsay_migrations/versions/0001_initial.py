"""Posts, threads, scores, alerts, labels and dead letters, with the public views."""

from alembic import op

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE threads (
    thread_id text PRIMARY KEY,
    origin text NOT NULL,
    event text,
    may_notify boolean NOT NULL,
    post_count integer NOT NULL DEFAULT 0,
    revision integer NOT NULL DEFAULT 0,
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
    PRIMARY KEY (thread_id, post_id)
);
CREATE INDEX posts_post_id ON posts (post_id);

CREATE TABLE due_threads (
    thread_id text PRIMARY KEY REFERENCES threads,
    send_at timestamptz NOT NULL
);

CREATE TABLE models (
    model_version text PRIMARY KEY,
    threshold double precision NOT NULL,
    legs text[] NOT NULL,
    feature_legs text[] NOT NULL,
    features text[] NOT NULL,
    info jsonb NOT NULL
);

-- The leg and feature arrays follow the order of the model's row.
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
);

CREATE TABLE latest_scores (
    thread_id text PRIMARY KEY,
    revision integer NOT NULL,
    model_version text NOT NULL,
    FOREIGN KEY (thread_id, revision, model_version) REFERENCES scores
);

CREATE TABLE alerts (
    alert_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    thread_id text NOT NULL UNIQUE,
    claim_id bigint,
    status text NOT NULL DEFAULT 'raised',
    raised_at timestamptz NOT NULL DEFAULT now(),
    revision integer NOT NULL,
    model_version text NOT NULL,
    FOREIGN KEY (thread_id, revision, model_version) REFERENCES scores
);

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
    digest text PRIMARY KEY
);

CREATE TABLE workers (
    worker_id text PRIMARY KEY,
    stage text NOT NULL,
    topic_prefix text NOT NULL,
    model_version text,
    seen_at timestamptz NOT NULL
);
"""

VIEWS = """
CREATE VIEW score_history AS
SELECT thread_id, t.origin, t.event, s.post_count, s.p_rumor, s.p_true, s.p_false, s.p_unverified,
       s.model_version, s.revision, s.baseline, s.scored_at, s.veracity, s.language
FROM scores s JOIN threads t USING (thread_id);

-- A post that falls outside the window leaves the revision alone, so a current score covers it.
CREATE VIEW thread_scores AS
SELECT thread_id, t.origin, t.event,
       CASE WHEN s.revision = t.revision THEN t.post_count ELSE s.post_count END AS post_count,
       s.p_rumor, s.p_true, s.p_false, s.p_unverified,
       s.model_version, s.revision, s.baseline, s.scored_at, s.veracity, s.language
FROM latest_scores
JOIN scores s USING (thread_id, revision, model_version)
JOIN threads t USING (thread_id);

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
       s.feature_reply_means) AS part (leg, feature, value, attention, effect, reply_mean);

CREATE VIEW post_explanations AS
SELECT thread_id, part.*
FROM latest_scores
JOIN scores s USING (thread_id, revision, model_version),
unnest(s.post_ids, s.post_attention, s.post_effects) AS part (post_id, attention, effect);
"""


def upgrade() -> None:
    op.execute(TABLES)
    op.execute(VIEWS)
