"""A quick test that spares most plans from loading the injectors."""

TRIGGERS = frozenset(
    (
        "consul.hashicorp.com/connect-inject",
        *(
            f"config.linkerd.io/proxy-{resource}-{side}"
            for resource in ("cpu", "memory", "ephemeral-storage")
            for side in ("request", "limit")
        ),
        "dapr.io/enabled",
        "gke-gcsfuse/volumes",
        "instrumentation.opentelemetry.io/inject-apache-httpd",
        "instrumentation.opentelemetry.io/inject-dotnet",
        "instrumentation.opentelemetry.io/inject-go",
        "instrumentation.opentelemetry.io/inject-java",
        "instrumentation.opentelemetry.io/inject-nginx",
        "instrumentation.opentelemetry.io/inject-nodejs",
        "instrumentation.opentelemetry.io/inject-python",
        "istio-injection",
        "istio.io/rev",
        "linkerd.io/inject",
        "sidecar.istio.io/inject",
        *(f"sidecar.istio.io/proxy{size}" for size in ("CPU", "CPULimit", "Memory", "MemoryLimit")),
        "sidecar.opentelemetry.io/inject",
        "vault.hashicorp.com/agent-inject",
    )
)
"""The labels and annotations in every `when` of injectors.yaml, and the size annotations of the
injectors that a Namespace can switch on. A test keeps the two files in step."""


def may_trigger(keys: object) -> bool:
    """Whether these labels or annotations may switch an injector on. They may have any type."""
    return isinstance(keys, dict) and not TRIGGERS.isdisjoint(keys)
