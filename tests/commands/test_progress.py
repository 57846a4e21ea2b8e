"""The lines that a long run leaves in a log."""

import io
import sys
from threading import Event

from podsize._app.run import Run
from podsize._cli.output import Terminal
from podsize._cli.progress import ProgressDisplay

from support.builders import container, deployment, write_yaml


def lines_of_a_run(seconds):
    waits = []
    return list(ProgressDisplay().lines(lambda wait: waits.append(wait) or sum(waits) > seconds))


def test_a_short_run_says_nothing():
    assert lines_of_a_run(9) == []


def test_lines_come_ever_more_seldom_but_every_five_minutes():
    moments = [line.split()[3] for line in lines_of_a_run(1000)]
    assert moments == ["10", "30", "70", "150", "310", "610", "910"]


def test_a_line_names_the_step_that_runs():
    display = ProgressDisplay()
    lines = display.lines(lambda _: False)
    with display.step("Rendering") as report:
        assert next(lines) == "Still working after 10 seconds. Rendering."
        report(3, 1200)
        assert next(lines) == "Still working after 30 seconds. Rendering: 3 of 1,200."
    assert next(lines) == "Still working after 70 seconds."


def test_a_command_logs_to_standard_error_while_it_works(cli, tmp_path, monkeypatch):
    logged, plans = Event(), Run.plans

    class Log(io.StringIO):
        def write(self, text):
            logged.set()
            return super().write(text)

    monkeypatch.setattr(ProgressDisplay, "lines", lambda *_: iter(["Still working."]))
    monkeypatch.setattr(Run, "plans", lambda run: logged.wait(60) and plans(run))
    path = write_yaml(
        tmp_path / "web.yaml", deployment(container(requests={"cpu": "1", "memory": "1Gi"}))
    )
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", log := Log())
        result = cli("write", path, "--diff")
    assert (result.out, log.getvalue()) == ("", "Still working.\nNothing to change.\n")


def test_many_downloads_take_a_few_lines_and_hide_no_other_note(capsys):
    def said(terminal):
        for index in range(80):
            terminal.note(f"Fetching chart {index}", "downloads")
            terminal.note(f"note: {index}")
        return capsys.readouterr().err.splitlines()

    lines = said(Terminal())
    assert [line for line in lines if not line.startswith("note")] == [
        *(f"Fetching chart {index}" for index in range(3)),
        "There are more downloads. --all names them.",
    ]
    assert (len(lines), len(said(Terminal(is_whole=True)))) == (84, 160)
