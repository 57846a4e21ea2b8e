"""The row of each environment agrees with that environment's own answer."""

from pathlib import Path

import pytest

from support.builders import policy_data, write_yaml
from support.fit import app, as_kind, quota


@pytest.mark.parametrize("output", ["table", "markdown"])
def test_a_row_does_not_say_fits_if_the_rehearsal_is_unknown(cli, output):
    release = [app(namespace="shop"), quota({"requests.cpu": "10"}, namespace="shop")]
    # Without nodes, the rehearsal cannot tell how many pods this has. No quota limits it.
    agent = as_kind("DaemonSet", app(name="agent", namespace="logs"))
    write_yaml(Path("known.yaml"), *release)
    write_yaml(Path("doubtful.yaml"), *release, agent)
    environments = [{"name": name, "paths": [f"{name}.yaml"]} for name in ("known", "doubtful")]
    write_yaml(Path("podsize.yaml"), policy_data(environments=environments))
    assert cli("plan", "--env=doubtful").out.startswith("Not known to fit.")

    rows = (line.replace("|", " ").split() for line in cli("plan", "-o", output).out.splitlines())
    verdicts = {row[0]: {"fits", "unknown"} & set(row) for row in rows if row}
    assert (verdicts["known"], verdicts["doubtful"]) == ({"fits"}, {"unknown"})
