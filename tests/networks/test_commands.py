import csv
import io
import re
from pathlib import Path

import pytest
from networks.examples import DAYS, build_garden_network

from spamfilter import (
    BayesianNetwork,
    SpamfilterError,
    Variable,
    read_bif,
    read_observations,
    write_bif,
)
from spamfilter.cli.commands import network as commands
from spamfilter.networks import network as network_module
from spamfilter.networks.structure.scores import SCORES
from spamfilter.networks.structure.searches import SEARCHES

ROWS = [["age", "pet"], *[["<5", "None"], ["12+", "a/b"]] * 15, ["<5", "a/b"], ["", "a/b"]]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "days.bif").write_text(DAYS)
    (tmp_path / "pets.csv").write_text("\n".join(map(",".join, ROWS)))
    write_bif(build_garden_network(), "garden.bif")
    return tmp_path


def query_posterior(cli, *arguments):
    return {r["state"]: r["probability"] for r in cli.read_records("network", "query", *arguments)}


def test_queries_match_the_analytic_posterior(cli):
    assert query_posterior(cli, "days.bif", "Activity")["outdoors"] == pytest.approx(0.59)
    arguments = "days.bif", "Weather", "--given", "Activity=outdoors"
    expected = {"sunny": 0.6779661, "cloudy": 0.2542373, "rainy": 0.0677966}
    assert query_posterior(cli, *arguments) == pytest.approx(expected, abs=1e-7)
    assert query_posterior(cli, *arguments, "--method", "gibbs") == pytest.approx(
        expected, abs=0.01
    )
    assert "0.6779661" in cli("network", "query", *arguments).stdout


def test_the_documented_examples_produce_the_documented_output(cli, working_directory):
    manual = (Path(__file__).parents[2] / "docs/networks.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    (working_directory / "days.bif").write_text(blocks["bif"])
    for session in blocks["console"].split("$ spamfilter ")[1:]:
        command, _, output = session.partition("\n")
        assert cli(*command.split()).stdout == output
    exec(blocks["python"], names := {})
    assert names["learned"].edges == [("Weather", "Activity")]


def test_the_network_is_recovered_from_its_samples(cli, monkeypatch):
    monkeypatch.setattr(network_module, "_CELLS_PER_BATCH", 3000)
    arguments = "network", "sample", "days.bif", "-n", 5000, "--seed"
    rows = cli(*arguments, 1).stdout
    assert rows == cli(*arguments, 1).stdout != cli(*arguments, 2).stdout
    assert cli.read_records(*arguments, 1) == list(csv.DictReader(io.StringIO(rows)))
    [learned] = cli.read_records("network", "learn", "-", "-o", "new.bif", input=rows)
    assert (learned["rows"], [*map(set, learned["edges"])]) == (5000, [{"Weather", "Activity"}])
    assert query_posterior(cli, "new.bif", "Activity")["outdoors"] == pytest.approx(0.59, abs=0.02)


def test_the_options_name_every_search_and_score():
    assert (set(commands.SEARCHES), set(commands.SCORES)) == (set(SEARCHES), set(SCORES))


def test_constraint_options_are_passed_to_the_search(cli):
    def learn_edges(*options):
        return cli.read_records(
            "network", "learn", "pets.csv", "-o", "pets.bif", "--score", "bic", *options
        )[0]["edges"]

    assert learn_edges() == [["age", "pet"]]
    assert (
        learn_edges("--require", "pet", "age")
        == learn_edges("--forbid", "age", "pet")
        == [["pet", "age"]]
    )
    assert learn_edges("--max-parents", 0) == learn_edges("--ignore", "age") == []


@pytest.mark.parametrize(
    ("title", "delimiter", "missing_marker", "encoding"),
    [("Pets, 2026\r\n\r\n", ";", "?", "utf-8-sig"), ("", "\t", "NA", "utf-16")],
)
def test_a_table_from_a_spreadsheet_gives_the_same_network(
    cli, working_directory, title, delimiter, missing_marker, encoding
):
    lines = [delimiter.join(cell or missing_marker for cell in row) for row in ROWS]
    (working_directory / "saved.csv").write_bytes((title + "\r\n".join(lines)).encode(encoding))
    for name in ("pets", "saved"):
        cli("network", "learn", f"{name}.csv", "-o", f"{name}.bif")
    assert (working_directory / "saved.bif").read_text() == (
        working_directory / "pets.bif"
    ).read_text()
    assert read_bif("saved.bif").states == {"age": ("12+", "<5"), "pet": ("None", "a/b")}


def test_an_empty_column_and_a_footer_are_ignored(cli, working_directory):
    header, *rows = [",".join([*row, row[1]]) for row in ROWS]
    (working_directory / "clean.csv").write_text("\n".join([header + "2", *rows]))
    lines = [header + "2,remarks", *(row + "," for row in rows), "Source: a survey,,,"]
    (working_directory / "saved.csv").write_text("\n".join(lines))
    for name in ("clean", "saved"):
        cli("network", "learn", f"{name}.csv", "-o", f"{name}.bif")
    assert (working_directory / "saved.bif").read_text() == (
        working_directory / "clean.bif"
    ).read_text()


def test_a_default_missing_value_marker_can_be_a_state(cli, working_directory):
    (working_directory / "places.csv").write_text("place\nNA\nEU\nNA\n-\n")
    cli("network", "learn", "places.csv", "-o", "places.bif", "--missing", "-", "--prior", 0)
    assert query_posterior(cli, "places.bif", "place") == pytest.approx(
        {"NA": 2 / 3, "EU": 1 / 3}, abs=1e-4
    )


def test_a_column_of_measurements_gets_a_warning(cli, working_directory):
    (working_directory / "heights.csv").write_text(
        "\n".join(["height", *map(str, range(150, 190))])
    )
    assert "'height' has 40" in cli("network", "learn", "heights.csv", "-o", "new.bif").stderr


def test_a_fixed_structure_keeps_its_states_and_rejects_an_unknown_state(cli, working_directory):
    arguments = "network", "learn", "log.csv", "--structure", "days.bif", "-o", "new.bif"
    (working_directory / "log.csv").write_text(
        "ACTIVITY,id,weather\nindoors,1,RAINY\noutdoors,2,rainy\n"
    )
    cli(*arguments)
    assert query_posterior(cli, "new.bif", "Weather") == pytest.approx(
        {"sunny": 0.2, "cloudy": 0.2, "rainy": 0.6}
    )
    (working_directory / "log.csv").write_text("Activity,Weather\nindoors,rainy\nindoors,foggy\n")
    assert "log.csv, row 3, column 'Weather': 'foggy'" in cli(*arguments, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "independent", "reason"),
    [
        ("rain hose", True, "V-structure at wet: blocked"),
        ("rain hose --given mud", False, "V-structure at wet: open, as wet has the given desc"),
        ("rain dark", False, "common parent at cloudy: open"),
        ("rain dark --given cloudy", True, "common parent at cloudy: blocked"),
        ("cloudy mud --given wet", True, "chain at wet: blocked, as wet is given"),
        ("wet mud", False, "direct edge"),
    ],
)
def test_independence_is_reported_with_its_reason(cli, arguments, independent, reason):
    arguments = "network", "independent", "garden.bif", *arguments.split()
    assert reason in cli(*arguments).stdout
    assert cli.read_records(*arguments)[0]["independent"] is independent


