import csv
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import moosolve as moo
from moosolve.cli import main

from .common import ROOT

SMALL = ["solve", "lov1", "--points", "5"]


def write_problem(name, trouble):
    """A problem file whose function runs a statement once its run is under way."""
    Path(name).write_text(
        "import itertools, signal, sys, moosolve\n"
        "calls = itertools.count()\n"
        "def f(x):\n"
        f"    if next(calls) > 300: {trouble}\n"
        "    return [x @ x, x[0]]\n"
        "problem = moosolve.Problem(f, bounds=[(-1, 1)] * 2)"
    )


def command(arguments, stdout):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}
    program = [sys.executable, "-m", "moosolve", *arguments]
    return subprocess.run(program, stdout=stdout, stderr=subprocess.PIPE, text=True, env=environment)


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
        ("solve exits.py", "sys.exit(0)"),
        ("solve exits_later.py", "sys.exit('no licence')"),
        ("solve broken_pipe.py", "BrokenPipeError"),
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
    Path("exits.py").write_text("import sys; sys.exit(0)")
    write_problem("exits_later.py", "sys.exit('no licence')")
    write_problem("broken_pipe.py", "raise BrokenPipeError")
    with pytest.raises(SystemExit) as stop:
        raise SystemExit(main(arguments.split()))
    message = capsys.readouterr().err
    assert stop.value.code == 2 and message.count("\n") == 1 and cause in message


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_keeps_the_points(name, status):
    handler = signal.getsignal(signal.SIGTERM)
    write_problem("slow.py", "raise KeyboardInterrupt" if name == "SIGINT" else "signal.raise_signal(signal.SIGTERM)")
    assert main(["solve", "slow.py", "--save", "partial"]) == status
    assert len(moo.load("partial")) > 0
    assert signal.getsignal(signal.SIGTERM) is handler


def test_a_fifo_is_written_through():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert main([*SMALL, "--csv", "pipe"]) == 0
        assert len(reader.read().splitlines()) == 6
    assert Path("pipe").is_fifo()


def test_standard_output_gets_the_table_alone():
    piped = command([*SMALL, "--csv", "/dev/stdout"], subprocess.PIPE)
    assert [row["status"] for row in csv.DictReader(piped.stdout.splitlines())] == ["converged"] * 5
    assert "5 of 5" in piped.stderr

    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        command([*SMALL, "--csv", "/dev/stdout"], log)
    assert Path("log").read_text() == "earlier\n" + piped.stdout


@pytest.mark.parametrize("extra", [[], ["--csv", "/dev/stdout"]])
def test_a_reader_that_leaves_is_no_error(extra):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        finished = command([*SMALL, "--save", "f.npz", *extra], pipe)
    assert (finished.returncode, finished.stderr) == (141, "")
    assert len(moo.load("f.npz")) == 5


@pytest.mark.parametrize("name", ["solve", "compare"])
def test_a_plot_that_fails_keeps_the_old_picture(name, monkeypatch):
    def fail_midway(figure, target, **options):
        with open(target, "wb") if isinstance(target, Path) else target as file:
            file.write(b"half")
        raise OSError("the disk is full")

    monkeypatch.setattr(Figure, "savefig", fail_midway)
    Path("f.svg").write_text("old")
    assert main([name, "lov1", "--points", "3", "--max-iter", "2", "--plot", "f.svg"]) == 2
    assert Path("f.svg").read_text() == "old"
    assert os.listdir() == ["f.svg"]


def test_a_name_that_the_terminal_cannot_show_is_escaped(monkeypatch):
    source = "import moosolve; problem = moosolve.Problem(lambda x: [x[0], -x[0]], bounds=[(0, 1)], names=['σ', 'é'])"
    Path("greek.py").write_text(source, encoding="utf-8")
    terminal = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(terminal, encoding="cp1252"))
    assert main(["solve", "greek.py", "--points", "3"]) == 0
    assert {r"\u03c3", "é"} <= set(terminal.getvalue().decode("cp1252").split())


def test_a_problem_file_sees_none_of_our_arguments(monkeypatch):
    Path("script.py").write_text(
        "import argparse, moosolve\n"
        "parser = argparse.ArgumentParser()\n"
        "parser.add_argument('--points', type=float, default=7)\n"
        "problem = moosolve.Problem(lambda x: [x[0], -x[0]], bounds=[(0, parser.parse_args().points)])"
    )
    monkeypatch.setattr(sys, "argv", ["moosolve", "solve", "script.py", "--points", "3", "--save", "f.npz"])
    assert main() == 0
    assert moo.load("f.npz").X.max() == pytest.approx(7)


@pytest.mark.parametrize("method", ["pareto-front", "mgda"])
def test_a_saved_run_goes_on(method):
    arguments = ["solve", "fonseca", "--points", "8", "--method", method]
    assert main([*arguments, "--max-iter", "1", "--save", "part"]) == main([*arguments, "--save", "whole"]) == 0
    assert main([*arguments, "--resume", "part", "--save", "part"]) == 0
    assert moo.load("part").X.tolist() == moo.load("whole").X.tolist()


def test_a_mistake_in_the_problem_keeps_the_old_result():
    Path("nan.py").write_text("import moosolve\nproblem = moosolve.Problem(lambda x: [float('nan')] * 2, n_var=2)")
    Path("old").write_text("kept")
    assert main(["solve", "nan.py", "--save", "old"]) == 2 and Path("old").read_text() == "kept"
