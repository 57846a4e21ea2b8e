"""An API server and programs that stall or say too much, for limits.py."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, repeat

TOKENS = count()
BODIES = {
    "endless": lambda: repeat(b" " * 2**20),
    "silent": lambda: [time.sleep(25) or b" "],
    "drip": lambda: (time.sleep(1) or b" " for _ in range(200)),
    "pages": lambda: [
        b'{"groups": [], "items": [], "metadata": {"continue": "%d"}}' % next(TOKENS)
    ],
}
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sleep", "args": ["60"]}


class Handler(BaseHTTPRequestHandler):
    """The first part of the path chooses the body."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):
            for part in BODIES[self.path.split("/")[1]]():
                self.wfile.write(part)

    def log_message(self, *args):
        pass


@contextmanager
def cases(folder):
    """Yield each case's arguments, exit status, and words that must be said."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ask(body, user=None):
            address = f"http://127.0.0.1:{server.server_port}/{body}"
            config = {
                "current-context": "a",
                "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
                "clusters": [{"name": "a", "cluster": {"server": address}}],
                "users": [{"name": "a", "user": user or {}}],
            }
            (folder / f"kubeconfig-{body}").write_text(json.dumps(config))
            return ["snapshot", f"--kubeconfig=kubeconfig-{body}"]

        yield {
            "an endless list": (ask("endless"), 2, "limit of 256 MiB"),
            "endless pages": (ask("pages"), 2, "limit of 10,000 pages"),
            "a silent API server": (ask("silent"), 2, "limit of 20 seconds"),
            "a list that drips": (ask("drip"), 2, "limit of 120 seconds"),
            "an exec plugin that waits": (ask("plugin", {"exec": PLUGIN}), 2, "in 30 seconds"),
        }
        server.shutdown()
