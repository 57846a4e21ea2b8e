"""CSV that a spreadsheet opens without running anything."""

import csv
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal

from podsize._reports.text import printable

Cell = str | int | float | Decimal | None


def base_units(amount: int | None) -> Decimal | None:
    """Return cores or bytes, as a number that a spreadsheet can add up."""
    if amount is None:
        return None
    return Decimal(f"{amount // 1000}" if amount % 1000 == 0 else f"{amount}e-3")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_guarded, header))
    writer.writerows(map(_guarded, row) for row in rows)
    return output.getvalue()


def _guarded(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "::")) else text
