"""The table `models`, which describes each model so that its scores can be read without it."""

import msgspec
from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay_shared.scores import ModelInfo

_SAVE = text("""
    INSERT INTO models
    VALUES (:version, :threshold, :legs, :feature_legs, :features, :labels, :info)
    ON CONFLICT DO NOTHING
""")
_LOAD = text("SELECT info FROM models WHERE model_version = :version")


def save_model(connection: Connection, model: ModelInfo) -> None:
    values = {
        "version": model.version,
        "threshold": model.threshold,
        "legs": [leg.name for leg in model.legs],
        "feature_legs": [leg for leg, _ in model.features],
        "features": [name for _, name in model.features],
        "labels": [each.label for each in model.features.values()],
        "info": as_json(model),
    }
    connection.execute(_SAVE, values)


def load_model(connection: Connection, version: str) -> ModelInfo:
    return msgspec.convert(connection.execute(_LOAD, {"version": version}).scalar_one(), ModelInfo)
