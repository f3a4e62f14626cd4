"""The ways in which `tracktor` and `motdt` can run, as the words after a colon in `tracktor:dhn,iou`."""

from dataclasses import dataclass, replace
from typing import Any

from trackwright.core.errors import InputError

NETWORK_METHODS = ("tracktor", "motdt")
AFFINITIES = ("appearance", "iou", "giou", "iou+appearance", "giou+appearance")
_CHOICES = {"form": ("baseline", "seat"), "assignment": ("exact", "dhn"), "affinity": AFFINITIES}


@dataclass(frozen=True)
class Variant:
    form: str = "seat"
    assignment: str = "exact"
    affinity: str = "giou+appearance"

    @classmethod
    def of(cls, words: Any) -> "Variant":
        """From words with commas between them. A later word overrules an earlier one of its kind."""
        variant, kinds = cls(), {word: kind for kind, choices in _CHOICES.items() for word in choices}
        for word in filter(None, map(str.strip, str(words).lower().split(","))):
            if word not in kinds:
                raise InputError(f"There is no variant {word!r}. The variants are {', '.join(kinds)}.")
            variant = replace(variant, **{kinds[word]: word})
        return variant

    def __str__(self) -> str:
        return ",".join(vars(self).values())

    @property
    def is_seat(self) -> bool:
        return self.form == "seat"
