"""What applies an object to the cluster."""

from typing import Literal

from msgspec import Struct

Tool = Literal["kubectl", "helm", "argocd", "flux"]


class Applier(Struct, frozen=True):
    """Objects with an equal applier are applied in one deploy."""

    tool: Tool = "kubectl"
    name: str = ""
    is_server_side: bool = False
    """Whether it is known to use server-side apply."""


BY_HAND = Applier()
"""This stands for all objects that nothing in the input deploys."""
