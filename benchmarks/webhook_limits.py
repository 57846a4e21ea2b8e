"""The webhook under clients that stall or send too much, beside its chart's memory limit."""

import json
import socket
import ssl
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from live.webhook_process import Webhook

CHART_LIMIT_MIB = 256
DEADLINE_SECONDS = 30
START = b"POST /mutate HTTP/1.1\r\nHost: x\r\n"
POLICY = {"classes": [{"name": "general", "default": True, "memory": {"default": "256Mi"}}]}


def head(length: int) -> bytes:
    return START + b"Content-Length: %d\r\n\r\n" % length


def review(containers: list[object]) -> bytes:
    pod = {"metadata": {"name": "web"}, "spec": {"containers": containers}}
    request = {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "object": pod}
    body = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    return json.dumps(body, separators=(",", ":")).encode()


def whole(body: bytes) -> bytes:
    return head(len(body)) + body


CASES: dict[str, tuple[int, Callable[[], bytes]]] = {
    "32 unfinished bodies of 7.9 MB": (32, lambda: head(8_000_000) + b" " * 7_900_000),
    "32 endless heads": (32, lambda: START + b"a: b\r\n" * 10**6),
    "500 unfinished bodies of 1 MB": (500, lambda: head(2_000_000) + b" " * 10**6),
    "2,000,000 empty mappings": (1, lambda: whole(review([{}] * 2_000_000))),
    "2,000 containers": (1, lambda: whole(review([{"name": f"c{n}"} for n in range(2000)]))),
    "95,000 containers": (1, lambda: whole(review([{"name": f"c{n}"} for n in range(95_000)]))),
    "95,000 env values": (1, lambda: whole(review([{"name": "a", "env": [{}] * 95_000}]))),
    "20 silent connections": (20, lambda: b""),
    "20 half heads": (20, lambda: START),
    "20 half bodies": (20, lambda: head(1000) + b"{"),
}


def send(webhook: Webhook, trust: ssl.SSLContext, data: bytes) -> socket.socket:
    plain = socket.create_connection(("127.0.0.1", webhook.port), timeout=60)
    connection = trust.wrap_socket(plain, server_hostname="127.0.0.1")
    with suppress(OSError):
        connection.sendall(data)
    return connection


def is_waiting(connection: socket.socket) -> bool:
    """Whether the server has neither answered nor hung up."""
    connection.settimeout(0.01)
    try:
        connection.recv(1)
    except OSError as error:
        return isinstance(error, TimeoutError)
    return False


def peak_mib(webhook: Webhook) -> int:
    status = Path(f"/proc/{webhook.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def within_limits() -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        Webhook(Path(folder), policy=POLICY).start() as webhook,
    ):
        trust = ssl.create_default_context(cadata=webhook.certificate["tls.crt"])
        connections = [socket.create_connection(("127.0.0.1", webhook.port))]  # No TLS at all.
        is_serving = True
        for name, (count, make) in CASES.items():
            data = make()
            connections += [send(webhook, trust, data) for _ in range(count)]
            with webhook.client(webhook.certificate) as client:
                status = client.post("/mutate", content=review([{"name": "app"}])).status_code
            is_serving &= status == 200
            print(f"{name:32} peak {peak_mib(webhook)} MiB, then a review gets {status}")
        time.sleep(DEADLINE_SECONDS + 1)
        waiting = sum(map(is_waiting, connections))
        print(f"of {len(connections)} connections, {waiting} wait after {DEADLINE_SECONDS + 1} s")
        return is_serving and not waiting and peak_mib(webhook) < CHART_LIMIT_MIB


if __name__ == "__main__":
    sys.exit(0 if within_limits() else "The webhook did not stay within its limits.")
