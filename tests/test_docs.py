"""The manual's examples run. In each page, `sh` and `python` blocks run in order in one empty folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from stuckat.formats.network_file import network_from_dict

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python|json)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name_of(page):
    return str(page.relative_to(ROOT))


def with_mark(page):
    return pytest.param(page, id=name_of(page), marks=[] if page.name == "fixed-point.md" else [pytest.mark.long])


@pytest.mark.parametrize("page", [with_mark(page) for page in PAGES if blocks(page)])
def test_examples_run(page, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks(page):
        if language == "json":
            assert network_from_dict(json.loads(code)).layers
            continue
        named = re.match(r"# (\w+\.py)\n", code)
        script = tmp_path / (named[1] if named else f"example.{language}")
        script.write_text(code)
        command = ["sh", "-e", script] if language == "sh" else [sys.executable, script]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
