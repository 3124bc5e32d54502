"""The manual is run as it is written, on an invented survey."""

import re
import shlex
from pathlib import Path

import pytest
import typer
import yaml

from synthgate.cli.main import app
from synthgate.schemas.spec.document import Spec, _TextLoader
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import read_ledger

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

TRIED_ELSEWHERE = re.compile(r"synthgate (serve|study|demo|accept)|--method (vae|transformer)")
"""They run for minutes, or need a broken edition, and have tests of their own. Here they are only parsed."""


def commands(page):
    lines = re.findall(r"^    (synthgate .*)$", page.read_text(), re.MULTILINE)
    return [line for line in lines if not re.search(r"\[--|\.\.\.", line)]  # not a synopsis


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@each_page
def test_every_command_parses(page):
    for line in commands(page):
        command, arguments = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        assert command.make_context("synthgate", arguments).params


@each_page
def test_every_piece_of_a_spec_is_valid(page):
    least = {"name": "survey", "source": {"path": "survey.csv"}, "columns": {"age": {"type": "integer"}}}
    for block in blocks(page, "yaml"):
        assert Spec.parse(least | yaml.load(block, _TextLoader))


@each_page
def test_every_link_leads_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)$", file.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.fixture(scope="module")
def desk(town, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    survey = town(10_000)
    for name, table in {"survey": survey, "training": survey[:5000], "holdout": survey[5000:]}.items():
        table.write_csv(folder / f"{name}.csv")
    town(5000, seed=1).write_csv(folder / "theirs.csv")
    assert command("inspect", "survey.csv", "-o", "survey.sav", cwd=folder).returncode == 0
    (Home.open(folder / "synthgate-home").vault / "key").write_bytes(bytes(32))
    return folder


def filled_in(text, desk):
    cleared = [entry.run for entry in read_ledger(Home.open(desk / "synthgate-home")) if entry.event == "cleared"]
    return text.replace("RUN", cleared[-1]) if cleared else text


def test_the_commands_and_examples_run_in_a_newcomers_order(desk, command, monkeypatch):
    done = set()
    for page in [ROOT / "docs" / "first-release.md", *PAGES]:
        for line in commands(page):
            arguments = tuple(shlex.split(filled_in(line, desk), comments=True)[1:])
            if arguments not in done and not TRIED_ELSEWHERE.search(line):
                finished = command(*arguments, cwd=desk)
                assert finished.returncode == 0, f"{page.name}: {line}\n{finished.stdout}{finished.stderr}"
                done.add(arguments)
    monkeypatch.chdir(desk)
    for page in PAGES:
        names = {}
        for block in blocks(page, "python"):
            exec(filled_in(block, desk), names)
    assert len(done) > 10
    assert list(desk.glob("synthgate-home/releases/survey/*"))
