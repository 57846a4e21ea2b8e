"""Seeded random quantities, pods and LimitRanges. A small share is invalid on purpose."""

from collections.abc import Sequence
from random import Random
from typing import Any

Json = dict[str, Any]
Pair = tuple[str | None, str | None]  # (request, limit); None leaves that side out.

GPU = "nvidia.com/gpu"
STORAGE = "ephemeral-storage"
SUFFIXES = ["", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
BAD_SUFFIXES = [
    "K",
    "KB",
    "kB",
    "MB",
    "GB",
    "GiB",
    "gi",
    "ki",
    "mi",
    "g",
    "b",
    "B",
    "i",
    "e",
    "Zi",
    "Z",
    "mm",
    "ee3",
    "e1.5",
    "e3m",
    "Mi1",
    "%",
]
# Each ladder ascends, so that the generators can order values without doing arithmetic.
LADDERS = {
    "cpu": [
        "100u",
        "0.0005",
        "1m",
        "1500u",
        "10m",
        "25m",
        "50m",
        "0.1",
        "100m",
        "100.4m",
        "125m",
        "200m",
        "0.25",
        "300m",
        "333m",
        ".5",
        "500m",
        "750m",
        "1",
        "1000m",
        "1.0001",
        "1.5",
        "2",
        "2500m",
        "3",
        "4",
        "6",
        "8",
        "12",
        "16",
        "32",
    ],
    "memory": [
        "0.0001",
        "400m",
        "1Ki",
        "1.1Ki",
        "4Mi",
        "16Mi",
        "50M",
        "64Mi",
        "100M",
        "100Mi",
        "0.1Gi",
        "128974848",
        "129e6",
        "128Mi",
        "200Mi",
        "256Mi",
        "500M",
        "0.5Gi",
        "512Mi",
        "1G",
        "1Gi",
        "1024Mi",
        "1.5Gi",
        "2G",
        "2Gi",
        "4Gi",
        "6Gi",
        "8Gi",
        "12G",
        "16Gi",
        "64Gi",
    ],
    STORAGE: [
        "1Mi",
        "100M",
        "100Mi",
        "500Mi",
        "1G",
        "1Gi",
        "1.5Gi",
        "2Gi",
        "5G",
        "10Gi",
        "50Gi",
        "1Ti",
    ],
}
# Resources that cannot be overcommitted: (valid amounts, an invalid amount).
EXACT = {
    GPU: (["0", "1", "1", "2", "4", "1000m"], "500m"),
    "hugepages-2Mi": (["2Mi", "4Mi", "100Mi", "1Gi"], "3Mi"),
    "hugepages-1Gi": (["1Gi", "2Gi", "2048Mi"], "512Mi"),
}


def random_quantity(rng: Random) -> str:
    def digits(*lengths: int) -> str:
        return "".join(rng.choices("00123456789", k=rng.choice(lengths)))

    whole = rng.choice(
        [digits(1, 2, 3, 4), digits(1, 2, 3, 7, 12, 19), str(2 ** rng.randrange(22))]
    )
    fraction = rng.choice(["5", "25", "125", digits(1, 2, 3, 6, 9, 12)])
    shapes = [whole, f"{whole}000", f"{whole}.{fraction}", f"0.{fraction}", f".{fraction}"]
    number = rng.choices([*shapes, f"{whole}."], [8, 2, 6, 2, 1, 1])[0]
    exponent = rng.choice("eeE") + rng.choice(["", "", "+", "-", "-"]) + str(rng.randrange(22))
    suffix = rng.choices([rng.choice(SUFFIXES), exponent, rng.choice(BAD_SUFFIXES)], [7, 2, 1])[0]
    return rng.choices(["", "-", "+"], [16, 3, 1])[0] + number + suffix


def amounts(rng: Random, resource: str, *bands: tuple[float, float]) -> list[str]:
    """Draw one amount from each band (a fraction of the ladder); return them ascending."""
    ladder = LADDERS[resource]
    steps = sorted(int(rng.uniform(*band) * (len(ladder) - 1) + 0.5) for band in bands)
    return [ladder[step] for step in steps]


def requirements(
    rng: Random, resources: Sequence[str], style: str, band: tuple[float, float]
) -> Json:
    """Draw a `resources` block. A small share is invalid on purpose."""
    block: Json = {}
    for resource in resources:
        low, high = amounts(rng, resource, band, band)
        zeros: list[Pair] = [("0", None), (None, "0"), ("0", "0"), ("0", high)]
        usual: list[Pair] = [(None, None), (low, None), (None, high), (low, high)]
        styles: dict[str, list[Pair]] = {
            "empty": [(None, None)],
            "zero": [(None, None), *zeros[:3]],
            "equal": [(high, high), (None, high)],
            "both": [(low, high)],
            "mixed": [*usual, *usual, (high, high), rng.choice(zeros)],
        }
        request, limit = rng.choice(styles[style])
        if rng.random() < 0.008:
            request, limit = rng.choice([(high, low), (high, low), (high, "0"), (f"-{low}", None)])
        put(block, resource, request, limit)
    return block


def put(block: Json, resource: str, request: str | None, limit: str | None) -> None:
    for side, amount in (("requests", request), ("limits", limit)):
        if amount is not None:
            block.setdefault(side, {})[resource] = amount


def put_exact(rng: Random, block: Json, resource: str) -> None:
    valid, invalid = EXACT[resource]
    amount = rng.choice(valid)
    good: list[Pair] = [(None, amount), (amount, amount)]
    bad: list[Pair] = [(amount, None), (rng.choice(valid), amount), (None, invalid)]
    put(block, resource, *rng.choice(bad if rng.random() < 0.1 else good))


def random_container(rng: Random, name: str, style: str, extras: Sequence[str]) -> Json:
    if rng.random() < 0.08:
        style = rng.choice(["empty", "mixed"])
    band = (0.0, 0.8) if rng.random() < 0.3 else (0.2, 0.7)
    block = requirements(rng, ["cpu", "memory"], style, band)
    for resource in extras:
        if rng.random() < 0.35:
            continue
        if resource in EXACT:
            put_exact(rng, block, resource)
            continue
        for side, values in requirements(rng, [resource], "mixed", band).items():
            block.setdefault(side, {}).update(values)
    return {"name": name, "image": "example.com/app", **({"resources": block} if block else {})}


def random_pod_spec(rng: Random) -> Json:
    style = rng.choices(["mixed", "both", "equal", "empty", "zero"], [9, 3, 5, 2, 1])[0]
    odds = {STORAGE: 0.2, GPU: 0.14, "hugepages-2Mi": 0.1, "hugepages-1Gi": 0.04}
    extras = [resource for resource, chance in odds.items() if rng.random() < chance]
    count = rng.choice([1, 1, 1, 2, 2, 3])
    spec: Json = {
        "containers": [random_container(rng, f"c{i}", style, extras) for i in range(count)]
    }
    for i in range(rng.choice([0, 0, 0, 0, 1, 1, 2, 2, 3, 4])):
        container = random_container(rng, f"i{i}", style, extras)
        if rng.random() < 0.5:
            container["restartPolicy"] = "Always"
        spec.setdefault("initContainers", []).append(container)
    if rng.random() < 0.24:
        resources = rng.choice([["cpu"], ["memory"], ["cpu", "memory"], ["cpu", "memory"]])
        band = (0.82, 1.0) if rng.random() < 0.85 else (0.4, 0.9)
        block = requirements(rng, resources, rng.choice(["mixed", "mixed", "equal", "both"]), band)
        if rng.random() < (0.4 if "hugepages-2Mi" in extras else 0.05):
            put(block, "hugepages-2Mi", None, rng.choice(["4Mi", "2Gi", "4Gi"]))
        if rng.random() < 0.03:
            put(block, rng.choice([STORAGE, GPU]), None, "1")
        spec["resources"] = block
    return spec


def random_limit_item(rng: Random, kind: str) -> Json:
    """Draw one LimitRange entry. A Container's min and max also turn into defaults."""
    item: Json = {"type": kind}
    odds = {"min": 0.3, "defaultRequest": 0.45, "default": 0.55, "max": 0.4}
    if kind == "Pod":
        odds = {"min": 0.4, "max": 0.5}
    for resource, chance in (("cpu", 0.8), ("memory", 0.8), (STORAGE, 0.12)):
        if rng.random() > chance:
            continue
        bands = [(0.0, 0.2), (0.15, 0.45), (0.55, 0.85), (0.8, 1.0)]
        if rng.random() < 0.15:
            bands = [(0.2, 0.75)] * 4
        values = amounts(rng, resource, *bands)
        for field, value in zip(("min", "defaultRequest", "default", "max"), values, strict=True):
            if rng.random() < odds.get(field, 0):
                item.setdefault(field, {})[resource] = value
        if rng.random() < 0.1:
            ratio = rng.choice(["1", "1.5", "2", "4", "10", "50", "200", "1k"])
            item.setdefault("maxLimitRequestRatio", {})[resource] = ratio
    if kind == "Container" and rng.random() < 0.05:
        item.setdefault(rng.choice(["default", "max"]), {})[GPU] = rng.choice(["0", "1", "2"])
    return item
