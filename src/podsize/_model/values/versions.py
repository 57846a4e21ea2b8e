"""A version of Kubernetes, and what it changes for podsize. docs/versions.md has the sources."""

import re
from typing import NamedTuple

from podsize._model.errors import InvalidValueError, shown


class KubeVersion(NamedTuple):
    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> "KubeVersion":
        """Read `1.33`, or what a server reports, such as `v1.33.4-eks-3abbec1`."""
        match = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:[-+.].*)?", text.strip())
        if not match:
            raise InvalidValueError(f"{shown(text)} is not a version of Kubernetes, such as 1.34.")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


DEFAULT_VERSION = KubeVersion(1, 34)
