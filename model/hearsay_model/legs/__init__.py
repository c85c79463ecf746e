"""The legs that a model can have, one to a file.

To add a leg, copy `user.py`, change what its `LEG` measures, and list it in BUILT_IN below. A leg
outside this package needs only its path in HEARSAY_LEGS. Then train a model, as
docs/researcher/legs.md shows.
"""

import os
import re
import runpy
from collections.abc import Sequence
from pathlib import Path

from hearsay_model.legs import conversation, cues, handcrafted, latent, reading, user
from hearsay_model.legs.leg import Leg
from hearsay_shared.errors import HearsayError, first_line

BUILT_IN = (latent.LEG, handcrafted.LEG, user.LEG, conversation.LEG, cues.LEG, reading.LEG)


def choose_legs(names: Sequence[str] = ()) -> list[Leg]:
    """Return the named legs, or by default all: the built-in ones and those in HEARSAY_LEGS.

    A bundle only names its legs, so loading one never runs code that came with it.
    """
    legs = {leg.name: leg for leg in BUILT_IN}
    for file in filter(None, os.environ.get("HEARSAY_LEGS", "").split(os.pathsep)):
        leg = _load(Path(file).expanduser())
        if leg.name in legs:
            raise HearsayError(f"{file} in HEARSAY_LEGS repeats the leg {leg.name!r}")
        legs[leg.name] = leg
    if unknown := [name for name in names if name not in legs]:
        raise HearsayError(
            f"there is no leg named {unknown[0]!r}; choose from {', '.join(legs)}, "
            "or name its file in HEARSAY_LEGS"
        )
    return [legs[name] for name in dict.fromkeys(names or legs)]


def _load(file: Path) -> Leg:
    try:
        leg = runpy.run_path(str(file)).get("LEG")
    except Exception as error:  # It is the user's code, which can raise anything.
        raise HearsayError(f"cannot load {file} in HEARSAY_LEGS: {first_line(error)}") from error
    if not isinstance(leg, Leg):
        raise HearsayError(f"{file} in HEARSAY_LEGS defines no Leg named LEG")
    if not re.fullmatch(r"\w+", leg.name):
        raise HearsayError(f"the leg in {file} needs a name of letters, digits and underscores")
    return leg
