"""The table `kafka_topics`, which holds the id that each topic had when it was last read."""

from sqlalchemy import Connection, text

_LOAD = text("""
    INSERT INTO kafka_topics VALUES (:topic, :id) ON CONFLICT DO NOTHING;
    SELECT topic_id FROM kafka_topics WHERE topic = :topic
""")
_SAVE = text("UPDATE kafka_topics SET topic_id = :id WHERE topic = :topic")


def is_recreated(connection: Connection, topic: str, topic_id: str) -> bool:
    """Say whether the topic had another id before. Record the id of a topic that is new."""
    return bool(connection.scalar(_LOAD, {"topic": topic, "id": topic_id}) != topic_id)


def save_topic_id(connection: Connection, topic: str, topic_id: str) -> None:
    connection.execute(_SAVE, {"topic": topic, "id": topic_id})
