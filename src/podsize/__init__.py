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
    # Loaded on first use, so that the command starts without the library's modules.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'podsize' has no attribute {name!r}")
        from podsize._api import blocks, planning

        return getattr(planning, name, None) or getattr(blocks, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
