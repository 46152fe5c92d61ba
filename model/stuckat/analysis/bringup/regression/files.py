"""Putting the regression into an export."""

import re
import shutil
import sys
from pathlib import Path

from stuckat.formats.network_file import save_network
from stuckat.rtl.exported import NETWORK_FILE
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import render

#: Users add to these, and they suit any export. So one that is there already stays.
EDITABLE_FILES = ("Makefile", "test_stuckat.py")
TEST_MODULE = f"{__package__}.test_stuckat"


def write_regression(layout: Layout, folder: Path) -> None:
    save_network(layout.design.redundancy.applied_to(layout.network), folder / NETWORK_FILE)
    shutil.copyfile(Path(__file__).with_name("test_stuckat.py"), folder / "test_stuckat.py")
    suits_make = re.fullmatch(r"[\w/.+@-]+", sys.executable)
    (folder / "Makefile").write_text(render("Makefile", python=sys.executable if suits_make else ""))
