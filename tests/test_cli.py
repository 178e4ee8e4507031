from pathlib import Path

import pytest

import moosolve as moo
from moosolve.cli import main

from .common import ROOT


def test_solve_writes_what_it_is_asked_for(capsys):
    assert main(["solve", "ZDT3", "--points", "20", "--plot", "f.png", "--csv", "f.csv", "--save", "f.npz"]) == 0
    assert "20 of 20 points converged" in capsys.readouterr().out
    assert Path("f.png").read_bytes()[1:4] == b"PNG" and len(Path("f.csv").read_text().splitlines()) == 21
    assert len(moo.load("f.npz")) == 20


def test_other_commands(capsys):
    assert main(["solve", "jos4", "--method", "gcgmmo", "--step", "average"]) == 0
    assert main(["compare", str(ROOT / "problems" / "cantilever.py"), "--points", "5", "--plot", "a.png"]) == 0
    assert main(["compare", "lov1", "--points", "5", "--max-iter", "9", "--plot", "b.svg"]) == 0
    assert main(["list"]) == 0
    printed = capsys.readouterr().out
    assert "mgda was left out" in printed and "gcgmmo diminishing" in printed and "viennet" in printed
    assert Path("b.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "command"),
        ("solve nothing", "zdt3"),
        ("solve missing.py", "no file"),
        ("solve empty.py", "must define"),
        ("solve broken.py", "line 2"),
        ("solve zdt3 --method x", "invalid choice"),
        ("solve zdt3 --points 0", "at least 1"),
        ("solve zdt3 --method mgda --step max", "--step"),
        ("solve zdt3 --plot no/f.png", "folder"),
        ("solve zdt3 --plot f.xyz", "ending"),
        ("solve lov1 --n-var 9", "n_var"),
        ("solve zdt3 --csv a --save a", "of its own"),
    ],
)
def test_mistakes_get_one_line(arguments, cause, capsys):
    Path("empty.py").write_text("")
    Path("broken.py").write_text("\n1 / 0")
    with pytest.raises(SystemExit) as stop:
        raise SystemExit(main(arguments.split()))
    message = capsys.readouterr().err
    assert stop.value.code == 2 and message.count("\n") == 1 and cause in message


def test_an_interrupt_keeps_the_points():
    Path("slow.py").write_text(
        "import itertools, moosolve\ncalls = itertools.count()\n"
        "def f(x):\n    if next(calls) > 300: raise KeyboardInterrupt\n    return [x @ x, x[0]]\n"
        "problem = moosolve.Problem(f, bounds=[(-1, 1)] * 2)"
    )
    assert main(["solve", "slow.py", "--save", "partial"]) == 130
    assert len(moo.load("partial")) > 0
