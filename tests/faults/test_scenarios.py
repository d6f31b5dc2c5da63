"""A few of the trials of tests/benchmarks/faults.py, for every command that writes."""

import tempfile
from random import Random

import pytest
from delivery.processes import find_program
from faults import races
from faults.scenarios import SCENARIOS, prepare_scenario


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_fault_leaves_a_consistent_state_and_a_true_report(trained, tmp_path, name):
    find_program("strace")
    scenario, random = prepare_scenario(name, tmp_path, trained.database), Random(name)
    for fault in ("full disk", random.choice(["SIGKILL", "Ctrl-C"])):
        trial = scenario.run_trial(fault, random.choice(scenario.list_fault_points(fault)))
        assert trial.outcome != "torn", trial.description
        assert not trial.is_misreported, trial.description


@pytest.mark.parametrize("race", [races.race_migrations, races.race_edits])
def test_concurrent_commands_lose_nothing(trained, tmp_path, race):
    find_program("strace")
    assert race(tmp_path, trained.database) == []


def test_a_killed_daemon_keeps_each_users_confirmed_labels(trained):
    with tempfile.TemporaryDirectory() as directory:  # tmp_path is too long for a socket
        assert races.kill_daemon_during_labels(directory, trained.database, 0.2) == []
