"""A score gains its source's kind, and the place of the words that its reasons quote."""

from alembic import op

revision = "0002"
down_revision = "0001"

# Replacing a view keeps its grants, and the users' own views that depend on it.
CHANGES = """
ALTER TABLE scores
    ADD kind text
        CHECK (kind IN ('no-claim', 'established', 'unconfirmed', 'dubious', 'refutation')),
    -- The start, the end and a checksum of the words, and never the words themselves.
    ADD quote bigint[];

CREATE OR REPLACE VIEW score_history AS
SELECT thread_id, t.origin, t.event, s.post_count, s.p_rumor, s.p_true, s.p_false, s.p_unverified,
       s.model_version, s.revision, s.baseline, s.scored_at, s.veracity, s.language, s.kind
FROM scores s JOIN threads t USING (thread_id);

CREATE OR REPLACE VIEW thread_scores AS
SELECT l.thread_id, t.origin, t.event,
       CASE WHEN l.revision = t.revision THEN t.post_count ELSE s.post_count END AS post_count,
       l.p_rumor, s.p_true, s.p_false, s.p_unverified,
       l.model_version, l.revision, s.baseline, s.scored_at, s.veracity, s.language,
       (SELECT count(*) FROM reposts WHERE original_id = l.thread_id) AS reach, t.live,
       t.posted_at, t.arrived_at, l.trained_on, t.post_count AS posts_stored, s.kind
FROM latest_scores l
JOIN threads t ON t.thread_id = l.thread_id
LEFT JOIN scores s
    ON (s.thread_id, s.revision, s.model_version) = (l.thread_id, l.revision, l.model_version);
"""


def upgrade() -> None:
    op.execute(CHANGES)


def downgrade() -> None:
    """Do nothing. A downgrade only makes room for a backup, and 0001's drops all that changed."""
