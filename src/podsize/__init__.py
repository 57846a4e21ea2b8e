"""What Kubernetes containers really get, whether it fits, and what they should get.

These names are the whole public API; docs/reference/library.md describes them.
"""

from typing import TYPE_CHECKING

from podsize._model.version import __version__ as __version__

if TYPE_CHECKING:
    from podsize._api.blocks import (
        boundary_request,
        build_hpa,
        gang_minimum,
        pod_resources,
        proportional_limit,
        resource_list,
    )
    from podsize._api.findings import Finding
    from podsize._api.planning import Plan, Policy, load, plan, render
    from podsize._model.errors import PodsizeError
    from podsize._model.objects.document import Document
    from podsize._model.values.quantity import Quantity

__all__ = [
    "Document",
    "Finding",
    "Plan",
    "PodsizeError",
    "Policy",
    "Quantity",
    "boundary_request",
    "build_hpa",
    "gang_minimum",
    "load",
    "plan",
    "pod_resources",
    "proportional_limit",
    "render",
    "resource_list",
]

if not TYPE_CHECKING:
    # A name is loaded on first use, so that a program imports only the modules that it needs.
    _MODULES = {
        "Document": "_model.objects.document",
        "Finding": "_api.findings",
        "PodsizeError": "_model.errors",
        "Quantity": "_model.values.quantity",
        **dict.fromkeys(("Plan", "Policy", "load", "plan", "render"), "_api.planning"),
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'podsize' has no attribute {name!r}")
        from importlib import import_module

        module = import_module(f"podsize.{_MODULES.get(name, '_api.blocks')}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
