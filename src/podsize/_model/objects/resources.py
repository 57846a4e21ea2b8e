"""Reading resource lists, with a warning for quantities that are valid but surely not meant."""

from podsize._model.findings.codes import Mistake
from podsize._model.objects.document import path_text
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import SIDES, Resources
from podsize._model.values.amounts import CPU, MEMORY, MI, WHOLE, format_amount, is_bytes

_MANY_CORES = 100 * WHOLE
_TOO_MANY_CORES = 500
_FEW_BYTES = 100_000 * WHOLE


def read_resources(block: Field) -> Resources:
    """Read the `resources` of a container or pod."""
    values = block.mapping()
    if not values:
        return Resources({}, {})
    block.check_spelling(("requests", "limits", "claims"))
    for key in (CPU, MEMORY):
        if key in values:
            block[key].invalid("is not a field. Put it under requests or limits.")
    requests = read_amounts(block["requests"], block) if "requests" in values else {}
    return Resources(requests, read_amounts(block["limits"], block) if "limits" in values else {})


def read_amounts(field: Field, block: Field | None = None) -> dict[str, int]:
    """Read a resource list that describes one container or pod, as one side of `block` or alone."""
    amounts = field.amounts()
    for resource, amount in amounts.items():
        if resource == CPU:
            if amount >= _MANY_CORES:
                lists = [block[side].amounts() for side in SIDES] if block else [amounts]
                memory = max(each.get(MEMORY, 0) for each in lists)
                _check_cores(field[resource], amount // WHOLE, memory)
        elif amount > 0 and (amount % WHOLE or amount < _FEW_BYTES) and is_bytes(resource):
            _check_bytes(field[resource], amount)
    return amounts


def unit_advice(resource: str, amount: int) -> str | None:
    """Describe an amount that no container can be meant to have."""
    if resource == CPU and amount >= _TOO_MANY_CORES * WHOLE:
        return f"{amount // WHOLE:,} cores, where millicores are written like 500m"
    if resource == MEMORY and 0 < amount < _FEW_BYTES:
        return f"{amount // WHOLE:,} bytes of memory, where mebibytes are written like 512Mi"
    return None


def _check_cores(field: Field, cores: int, memory: int) -> None:
    # Whoever means that many cores also asks for the memory, or for a machine's 128 or 192.
    if cores < _TOO_MANY_CORES and (
        memory >= cores * 256 * MI or (not memory and cores % 16 == 0 and cores < 200)
    ):
        return
    spelt = str(field.value).strip()
    number = spelt.removesuffix("i").removesuffix("M")
    fix = f"For millicores write {number}m." if number.isdigit() else "Write cores, or 250m."
    message = f"{path_text(field.path)} is {spelt}, which is {cores:,} cores. {fix}"
    field.report(Mistake.SUSPICIOUS_UNIT, message)


def _check_bytes(field: Field, amount: int) -> None:
    spelt = str(field.value).strip()
    size = f"{amount // WHOLE}.{amount % WHOLE:03}".rstrip("0").rstrip(".")
    start = f"{path_text(field.path)} is {spelt}, which is {size} bytes"
    if spelt.endswith("m") and amount < MI:
        field.report(Mistake.SUSPICIOUS_UNIT, f"{start}: m means milli. Write {spelt[:-1]}Mi.")
    elif spelt[-1].isdigit() and amount < _FEW_BYTES:
        field.report(Mistake.SUSPICIOUS_UNIT, f"{start}. Add a unit: {spelt}Mi or {spelt}Gi.")
    elif amount % WHOLE:
        unit = MI if amount >= MI else WHOLE
        whole = format_amount(MEMORY, -(-amount // unit) * unit)
        text = f"{start}. Kubernetes rounds it up; to be exact, write {whole}."
        field.reporter.report(Mistake.FRACTIONAL_BYTES, field.path, text, cause="a fraction")
