import subprocess
import sys
from pathlib import Path

import psutil
from delivery.processes import SPAMFILTER, wait_until

from spamfilter.store.training_database import open_for_writing


def test_trainers_wait_without_numpy_and_lose_no_label(cli):
    cli("train", "--ham", "-", input=b"Subject: first\n\ntext")
    queue_path, commands = Path(f"{cli.database}.queue"), []
    with open_for_writing(str(cli.database)):
        for index in range(3):
            (path := cli.database.with_name(f"{index}.eml")).write_text(
                f"Subject: n{index}\n\ntext"
            )
            arguments = [SPAMFILTER, "--db", cli.database, "train", "--ham", path]
            commands.append(psutil.Popen(arguments, stdout=subprocess.DEVNULL))
        for command in commands:
            wait_until(lambda c=command: any(Path(f.path) == queue_path for f in c.open_files()))
            if sys.platform == "linux":
                assert not [m.path for m in command.memory_maps() if "numpy" in m.path]
        commands.pop(0).kill()
    assert [command.wait() for command in commands] == [0, 0]
    assert cli.read_records("status")[0]["documents"] == {"ham": 3}
    assert not queue_path.exists()
