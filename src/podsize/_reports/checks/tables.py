"""The terminal's tables with a column for each scenario."""

from collections.abc import Iterator, Sequence

from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._reports.phrases import scenario_names
from podsize._reports.text import Row, table, with_columns


def scenario_table(header: Sequence[str], rows: Sequence[Row], width: int) -> Iterator[str]:
    """Each row has the cells of `header`, and then one for each scenario.

    Scenarios whose cells are equal share a column. A column whose header is empty is left out.
    """
    grid = [row.cells for row in rows if len(row.cells) > 1]
    alike: dict[tuple[str, ...], list[Scenario]] = {}
    for index, scenario in enumerate(SCENARIOS, len(header)):
        alike.setdefault(tuple(cells[index] for cells in grid), []).append(scenario)
    columns = {index: title for index, title in enumerate(header) if title}
    for scenarios in alike.values():
        columns[len(header) + SCENARIOS.index(scenarios[0])] = scenario_names(scenarios).upper()
    narrow = with_columns(rows, list(columns))
    return table(list(columns.values()), narrow, width, range(1, len(columns)))
