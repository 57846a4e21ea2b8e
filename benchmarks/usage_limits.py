"""Usage files and Prometheus replies at and past their limits, for limits.py."""

import gzip
import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

MI = 2**20
START = 1767225600
ROWS = f"timestamp,namespace,workload,pod,container,cpu,memory\n{START},shop,web,a,app,1,1Gi\n"
LABELS = {"namespace": "shop", "pod": "web-0", "container": "app"}


def reply(value):
    result = [{"metric": LABELS, "values": [[START, value]]}]
    return json.dumps({"status": "success", "data": {"result": result}}).encode()


def padded(size):
    yield (start := reply("1"))
    yield from repeat(b" " * MI, size // MI - 1)
    yield b" " * (MI - len(start))


BODIES = {
    "full": lambda: padded(128 * MI),
    "endless": lambda: repeat(b" " * MI),
    "drip": lambda: (time.sleep(0.5) or b" " for _ in range(60)),
    "huge": lambda: [reply("1e300")],
}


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
    comment = "#" + ",".join(["x" * 1023] * 1024)[1:]
    (folder / "at.csv").write_text(f"{ROWS}{comment}\n")
    (folder / "past.csv").write_text(f"{ROWS}{comment}x\n")
    (folder / "line.csv.gz").write_bytes(gzip.compress(b"0" * 64 * MI) * 32)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ask(body, *flags):
            url = f"http://127.0.0.1:{server.server_port}/{body}"
            return ["recommend", "--prometheus", url, "-n", "shop", *flags]

        yield {
            "a usage line of 2^20": (["recommend", "--usage", "at.csv"], 0, ""),
            "one character more": (["recommend", "--usage", "past.csv"], 2, "limit of 1,048,576"),
            "a usage line of 2 GiB": (
                ["recommend", "--usage", "line.csv.gz"],
                2,
                "limit of 1,048,576",
            ),
            "replies of 128 MiB": (ask("full"), 0, ""),
            "an endless reply": (ask("endless"), 2, "limit of 128 MiB"),
            "a reply that drips": (ask("drip", "--prometheus-timeout=2"), 2, "limit of 2 s"),
            "a sample of 1e300": (ask("huge"), 2, "1e+300"),
        }
        server.shutdown()
