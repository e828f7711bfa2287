"""Input past a stated limit is refused by a process whose memory is capped."""

import json
import resource
import subprocess
from functools import partial

import pytest

from tests.cli.test_process import PROGRAM

pytestmark = pytest.mark.slow

CAP = 2**30


def huge_file(home):
    with (home / "t.yaml").open("wb") as file:
        file.truncate(8 * CAP)
    return ["run", "t.yaml"]


def aliases(home):
    doubling = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(25))
    (home / "t.yaml").write_text("a0: &a0 [x]\n" + doubling)
    return ["run", "t.yaml"]


def nesting(home):
    (home / "t.yaml").write_text("key: " + "[" * 4_000_000)
    return ["run", "t.yaml"]


def columns(home):
    (home / "a.csv").write_text("".join(",".join(f"{mark}{n}" for n in range(50_000)) + "\n" for mark in "cv"))
    return ["compare", "a.csv", "a.csv"]


def cell(home):
    with (home / "a.csv").open("wb") as file:
        file.writelines([b"id,note\n1,", *[b"x" * 2**20] * 200, b"\n"])
    return ["compare", "a.csv", "a.csv", "--key", "id"]


@pytest.mark.parametrize(
    ("make", "words"),
    [(huge_file, "4 MB"), (aliases, "aliases"), (nesting, "nest"), (columns, "columns"), (cell, "MB")],
)
def test_input_past_a_limit_is_refused(home, make, words):
    cap = partial(resource.setrlimit, resource.RLIMIT_DATA, (CAP, CAP))

    ran = subprocess.run([PROGRAM, *make(home), "--json"], capture_output=True, text=True, preexec_fn=cap, timeout=120)

    for file in home.glob("*.*"):
        file.unlink()
    assert ran.returncode == 2, ran
    assert words in json.loads(ran.stdout)["message"]
