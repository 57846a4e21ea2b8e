"""What Kubernetes containers really get, whether it fits, and what they should get.

These names are the whole public API; docs/library.md describes them.
"""

from podsize._api.blocks import (
    boundary_request,
    build_hpa,
    gang_minimum,
    pod_resources,
    proportional_limit,
    resource_list,
)
from podsize._api.planning import Plan, Policy, load, plan, render
from podsize._model.document import Document
from podsize._model.errors import PodsizeError
from podsize._model.findings import Finding
from podsize._model.quantity import Quantity
from podsize._model.version import __version__ as __version__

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
