"""Steps overlap only while one of them waits for a program."""

import time

import pytest

from podsize._environments.render_pool import Reader, Workers
from podsize._model.errors import PodsizeError
from podsize._system.programs import run_program


def test_steps_that_run_no_program_take_turns():
    events = []

    def step(name):
        events.append(name)
        time.sleep(0.05)
        events.append(name)

    Reader(Workers(jobs=2)).overlapping(step, "ab")
    assert events == list("aabb")


def test_the_next_step_begins_while_a_program_runs(tmp_path):
    def step(own, other):
        script = f"touch {own}; for n in $(seq 400); do [ -e {other} ] || sleep 0.05; done; ls"
        return run_program(own, "sh", ["sh", "-c", script], start_in=str(tmp_path)).split()

    assert Reader(Workers(jobs=2)).overlapping(step, "ab", "ba") == [[b"a", b"b"]] * 2


def test_no_step_begins_after_one_has_failed():
    begun = []

    def step(name):
        begun.append(name)
        raise PodsizeError(name)

    with pytest.raises(PodsizeError, match="a"):
        Reader(Workers(jobs=2)).overlapping(step, "abc")
    assert begun == ["a"]
