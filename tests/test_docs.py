"""The code of the README and the manual runs, each page from top to bottom, as it says."""

import importlib
import inspect
import re
import shlex
import shutil
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from click.testing import CliRunner

import congestion_env as ce
import learners
from congestion_env.cli import main
from congestion_env.learning.plugins import installed_learners
from experiments.manual import blocks

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


# These take minutes, or need peers or a download, so only their arguments are checked.
SLOW = (
    "--suite standard",
    "--planner",
    "SiouxFalls",
    "experiments.benchmark",
    "experiments.cities",
    "experiments.incidents",
    "experiments.manual",
    "experiments.reproduce",
    "experiments.rush_hour",
)


NUMBER = r"-?\d+\.?\d*(?:e[-+]?\d+)?"


def agrees(stated, printed):
    """Whether the words are the same, and the numbers too, to the decimals that are stated."""
    ours, theirs = (re.findall(rf"{NUMBER}|\w+", text) for text in (stated, printed))

    def same(claim, found):
        if not (re.fullmatch(NUMBER, claim) and re.fullmatch(NUMBER, found)):
            return claim == found
        decimals = len(claim.partition(".")[2]) or 6  # a whole number is meant exactly
        return abs(float(claim) - float(found)) <= 0.5 * 10**-decimals

    return len(ours) == len(theirs) and all(map(same, ours, theirs, strict=True))


def run_python(block, names):
    """Run a block, and return the lines whose comment, up to any colon, is not what they print."""
    printed = defaultdict(list)

    def record(*values, **options):
        printed[inspect.currentframe().f_back.f_lineno] += map(str, values)

    names["print"] = record
    exec(block, names)
    wrong = []
    for number, line in enumerate(block.splitlines(), 1):
        stated, output = re.match(r" *print\(.*  # ([^:]*)", line), " ".join(printed[number])
        if stated and not agrees(stated[1], output):
            wrong.append(f"{line} printed {output}")
    return wrong


def run_line(line):
    program, *words = shlex.split(line, comments=True)
    if program == "make":
        assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
        return
    command = main
    if program == "python":
        _, name, *words = words
        module = importlib.import_module(name)
        command = getattr(module, "main", None) or importlib.import_module(f"{name}.__main__").main
    if not any(mark in line for mark in SLOW):
        result = CliRunner().invoke(command, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    else:
        command = command.commands[words.pop(0)] if hasattr(command, "commands") else command
        command.make_context(program, words)


@pytest.mark.parametrize("page", [p for p in sorted(PAGES) if blocks(p)], ids=lambda p: p.name)
def test_the_code_on_a_page_runs_and_prints_what_it_says(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CONGESTION_DATA", raising=False)
    examples = shutil.copytree(ROOT / "experiments/examples", tmp_path / "experiments/examples")
    Path("my.py").write_text(
        (examples / "my_learner.py").read_text("utf-8") + "Mine = MyLearner", "utf-8"
    )
    names, wrong = {"__name__": "__main__"}, []
    for language, block in blocks(page):
        if language == "python":
            wrong += run_python(block, names)
        elif language == "sh":
            for line in block.replace("\\\n", " ").splitlines():
                run_line(line)
        elif language == "toml":
            assert tomllib.loads(block)
            if named := re.match(r"# (\S+\.toml)", block):
                Path(named[1]).write_text(block, "utf-8")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("print(4 / 3, 'calm', [2.0])  # 1.33 calm [2]: a remark", True),
        ("print(4 / 3)  # 1.34", False),
        ("print(4 / 3)  # 1", False),
        ("print(-1.2)  # 1.2", False),
        ("print(float('nan'))  # 0", False),
        ("print('calm')  # chaotic", False),
        ("print(1, 2)  # 1", False),
    ],
)
def test_a_comment_must_state_what_its_line_prints(line, right):
    assert (run_python(line, {}) == []) == right


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: p.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


@pytest.mark.parametrize("contents", ["README.md", "zensical.toml"])
def test_every_page_is_in_the_contents(contents):
    listed = (ROOT / contents).read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in listed] == []


def test_every_public_name_has_a_docstring():
    named = [getattr(package, name) for package in (ce, learners) for name in package.__all__]
    assert [each for each in named if not each.__doc__] == []


def test_the_manual_lists_every_installed_learner():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    ours = [name for name, point in installed_learners().items() if point.module == "learners"]
    assert [name for name in ours if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("command", sorted(main.commands))
def test_every_commands_help_has_examples(command):
    assert f"  congestion {command}" in main.commands[command].help
