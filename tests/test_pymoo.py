import time
from pathlib import Path

import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Real

import moosolve as moo

from .common import assert_same, bowls, off_segment


class Bowls(ElementwiseProblem):
    """With a constraint, the Pareto set ends at (0.5, 0.5)."""

    def __init__(self, **options):
        super().__init__(**{"n_var": 2, "n_obj": 2, "xl": -2, "xu": 2} | options)
        self.calls = 0
        self.offset = 0.0

    def _evaluate(self, x, out):
        self.calls += 1
        out["F"] = bowls(x) + self.offset
        if self.n_ieq_constr:
            out["G"] = x.sum() - 1


@pytest.mark.parametrize("constraints", [0, 1])
def test_changed_data_is_seen(constraints):
    theirs = Bowls(n_ieq_constr=constraints)
    problem = moo.Problem.from_pymoo(theirs)
    assert problem.evaluate([0, 0]).tolist() == [0, 2]
    theirs.offset = 1.0
    assert problem.evaluate([0, 0]).tolist() == [1, 3]


def test_one_evaluation_serves_objectives_and_constraints():
    theirs = Bowls(n_ieq_constr=1)
    front = moo.pareto_front(moo.Problem.from_pymoo(theirs), 10)
    assert front.X.max() == pytest.approx(0.5)
    assert theirs.calls <= front.nfev


def test_it_does_so_on_workers_too():
    class Logged(Bowls):
        def _evaluate(self, x, out):
            with open("calls", "a") as log:
                log.write(".")
            super()._evaluate(x, out)

    front = moo.pareto_front(moo.Problem.from_pymoo(Logged(n_ieq_constr=1)), 5, workers=2)
    assert len(Path("calls").read_text()) <= front.nfev + 1  # the check of the workers
    assert_same(front, moo.pareto_front(moo.Problem.from_pymoo(Bowls(n_ieq_constr=1)), 5))


@pytest.mark.parametrize("constraints", [0, 1])
def test_max_time_stops_within_a_batch(constraints, monkeypatch):
    theirs = Bowls(n_ieq_constr=constraints)
    monkeypatch.setattr(time, "monotonic", lambda: float(theirs.calls))  # each call takes a second
    front = moo.pareto_front(moo.Problem.from_pymoo(theirs), max_time=150)
    assert theirs.calls <= 152 and "max_time" in front.message


@pytest.mark.parametrize("stand_in", [1e10, 0.0])
def test_a_stand_in_for_nan_is_undefined(stand_in):
    class Holed(Bowls):
        def _evaluate(self, x, out):
            super()._evaluate(x, out)
            if x[0] < -0.5:
                out["F"] = np.array([np.nan, -1.0])

    theirs = Holed(replace_nan_values_by=stand_in)
    problem = moo.Problem.from_pymoo(theirs)
    np.testing.assert_array_equal(problem.evaluate([[-1, 0], [0, 0]]), [[np.nan, -1], [0, 2]])
    assert theirs.calls == 2 and theirs.replace_nan_values_by == stand_in
    assert off_segment(moo.pareto_front(problem, 10).X).max() < 1e-4


def test_none_is_no_bound():
    theirs = Bowls(xl=np.array([0, None]), xu=np.array([None, 300]))
    assert moo.Problem.from_pymoo(theirs).bounds.tolist() == [[0, np.inf], [-np.inf, 300]]


class Named(ElementwiseProblem):
    def _evaluate(self, x, out):
        out["F"] = bowls(np.array([x["b"], x["a"]]))


def test_real_variables_by_name():
    problem = moo.Problem.from_pymoo(Named(vars={"b": Real(bounds=(-2, 2)), "a": Real(bounds=(-3, None))}, n_obj=2))
    assert problem.bounds.tolist() == [[-2, 2], [-3, np.inf]]
    front = moo.pareto_front(problem, 10)
    assert front.converged.all() and off_segment(front.X).max() < 1e-4
