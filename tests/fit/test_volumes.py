"""Volumes hold pods to zones and nodes."""

import pytest

from support.builders import codes, manifest, message
from support.fit import (
    HOST,
    ZONE,
    app,
    as_kind,
    case,
    changed,
    claim,
    mounts,
    rehearsed,
    running,
    storage_class,
    up,
    verdicts,
    zoned,
)

NODES = zoned(a="east", b="west")
BUSY_EAST = [*NODES, running("other", "2", "a")]


def database(cpu, **spec):
    spec = {"replicas": 1, "volumeClaimTemplates": [claim()], **spec}
    return as_kind("StatefulSet", app(cpu, name="db"), **spec)


def bound(name, key, value):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    spec = {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    return manifest("v1", "PersistentVolume", name, spec), claim(name, volumeName=name)


def test_growing_a_stateful_set_in_a_zone_of_small_nodes():
    found = rehearsed(*case("volume-zone"), existing=case("volume-zone-running"))
    assert (found.outcome, verdicts(found.plan, "nodes")) == ("stalls", "nnnn")
    assert found.stuck[0]["cause"] == (
        "0/2 nodes are available: 1 Insufficient memory, "
        "1 node(s) didn't match PersistentVolume's node affinity."
    )
    assert found.fix == "Add one node like zone-a in zone a but as large as zone-b."


@pytest.mark.parametrize(
    ("key", "value", "outcome"),
    [(ZONE, "east", "stalls"), (ZONE, "west", "completes"), (HOST, "a", "stalls")],
)
def test_a_bound_volume_holds_its_pod(key, value, outcome):
    existing = [*BUSY_EAST, *bound("data", key, value)]
    assert rehearsed(app("3", pod=mounts()), existing=existing).outcome == outcome


def test_the_fix_has_a_node_for_the_zone_of_each_volume():
    volumes = [*bound("data-db-0", ZONE, "east"), *bound("data-db-1", ZONE, "west")]
    existing = [*BUSY_EAST, running("more", "2", "b"), *volumes]
    found = rehearsed(database("3", replicas=2), existing=existing)
    assert found.fix == "Add one node like a in zone east and one node like b in zone west."


def test_a_pod_stays_in_its_zone_where_volumes_were_not_listed():
    found = rehearsed(database("3"), existing=[*BUSY_EAST, *up(database("1"), "a")])
    assert (found.outcome, found.fix) == ("stalls", "Add one node like a in zone east.")
    assert "stay in their present zones" in message(found.plan, "rehearsal-assumed")


@pytest.mark.parametrize("strategy", [{"type": "OnDelete"}, {"rollingUpdate": {"partition": 1}}])
def test_a_pod_that_is_not_replaced_is_no_error(strategy):
    existing = [*BUSY_EAST, *up(database("1"), "a")]
    found = rehearsed(database("3", updateStrategy=strategy), existing=existing)
    assert (found.outcome, found.problems) == ("completes", [("warning", "nodes-exceeded")])


@pytest.mark.parametrize(("zone", "outcome"), [("east", "stalls"), ("west", "completes")])
def test_a_storage_class_bounds_where_new_volumes_go(zone, outcome):
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]}]
    disks = storage_class("disks", default=True) | {"allowedTopologies": topologies}
    assert rehearsed(database("3"), existing=[*BUSY_EAST, disks]).outcome == outcome


@pytest.mark.parametrize(("nodes", "outcome"), [("a", "stalls"), ("ab", "completes")])
def test_a_new_claim_goes_where_a_local_volume_is_free(nodes, outcome):
    local = storage_class("local", default=True) | {"provisioner": "kubernetes.io/no-provisioner"}
    volumes = [bound(f"disk-{name}", HOST, name)[0] for name in nodes]
    for volume in volumes:
        volume["spec"]["storageClassName"] = "local"
    assert rehearsed(database("3"), existing=[*BUSY_EAST, local, *volumes]).outcome == outcome


def test_a_claim_that_was_not_given_is_unknown():
    assert rehearsed(app(pod=mounts()), existing=NODES).outcome == "unknown"


@pytest.mark.parametrize(
    ("mode", "outcome", "problems"),
    [
        ("ReadWriteOncePod", "stalls", [("error", "rollout-stalls")]),
        ("ReadWriteOnce", "may-stall", [("warning", "volume-on-one-node")]),
        ("ReadWriteMany", "completes", []),
    ],
)
def test_a_surge_beside_the_pod_that_has_the_volume(mode, outcome, problems):
    web = app(pod=mounts(), rolling=(1, 0))
    existing = [*zoned(a="east", b="east"), claim(accessModes=[mode]), *up(web, "a")]
    found = rehearsed(changed(web), existing=existing)
    assert (found.outcome, found.problems) == (outcome, problems)
    assert rehearsed(changed(app(pod=mounts())), existing=existing).problems == []


def test_an_install_is_warned_of_its_later_rollouts():
    found = rehearsed(*case("rwo-rollout"))
    assert (found.outcome, codes(found.plan)) == ("completes", ["volume-on-one-node"])
