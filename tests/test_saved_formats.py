"""Files that released versions saved open whole, and their runs go on."""

import json

import numpy as np
import pytest

import moosolve as moo
from moosolve.problems import ZDT3, Lov1

from .common import ROOT, assert_same
from .saved_runs import FORMAT_1_RUNS, MORE, RUNS

DATA = ROOT / "tests" / "data"
FORMAT_1 = DATA / "format-1"
METHODS = [name for name, run in FORMAT_1_RUNS.items() if run.method is not None]
FRONTS = [name for name, run in FORMAT_1_RUNS.items() if run.method is None]


def entries(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").item()), arrays


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*.npz")), ids=lambda path: path.stem)
def test_every_file_opens_whole_and_saves_whole(path):
    header, arrays = entries(path)
    result = moo.load(path)
    for name in ("X", "F", "status", "criticality", "violation", "nit", "weights"):
        np.testing.assert_array_equal(getattr(result, name), arrays[f"rows/{name}"])
    assert (result.message, list(result.names), result.nfev) == (header["message"], header["names"], header["nfev"])
    assert (result.history is None) == ("history/X" not in arrays)

    result.save("again.npz")
    header_again, arrays_again = entries("again.npz")
    assert header_again == header
    np.testing.assert_equal(arrays_again, arrays)


@pytest.mark.parametrize("name", METHODS)
def test_minimize_goes_on_as_the_release_did(name):
    earlier = moo.load(FORMAT_1 / f"{name}-unfinished.npz")
    resumed = RUNS[name](resume=earlier, max_iter=MORE)
    later = moo.load(FORMAT_1 / f"{name}-later.npz")
    # The selection type polishes its rows until they are judged converged, so its history is what must agree.
    ours, theirs = resumed.X, later.X
    if name == "selection":
        ours = resumed.history.X[-1]
        theirs = RUNS[name](max_iter=RUNS[name].stop_after + MORE, history=True).history.X[-1]
        np.testing.assert_allclose(resumed.F, later.F, atol=1e-5)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)  # not bitwise, since machines round differently
    np.testing.assert_array_equal(resumed.history.X[: len(earlier.history)], earlier.history.X)


@pytest.mark.parametrize("name", METHODS)
def test_a_finished_run_keeps_its_rows(name):
    earlier = moo.load(FORMAT_1 / f"{name}-finished.npz")
    resumed = RUNS[name](resume=earlier, max_iter=0)
    np.testing.assert_allclose(resumed.F, earlier.F, atol=1e-5)
    assert resumed.converged.all() or not earlier.converged.all()


@pytest.mark.parametrize("stage", ["unfinished", "finished"])
@pytest.mark.parametrize("name", FRONTS)
def test_pareto_front_goes_on_from_all_the_points(name, stage):
    path = FORMAT_1 / f"{name}-{stage}.npz"
    earlier, run = moo.load(path), RUNS[name]
    seen = []
    fun = run.problem.evaluate
    spied = moo.Problem(
        lambda X: seen.append(X) or fun(X),
        bounds=run.problem.bounds,
        constraints=run.problem.as_it_is_now()[0].nonlinear,
        maximize=run.problem.maximize,
        vectorized=True,
    )
    front = run._replace(problem=spied)(resume=earlier)
    assert front.message == f"{run.size} of {run.size} points converged." and front.nfev > earlier.nfev
    assert {x.tobytes() for x in entries(path)[1]["live/X"]} <= {x.tobytes() for x in np.vstack(seen)}


@pytest.mark.parametrize("path", sorted(DATA.glob("checkpoint-*/*-unfinished.npz")), ids=lambda path: path.stem)
def test_later_checkpoints_resume(path):
    name = path.stem.removesuffix("-unfinished")
    run, later = RUNS[name], path.with_name(f"{name}-later.npz")
    if later.exists():
        error = 1e-6 if "differences" in name else 1e-9  # which magnify the rounding of another processor
        np.testing.assert_allclose(run(resume=moo.load(path), max_iter=MORE).X, moo.load(later).X, error, error)
    else:
        assert run(resume=moo.load(path)).message == f"{run.size} of {run.size} points converged."


def rewritten(path, change):
    header, arrays = entries(path)
    change(header, arrays)
    np.savez("changed.npz", header=json.dumps(header), **arrays)
    return moo.load("changed.npz")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, _: header["resume"].update(version=99), "newer moosolve"),
        (lambda header, _: header["resume"]["state"].update(renamed=header["resume"]["state"].pop("span")), "damaged"),
        (lambda _, arrays: arrays.pop("resume/state.span"), "damaged"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_costs_no_rows(change, cause):
    front = moo.pareto_front(ZDT3(), 10, max_iter=1)
    front.save("front.npz")
    loaded = rewritten("front.npz", change)
    assert_same(loaded, front)
    with pytest.raises(ValueError, match=f"{cause}.*x0"):
        moo.pareto_front(ZDT3(), 10, resume=loaded)


def test_the_first_saved_run_resumes():
    run = moo.load(FORMAT_1 / "psmgd-lov1.npz")
    np.testing.assert_allclose(
        moo.minimize(Lov1(), "psmgd", resume=run, max_iter=7).X,
        moo.minimize(Lov1(), "psmgd", x0=run.history.X[0], max_iter=20).X,
    )