def test_drawing_shows_the_edges(cli, working_directory):
    assert "Weather -> Activity" in cli("network", "draw", "days.bif").stdout
    cli("network", "draw", "days.bif", "-o", "days.svg")
    assert ">Weather</text>" in (working_directory / "days.svg").read_text()


def test_control_characters_and_formulas_in_names_are_escaped(cli):
    name, states = "=a\x1b[2J", ["=1+1", "-1", "\x1b]0;x\x07"]
    write_bif(BayesianNetwork([Variable(name, states, [0.4, 0.4, 0.2])]), "odd.bif")
    for command in (["query", "odd.bif", name], ["sample", "odd.bif", "--seed", 0]):
        for output_format in ("table", "jsonl", "csv"):
            output = cli("network", *command, "--format", output_format).stdout
            assert output.replace("\n", "").isprintable()
        assert not any(row[0][0] in "=-" for row in csv.reader(io.StringIO(output)))
    cli("network", "learn", "-", "-o", "back.bif", input=output)
    assert {"=1+1", "-1"} < set(read_bif("back.bif").states["=a[2J"])
    assert query_posterior(cli, "odd.bif", name, "--given", f"{name}==1+1")["=1+1"] == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("query nowhere.bif a", "nowhere.bif does not exist"),
        ("query pets.csv a", "pets.csv: Line 1: BIF needs"),
        ("query days.bif Wether", "days.bif: There is no variable called 'Wether'"),
        ("query days.bif Weather --given Activity", "NAME=STATE"),
        ("query days.bif Weather --given Activity=asleep", "choose from 'outdoors', 'indoors'"),
        ("query garden.bif mud --given wet=yes --given wet=no", "'wet' is given as 'yes', 'no'"),
        ("query garden.bif mud --given wet=no --given rain=yes", "impossible"),
        ("independent garden.bif mud wet --given wet", "both queried and given"),
        ("learn pets.csv -o pets.csv", "pets.csv exists and is not a .bif file"),
        ("learn pets.csv -o nowhere/pets.bif", "is missing or read-only"),
        ("learn pets.csv -o days.bif --require age pets", "no variable called 'pets'"),
        ("learn pets.csv -o days.bif --prior nan", "prior must be"),
        ("learn ids.csv -o days.bif", "ids.csv: The column 'id' has 300 distinct values"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_no_file(
    cli, working_directory, command, message
):
    (working_directory / "ids.csv").write_text("\n".join(["id", *map(str, range(300))]))
    before = {path: path.read_bytes() for path in working_directory.iterdir()}
    [line] = cli("network", *command.split(), status=1).output.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == before


@pytest.mark.parametrize("read", [read_bif, read_observations])
def test_a_closed_standard_input_is_reported(monkeypatch, read):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(SpamfilterError, match="Standard input is closed"):
        read("-")


@pytest.mark.parametrize("options", ["--tolerance 0.1", "--method gibbs --max-memory 5"])
def test_limits_of_the_other_method_are_rejected(cli, options):
    arguments = "network", "query", "days.bif", "Weather", *options.split()
    assert "with --method" in cli(*arguments, status=2).stderr
