"""Drains and losses on a real control plane. This file plays the kubelets and the node controller.

A bound pod becomes Ready at once, and a deleted one ends at once.
"""

import json
import queue
import threading
import time
from collections import Counter
from typing import NamedTuple

from live.control_plane import eventually
from live.drains.generator import thing

KINDS = {
    "Node": "v1",
    "PersistentVolume": "v1",
    "PersistentVolumeClaim": "v1",
    "PodDisruptionBudget": "policy/v1",
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "ReplicaSet": "apps/v1",
    "Pod": "v1",
}
CORDONED = [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
UNREACHABLE = [
    {"key": "node.kubernetes.io/unreachable", "effect": effect}
    for effect in ("NoSchedule", "NoExecute")
]
QUIET = 0.5
"""The scheduler has given up if it has refused every pending pod, and this many seconds pass."""


class Seat(NamedTuple):
    """A pod's place. Only a StatefulSet's pods keep their names."""

    owner: str
    node: str
    ready: bool


def name_of(obj):
    return obj["metadata"]["name"]


def kind_of_owner(pod):
    return pod["metadata"]["ownerReferences"][0]["kind"]


def has(pod, kind, status):
    conditions = pod["status"].get("conditions", ())
    return any((each["type"], each["status"]) == (kind, status) for each in conditions)


def seat_of(pod):
    owner = name_of(pod) if kind_of_owner(pod) == "StatefulSet" else app_of(pod)
    return Seat(owner, pod["spec"].get("nodeName", ""), has(pod, "Ready", "True"))


def app_of(pod):
    return pod["metadata"]["labels"]["app"]


def seats_of(pods):
    return Counter(seat_of(pod) for pod in pods if kind_of_owner(pod) != "DaemonSet")


class Stage:
    def __init__(self, cluster):
        self.cluster, self.namespace = cluster, None
        self.pods, self.nodes, self.workloads, self.closed = {}, {}, {}, set()
        self._events = queue.Queue()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        version = "0"
        try:
            while True:
                path = f"/api/v1/pods?watch=1&resourceVersion={version}"
                with self.cluster.http.stream("GET", path, timeout=None) as response:
                    for line in response.iter_lines():
                        self._events.put(event := json.loads(line))
                        version = event["object"]["metadata"]["resourceVersion"]
        except Exception as error:  # The control plane's end also ends the watch.
            self._events.put(error)

    def _path(self, kind, name=""):
        return f"{self.cluster.path(KINDS[kind], kind, self.namespace)}/{name}".rstrip("/")

    def _list(self, kind):
        return self.cluster.list(KINDS[kind], kind, self.namespace)

    def _patch(self, kind, name, change):
        headers = {"Content-Type": "application/merge-patch+json"}
        path = self._path(kind, name)
        return self.cluster.http.patch(path, content=json.dumps(change), headers=headers).json()

    def _touch(self, kind, name):
        change = {"metadata": {"annotations": {"example.com/at": str(time.monotonic())}}}
        return self._patch(kind, name, change)

    def _delete(self, pod):
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self.cluster.http.request("DELETE", self._path("Pod", name_of(pod)), json=options)

    def set_ready(self, pod, ready):
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
        change = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
        self._patch("Pod", f"{name_of(pod)}/status", change)

    def _tend(self, timeout=0.03):
        """Do the kubelets' part for the events that have come. Return whether there were any."""
        changed = set()
        try:
            while event := self._events.get(timeout=0.002 if changed else timeout):
                if isinstance(event, Exception):
                    raise event
                changed.add(uid := event["object"]["metadata"]["uid"])
                self.pods[uid] = event["object"]
                if event["type"] == "DELETED":
                    del self.pods[uid]
        except queue.Empty:
            pass
        for pod in (self.pods[uid] for uid in changed & self.pods.keys()):
            if "deletionTimestamp" in pod["metadata"]:
                self._delete(pod)
            elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                # The scheduler may bind one pod before it has heard that a node is closed.
                if pod["spec"]["nodeName"] in self.closed and kind_of_owner(pod) != "DaemonSet":
                    self._delete(pod)
                else:
                    self.set_ready(pod, True)
        return bool(changed)

    def _until(self, condition):
        deadline = time.monotonic() + 30
        while self._tend() or not condition():
            assert time.monotonic() < deadline, "the cluster never came to rest"

    def pending(self):
        return [pod for pod in self.pods.values() if "nodeName" not in pod["spec"]]

    def _is_at_rest(self):
        """Whether every pod that the controllers will make exists, and is running or refused."""
        for pod in self.pods.values():
            is_decided = pod["status"]["phase"] == "Running" or has(pod, "PodScheduled", "False")
            if "deletionTimestamp" in pod["metadata"] or not is_decided:
                return False
        counts, waiting = Counter(map(app_of, self.pods.values())), set(map(app_of, self.pending()))
        return all(
            counts[app] == spec.get("replicas", len(self.nodes))
            or (app in waiting and spec.get("podManagementPolicy") == "OrderedReady")
            for app, spec in self.workloads.items()
        )

    def settle(self, gone=()):
        """Wait until the pods in `gone` have ended and nothing moves. Return if none is Pending."""
        uids = {pod["metadata"]["uid"] for pod in gone}
        while True:
            self._until(lambda: uids.isdisjoint(self.pods) and self._is_at_rest())
            if not self.pending() or not self._tend(QUIET):
                return not self.pending()

    def _create(self, namespace, objects):
        self.clear()
        self.namespace = namespace
        self.cluster.post(thing("v1", "Namespace", namespace))
        self.nodes = {name_of(obj): obj for obj in objects if obj["kind"] == "Node"}
        self.workloads = {name_of(o): o["spec"] for o in objects if "template" in o["spec"]}
        for obj in objects:
            self.cluster.create(obj, namespace)
            if obj["kind"] == "PersistentVolumeClaim":
                self._await_binding(name_of(obj))

    def _await_binding(self, claim):
        # The controller looks again after a change, and otherwise only every 15 seconds.
        eventually(
            lambda: self._touch("PersistentVolumeClaim", claim)["status"]["phase"] == "Bound"
        )

    def build(self, namespace, objects):
        """Let the scheduler place the objects' pods, and scale away those that find no node."""
        self._create(namespace, objects)
        kinds = {name_of(obj): obj["kind"] for obj in objects if "template" in obj["spec"]}
        while not self.settle():
            for app in set(map(app_of, self.pending())):
                if kinds[app] == "DaemonSet":
                    raise AssertionError("a DaemonSet's pod has no room")
                self.workloads[app]["replicas"] -= 1
                self._patch(
                    kinds[app], app, {"spec": {"replicas": self.workloads[app]["replicas"]}}
                )

    def rebuild(self, snapshot):
        """Build the cluster of a snapshot, with every pod on its node."""
        pods = [obj for obj in snapshot if obj["kind"] == "Pod"]
        objects = [obj for obj in snapshot if obj["kind"] not in ("Pod", "ReplicaSet")]
        objects = json.loads(json.dumps(objects))
        for obj in objects:
            obj["metadata"].pop("uid")
            obj["spec"].pop("claimRef", None)
        with self.cluster.paused("kube-scheduler"):
            self._create(pods[0]["metadata"]["namespace"], objects)
            self._seat(seats_of(pods))
        assert self.settle()

    def clear(self):
        if self.namespace:
            for kind in ("DaemonSet", "Deployment", "StatefulSet", "ReplicaSet"):
                self.cluster.http.delete(self._path(kind))
            for kind in ("PodDisruptionBudget", "Pod", "Node"):
                self.cluster.http.delete(f"{self._path(kind)}?gracePeriodSeconds=0")
            self._until(lambda: not self.pods)
        self.closed = set()

    def snapshot(self):
        self._await_budgets()
        kept, found = ("name", "namespace", "labels", "ownerReferences", "uid"), []
        for kind, version in KINDS.items():
            for obj in self._list(kind):
                if kind != "PersistentVolume" or name_of(obj).startswith(f"{self.namespace}-"):
                    metadata = {k: v for k, v in obj["metadata"].items() if k in kept}
                    found.append({"apiVersion": version, "kind": kind, **obj, "metadata": metadata})
        return found

    def _taint(self, names, taints):
        for name in names:
            own = self.nodes[name]["spec"].get("taints", [])
            change = {"taints": [*own, *taints], "unschedulable": taints is CORDONED}
            self._patch("Node", name, {"spec": change})
        self.closed = self.closed | set(names) if taints else self.closed - set(names)
        time.sleep(0.05)

    def on(self, names):
        pods = (pod for pod in self.pods.values() if kind_of_owner(pod) != "DaemonSet")
        return [pod for pod in pods if pod["spec"].get("nodeName") in names]

    def _await_budgets(self):
        """Wait until the disruption controller has counted the pods as they are."""
        nudge = time.monotonic() + 0.3

        def is_counted(budget):
            app, status = budget["spec"]["selector"]["matchLabels"]["app"], budget["status"]
            ready = sum(app_of(p) == app and has(p, "Ready", "True") for p in self.pods.values())
            if status.get("observedGeneration") and status["currentHealthy"] == ready:
                return True
            # The controller can miss a change that comes while it writes the status.
            if time.monotonic() > nudge:
                self._touch("PodDisruptionBudget", name_of(budget))
                time.sleep(0.1)
            return False

        self._until(lambda: all(map(is_counted, self._list("PodDisruptionBudget"))))

    def _has_seen_evictions(self):
        return not any("disruptedPods" in b["status"] for b in self._list("PodDisruptionBudget"))

    def evict(self, pod):
        eviction = thing("policy/v1", "Eviction", name_of(pod), self.namespace)
        path = self._path("Pod", f"{name_of(pod)}/eviction")
        response = self.cluster.http.post(path, json=eviction)
        assert response.status_code in (201, 429, 500), response.text
        return response.is_success

    def drain(self, names):
        """Cordon the nodes, and evict their pods until none is left or all are refused."""
        self._taint(names, CORDONED)
        while left := self.on(names):
            self._await_budgets()
            if not (evicted := [pod for pod in left if self.evict(pod)]):
                return False
            # A StatefulSet's next pod has the same name, and must not be taken for the evicted one.
            eventually(self._has_seen_evictions)
            self.settle(evicted)
        return not self.pending()

    def lose(self, names):
        """Taint the nodes as unreachable, and delete their pods."""
        self._taint(names, UNREACHABLE)
        for pod in (gone := self.on(names)):
            self._delete(pod)
        return self.settle(gone)

    def seats(self):
        return seats_of(self.pods.values())

    def restore(self, seats, closed=frozenset()):
        """Open the nodes that are not in `closed`, and put every pod back in its place."""
        if self.seats() == seats:
            self._taint(self.closed - closed, [])
            return
        with self.cluster.paused("kube-scheduler"):
            self._taint(self.closed - closed, [])
            self._seat(seats)
        # The scheduler needs a moment to hear of all that it missed.
        self._tend(0.1)

    def _seat(self, seats):
        places, handled = Counter(seat[:2] for seat in seats.elements()), set()
        free = places.copy()

        def is_seated():
            pods = [p for p in self.pods.values() if p["metadata"]["uid"] not in handled]
            for pod in sorted(pods, key=lambda pod: "nodeName" not in pod["spec"]):
                handled.add(pod["metadata"]["uid"])
                owner, node, _ = seat_of(pod)
                if kind_of_owner(pod) == "DaemonSet":
                    continue
                if not node:
                    node = next(n for (o, n), count in free.items() if o == owner and count)
                    binding = thing("v1", "Binding", name_of(pod), target={"name": node})
                    path = self._path("Pod", f"{name_of(pod)}/binding")
                    self.cluster.http.post(path, json=binding)
                if free[owner, node]:
                    free[owner, node] -= 1
                else:
                    self._delete(pod)
            running = (p for p in self.pods.values() if p["status"]["phase"] == "Running")
            return Counter(seat[:2] for seat in seats_of(running).elements()) == places

        self._until(is_seated)
        wrong = self.seats() - seats
        for pod in list(self.pods.values()):
            if wrong[seat := seat_of(pod)]:
                wrong[seat] -= 1
                self.set_ready(pod, not seat.ready)
        self._until(lambda: self.seats() == seats)
