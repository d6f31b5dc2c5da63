import mailbox
import os
import signal
from itertools import chain

import pytest
from distributed import Client, LocalCluster
from scoring.test_excerpts import replace_body
from training.test_embeddings import HUB_NAME

from spamfilter import Settings, SpamFilter
from spamfilter.features.extraction import extract_fields


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        yield cluster


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(
    cluster, trained, corpora, tmp_path, monkeypatch
):
    (tmp_path / "large.mbox").write_bytes((corpora / "Junk.mbox").read_bytes() * 300)
    (tmp_path / "one.eml").write_text("Subject: lunch\n\ntoday?")
    monkeypatch.chdir(tmp_path)  # the workers stay where they were
    paths = ["large.mbox", "one.eml"]
    with Client(cluster, set_as_default=False) as client:
        worker_id = next(iter(client.run(os.getpid).values()))
    remote = SpamFilter(trained.database, Settings(), scheduler=cluster.scheduler_address)
    batches = remote.classify_in_batches(paths)
    first = next(batches)
    os.kill(worker_id, signal.SIGKILL)
    assert list(chain(first, *batches)) == list(trained.classify(paths))


def test_training_on_a_cluster_gives_the_local_model(cluster, cli, trained_cli, corpora):
    arguments = "--spam", corpora / "Junk.mbox", "--ham", corpora / "Inbox.mbox"
    cli("train", *arguments, "--scheduler", cluster.scheduler_address)
    new = corpora / "New.mbox"
    assert cli.read_records("classify", new) == trained_cli.read_records("classify", new)


def write_mbox(path, messages):
    box = mailbox.mbox(path)
    for message in messages:
        box.add(message)
    box.close()
    return path


@pytest.mark.parametrize("embeddings", ["none", HUB_NAME])
def test_an_account_gives_the_local_results_with_every_feature(
    cluster, cli, sample, tmp_path, embeddings
):
    (account := tmp_path / "account").mkdir()
    sent = b"From: ann@home.example\nTo: sales@solar.example\nMessage-ID: <1@home.example>\n\nHello"
    for name, messages in {
        "Inbox": sample["Inbox"],
        "Junk": sample["Junk"],
        "Sent": [sent],
    }.items():
        write_mbox(account / f"{name}.mbox", messages)
    padding = "\n".join(f.body for f in extract_fields(sample["Inbox"][:40]))[:4_000]
    padded = [
        replace_body(raw, f"{padding}\n{fields.body}\n{padding}")
        for raw, fields in zip(sample["Junk"], extract_fields(sample["Junk"]), strict=True)
    ]
    senders = [b"sales@solar.example", b"a@blocked.example", b"a@allowed.example"]
    notes = [b"From: %s\nSubject: offer\n\nA special price for you." % s for s in senders]
    new = write_mbox(tmp_path / "new.mbox", [*sample["New"], *padded, *notes])
    outputs = []
    for index, options in enumerate([("--jobs", 1), ("--scheduler", cluster.scheduler_address)]):
        cli.database = tmp_path / f"{index}.db"
        report = cli.read_records("train", account, "--embeddings", embeddings, *options)
        cli("senders", "block", "blocked.example")
        cli("senders", "allow", "allowed.example")
        documents = [line for line in cli("export").stdout.splitlines() if '"time"' not in line]
        outputs.append((report, documents, cli.read_records("classify", new, *options)))
    assert outputs[0] == outputs[1]
    (report,), _, results = outputs[1]
    assert embeddings == "none" or report["embeddings"]["weight"] > 0
    assert all(result["sender_evidence"] for result in results[-len(notes) :])
    assert "excerpt" in cli("explain", new).stdout


def test_a_wrong_address_is_one_line(trained_cli, corpora):
    result = trained_cli("classify", corpora / "New.mbox", "--scheduler", "nonsense://", status=1)
    assert result.stderr == "Error: No Dask scheduler answers at nonsense://.\n"
