"""The commands in the docs that render charts print what the docs show."""

import pytest

from support.docs import check_transcript, transcripts


@pytest.mark.parametrize("transcript", transcripts(need_helm=True))
def test_console_blocks(cli, tmp_path, transcript):
    check_transcript(cli, tmp_path, transcript)
