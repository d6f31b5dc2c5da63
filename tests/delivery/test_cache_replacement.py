from pathlib import Path

import pytest


@pytest.mark.parametrize("kept_fraction", [0, 1])
def test_the_daemon_is_unaffected_by_a_cache_replaced_in_place(
    cli, start_daemon, database, spam, ham, kept_fraction
):
    cli.database = database
    cli("classify", "-", input=spam)  # writes the cache, which the daemon then loads
    daemon, cache_path = start_daemon(), Path(f"{database}.scorer")
    expected = [daemon.send_request("CHECK", message) for message in (spam, ham)]
    assert [b"Spam: True" in reply for reply in expected] == [True, False]
    cache_path.write_bytes(b"\xff" * (cache_path.stat().st_size * kept_fraction))
    assert [daemon.send_request("CHECK", message) for message in (spam, ham)] == expected
