"""The server's Prometheus metrics. No label takes its value from a request."""

from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

ReviewOutcome = Literal[
    "patched", "unchanged", "violation", "denied", "ignored", "not-ready", "error"
]

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "podsize", registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, "podsize", registry=registry)

        reviews = counter("reviews", "Admission reviews answered.", "outcome")
        self.reviews = {outcome: reviews.labels(outcome) for outcome in get_args(ReviewOutcome)}
        self.seconds = Histogram(
            "podsize_review_seconds",
            "Time to answer a review.",
            buckets=_SECONDS,
            registry=registry,
        )
        self.findings = counter("findings", "Findings reported on pods.", "code")
        self.bad_requests = counter("bad_requests", "Requests that were no review.", "status")
        self.dropped = counter("dropped_connections", "Connections past a limit.", "limit")
        self.reloads = counter("reloads", "Attempts to read a changed file.", "file", "result")
        self.file_current = gauge("file_current", "0 while an older version is in force.", "file")
        self.watch_up = gauge("watch_up", "1 while the cluster is being watched.", "resource")
        self.watched = gauge("watched_objects", "The cluster's objects in force.", "resource")
