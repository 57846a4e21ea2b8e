"""Real servers on loopback, filled with made-up cAdvisor and kube-state-metrics series."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx2

HOUR = 3600
DAY = 24 * HOUR
MI = 2**20
END = 1767225600  # 2026-01-01T00:00:00Z

CPU = "container_cpu_usage_seconds_total"
MEMORY = "container_memory_working_set_bytes"


def _function(value):
    return value if callable(value) else lambda time: value


class History:
    """Values are numbers, or functions of the time."""

    def __init__(self, start):
        self.start = start
        self._lines = {}

    def times(self, every=60, start=None, end=END):
        return range(start or self.start, end + 1, every)

    def gauge(self, metric, labels, times, value):
        name = metric + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items()) + "}"
        at = _function(value)
        self._lines.setdefault(metric, []).append("".join(f"{name} {at(t)} {t}\n" for t in times))

    def counter(self, metric, labels, times, rate):
        at, total, totals = _function(rate), 0, {}
        for previous, now in zip([times[0], *times], times, strict=False):
            totals[now] = total = total + at(now) * (now - previous)
        self.gauge(metric, labels, times, lambda time: round(totals[time], 6))

    def container(self, namespace, pod, name="app", cpu=0.1, memory=100 * MI, times=None, **more):
        labels = {"namespace": namespace, "pod": pod, "container": name}
        self.counter(CPU, labels | more, times or self.times(), cpu)
        self.gauge(MEMORY, labels | more, times or self.times(), memory)
        return labels

    def owner(self, metric, namespace, kind, name, times=None, **child):
        labels = {"namespace": namespace, **child, "owner_kind": kind, "owner_name": name}
        self.gauge(metric, labels, times or self.times(300), 1)

    def text(self):
        return "".join(text for series in self._lines.values() for text in series)

    def backfill(self, folder):
        source = folder / "history.txt"
        with source.open("w") as file:
            for series in self._lines.values():
                file.writelines(series)
            file.write("# EOF\n")
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet"]
        subprocess.run([*command, "--max-block-duration=500h", source, folder / "data"], check=True)
        source.unlink()


@contextmanager
def prometheus(folder, *flags, scheme="http", **access):
    """Serve what was backfilled into `folder`, and yield the URL."""
    address = _free_address()
    (folder / "prometheus.yml").write_text("{}")
    command = [
        "prometheus",
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        "--storage.tsdb.retention.time=100y",
        f"--web.listen-address={address}",
        *flags,
    ]
    with _serving(command, folder, f"{scheme}://{address}", "/-/ready", access) as url:
        yield url


@contextmanager
def victoria_metrics(folder, history, *flags):
    address = _free_address()
    command = ["victoria-metrics", f"-storageDataPath={folder / 'data'}", "-retentionPeriod=100y"]
    command += [f"-httpListenAddr={address}", *flags]
    with _serving(command, folder, f"http://{address}", "/health", {}) as url:
        in_milliseconds = history.text().replace("\n", "000\n")
        httpx2.post(f"{url}/api/v1/import/prometheus", content=in_milliseconds).raise_for_status()
        httpx2.get(f"{url}/internal/force_flush").raise_for_status()
        yield url


def _free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def _serving(command, folder, url, readiness, access):
    log = folder / "server.log"
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            while not _is_ready(url + readiness, access):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield url
        finally:
            process.kill()


def _is_ready(url, access):
    try:
        return httpx2.get(url, **access).is_success
    except httpx2.TransportError:
        return False


def queries_served(url):
    pattern = r'^prometheus_http_requests_total\{.*handler="/api/v1/.*\} (\d+)$'
    return sum(map(int, re.findall(pattern, httpx2.get(f"{url}/metrics").text, re.MULTILINE)))
