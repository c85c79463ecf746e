"""Hold JSON to Grafana's schemas, as its SDK's generated models state them.

The models' own `from_json` checks nothing, so this walks their type annotations.
"""

import enum
import inspect
import re
import types
import typing
from functools import cache

from grafana_foundation_sdk.cog.variants import Dataquery


@cache
def fields(model):
    """By JSON key: the type, and whether it is required."""
    hints = typing.get_type_hints(model)
    found = re.findall(r'"(\w+)"(: |\] = )self\.(\w+)', inspect.getsource(model.to_json))
    return {key: (hints[name], mark == ": ") for key, mark, name in found}


def faults(value, kind, path=""):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in (object, typing.Any, Dataquery):  # Left to each plugin.
        return []
    if origin in (typing.Union, types.UnionType):
        tried = [faults(value, each, path) for each in arguments if each is not type(None)]
        return min(tried, key=len)
    if origin is list and isinstance(value, list):
        return [
            f for at, each in enumerate(value) for f in faults(each, arguments[0], f"{path}/{at}")
        ]
    if origin is dict and isinstance(value, dict):
        return [f for key in value for f in faults(value[key], arguments[1], f"{path}/{key}")]
    if hasattr(kind, "to_json") and isinstance(value, dict):
        known = fields(kind)
        found = [f"{path}/{key} is unknown" for key in value.keys() - known]
        for key, (inner, required) in known.items():
            if key in value:
                found += faults(value[key], inner, f"{path}/{key}")
            elif required:
                found.append(f"{path}/{key} is absent")
        return found
    if origin is typing.Literal:
        fits = value in arguments
    elif isinstance(kind, enum.EnumMeta):
        fits = value in [each.value for each in kind]
    else:
        fits = type(value) is kind or (kind, type(value)) == (float, int)
    return [] if fits else [f"{path} is not {kind}"]
