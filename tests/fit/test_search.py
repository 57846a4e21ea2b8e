"""Node verdicts against a plain scheduler that tries every pod on every node in every order."""

from collections import Counter
from functools import cache
from random import Random

import pytest

from support.builders import planned
from support.fit import HOST, ZONE, apart, app, node, spread, verdicts


def draw(rng):
    nodes = [
        {
            HOST: f"n{i}",
            ZONE: rng.choice("abc"),
            "cpu": rng.randint(3, 9),
            "pool": rng.choice("xxy"),
        }
        for i in range(rng.randint(2, 4))
    ]
    size = rng.randint(1, 3)
    sets = [
        {
            "cpu": rng.randint(1, 4),
            "replicas": rng.randint(1, 3 if size == 3 else 4),
            "pool": rng.choice([None, None, None, "x"]),
            "spread": rng.choice([(), (), (ZONE,), (HOST,), (ZONE, HOST)]),
            "skew": rng.choice([1, 1, 2]),
            "apart": rng.choice(
                [None, None, None, (rng.randrange(size), rng.choice([HOST, ZONE]))]
            ),
        }
        for _ in range(size)
    ]
    return nodes, sets


def can_be_scheduled(nodes, sets):
    def allowed(placed, who, where):
        own, here = sets[who], nodes[where]
        if own["pool"] not in (None, here["pool"]):
            return False
        if own["cpu"] + sum(sets[w]["cpu"] for w, n in placed if n == where) > here["cpu"]:
            return False
        for other, there in placed:
            for rule, target in ((own["apart"], other), (sets[other]["apart"], who)):
                if rule and rule[0] == target and nodes[there][rule[1]] == here[rule[1]]:
                    return False
        for key in own["spread"]:
            counts = Counter(nodes[n][key] for w, n in placed if w == who)
            least = min(counts[n[key]] for n in nodes if own["pool"] in (None, n["pool"]))
            if counts[here[key]] + 1 - least > own["skew"]:
                return False
        return True

    @cache
    def finish(placed):
        counts = Counter(who for who, _ in placed)
        waiting = [who for who, each in enumerate(sets) if counts[who] < each["replicas"]]
        moves = ((who, where) for who in waiting for where in range(len(nodes)))
        return not waiting or any(
            allowed(placed, *move) and finish(tuple(sorted((*placed, move)))) for move in moves
        )

    return finish(())


def objects(nodes, sets):
    for each in nodes:
        yield node(each[HOST], each["cpu"], labels={ZONE: each[ZONE], "pool": each["pool"]})
    for who, each in enumerate(sets):
        pod = spread(*each["spread"], name=f"w{who}", skew=each["skew"])
        pod |= apart(f"w{each['apart'][0]}", each["apart"][1]) if each["apart"] else {}
        pod |= {"nodeSelector": {"pool": each["pool"]}} if each["pool"] else {}
        yield app(each["cpu"], each["replicas"], f"w{who}", pod)


@pytest.mark.parametrize("seed", range(4))
def test_no_verdict_is_wrong(seed):
    rng, seen = Random(seed), Counter()
    for _ in range(150):
        case = draw(rng)
        verdict = verdicts(planned(*objects(*case)), "nodes")[1]
        assert verdict in ("?", "y" if can_be_scheduled(*case) else "n"), case
        seen[verdict] += 1
    assert min(seen["y"], seen["n"]) > 30
    assert seen["?"] <= 1


@pytest.mark.parametrize("seed", range(10))
def test_a_perfect_packing_is_found(seed):
    rng = Random(seed)
    bins = [[(rng.randint(2, 20), rng.randint(2, 20)) for _ in range(3)] for _ in range(5)]
    nodes = [
        node(f"n{i}", sum(cpu for cpu, _ in pods), f"{sum(memory for _, memory in pods)}Gi")
        for i, pods in enumerate(bins)
    ]
    pods = (pod for pods in bins for pod in pods)
    apps = [app(cpu, name=f"w{i}", memory=f"{memory}Gi") for i, (cpu, memory) in enumerate(pods)]
    assert verdicts(planned(*nodes, *apps), "nodes") == "yyyy"
