"""The manual's examples run, and so do the help's. A page's `sh` and `python` blocks run in order in one folder."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from stuckat.cli.catalog import COMMANDS
from stuckat.formats.network_file import network_from_dict

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*/*.md")),
    ROOT / "examples/README.md",
]
FIRST_GUIDE = ROOT / "docs/guide/fixed-point.md"
ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page):
    return re.findall(r"^```(sh|python|json)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name_of(page):
    return str(page.relative_to(ROOT))


def with_mark(page):
    needs_the_chip = any(re.search("--verify|stuckat bitstream", code) for _, code in blocks(page))
    long_mark = pytest.mark.long if page.name == "papers.md" else pytest.mark.ci
    mark = pytest.mark.bitstream if needs_the_chip else long_mark
    return pytest.param(page, id=name_of(page), marks=mark)


def run(language, code, folder, statuses=(0,)):
    named = re.match(r"# (\w+\.py)\n", code)
    script = folder / (named[1] if named else f"example.{language}")
    script.write_text(code)
    command = ["sh", "-e", script] if language == "sh" else [sys.executable, script]
    done = subprocess.run(command, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode in statuses, f"{code}\n{done.stdout}\n{done.stderr}"


@contextmanager
def serving(command, folder):
    """A simulated board, from when it has printed its URL."""
    settings = {"cwd": folder, "env": os.environ | ENVIRONMENT, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["sh", "-c", f"exec {command}"], **settings) as server:
        try:
            assert server.stdout.readline().startswith("socket://")
            yield
        finally:
            server.terminate()


def write_a_user_s_model(folder):
    run(*blocks(FIRST_GUIDE)[0], folder)
    (folder / "wine.onnx").rename(folder / "model.onnx")
    (folder / "wine.csv").rename(folder / "data.csv")


@pytest.mark.parametrize("page", [with_mark(page) for page in PAGES if blocks(page)])
def test_examples_run(page, tmp_path):
    if page == ROOT / "README.md":
        write_a_user_s_model(tmp_path)
    with ExitStack() as servers:
        for language, code in blocks(page):
            if language == "json":
                assert network_from_dict(json.loads(code)).layers
            elif code.startswith("# In a second terminal"):
                servers.enter_context(serving(code.splitlines()[1], tmp_path))
            else:
                run(language, code, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_command_stands_in_a_block_that_does_not_run(page):
    without_fences = re.sub(r"^```(sh|yaml)\n.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    assert not re.findall(rf"^\s*(?:\$ )?stuckat (?:{'|'.join(COMMANDS)}) .*", without_fences, re.MULTILINE)


@pytest.mark.bitstream
def test_the_help_s_examples_run_in_their_order(tmp_path):
    write_a_user_s_model(tmp_path)
    folder = shutil.copytree(ROOT / "examples/blobs", tmp_path, dirs_exist_ok=True)
    for name, entry in COMMANDS.items():
        command = f"stuckat {name} {entry.example}"
        if name == "board":
            with serving(command, folder):
                continue
        run("sh", command, folder, statuses=(1,) if name == "compare" else (0,))  # that capture has a fault


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
