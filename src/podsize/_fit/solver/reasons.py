"""Why batches do not fit together. `nodes` is the size of the set that the pods cannot leave."""

from msgspec import Struct


class TooLittleInAll(Struct, frozen=True):
    nodes: int
    pods: int
    resource: str
    needed: int
    free: int


class TooFewSlots(Struct, frozen=True):
    """What is free lies in pieces too small for the pods that need `size` or more."""

    nodes: int
    pods: int
    resource: str
    size: int
    slots: int


class TooFewDomains(Struct, frozen=True):
    """The pods must each have a domain to themselves, and there are too few domains."""

    nodes: int
    pods: int
    domains: int


class NoArrangement(Struct, frozen=True):
    """Every placement was tried."""


Reason = TooLittleInAll | TooFewSlots | TooFewDomains | NoArrangement
