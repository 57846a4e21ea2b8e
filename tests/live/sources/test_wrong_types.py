"""Wrong types that get past podsize reach the real Helm and Kustomize."""

import pytest

from support.wrong_types import SAMPLES, repository, try_each_field


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_sound(cli, tmp_path, name):
    plan = cli(*repository(tmp_path, name)[1], "-o", "json").json
    assert (bool(plan["workloads"]), plan["findings"]) == (True, [])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_wrong_type_in_any_field_is_no_crash(cli, tmp_path, name):
    try_each_field(cli, tmp_path, name)
