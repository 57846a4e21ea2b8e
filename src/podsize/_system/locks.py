"""Advisory locks between runs of podsize. The system drops them when a run dies."""

import os
import sys
from contextlib import ExitStack, suppress
from typing import Literal

_SPARE_DESCRIPTORS = 64


def lock(path: str, held: ExitStack, how: Literal["shared", "alone", "alone if free"]) -> bool:
    """Lock a file or folder until `held` closes. Fail if it is taken, or takes no locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    modes = {"shared": fcntl.LOCK_SH, "alone": fcntl.LOCK_EX}
    try:
        descriptor = os.open(path, os.O_RDONLY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, modes.get(how, fcntl.LOCK_EX | fcntl.LOCK_NB))
    except OSError:
        return False
    return True


def room_for_locks(wanted: int) -> int:
    """Return how many may be held at once. Each is an open file, so their limit is raised."""
    if sys.platform == "win32":
        return 0
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted + _SPARE_DESCRIPTORS:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted + _SPARE_DESCRIPTORS, hard))
            return wanted
        return max(0, soft - _SPARE_DESCRIPTORS)
    return wanted
