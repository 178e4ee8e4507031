"""The one result type."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from ..pareto import undominated
from ..status import Status, summary
from ..support.arrays import Array, finite_rows
from . import decision, storage, tables
from .checkpoint import Checkpoint, Packed
from .history import History
from .wishes import Preference, column_of

# The names in a saved file, which never change.
_ROW_FIELDS = ("X", "F", "status", "criticality", "violation", "nit", "weights")
_RUN_FIELDS = ("nfev", "njev", "ngrad", "message", "names")
_HISTORY_FIELDS = ("X", "F", "step", "theta", "weights")

_STATUSES = np.array(list(Status), dtype=object)


@dataclass(eq=False, repr=False)
class Result:
    """Points, their objectives, and an honest status for each.

    Indexing with a row number, a slice, a list or a mask gives a result of those rows.

    Attributes
    ----------
    X : array of shape (k, n)
    F : array of shape (k, m)
        In the user's signs and units, penalties included.
    status : array of k `Status`
    criticality : array of shape (k,)
        What ``tol`` bounds: 0 at a Pareto-critical point, about 1 far from one, inf if not measured.
    violation : array of shape (k,)
        The largest excess over a constraint, in that constraint's units.
    nit : int array of shape (k,)
        Steps taken.
    weights : array of shape (k, m)
        At a converged point, the weights under which the (minimised) objectives' gradients balance.
    nfev, njev : int
        Points at which values and Jacobians were computed, finite differences and checks included.
    ngrad : int
        Gradients that the method's steps used, where a Jacobian counts m.
    message : str
    names : tuple of m str
    maximize : bool array of shape (m,)
    history : History or None
    variable_names : tuple of n str, or None

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> front = moo.pareto_front(Lov1(), 20)
    >>> front.X.shape, bool(front.converged.all())
    ((20, 2), True)
    >>> len(front[front.F[:, 0] < 1e-6])
    1
    """

    X: Array
    F: Array
    status: Array
    criticality: Array
    violation: Array
    nit: Array
    weights: Array
    nfev: int
    njev: int
    ngrad: int
    message: str
    names: tuple[str, ...]
    maximize: Array
    history: History | None = None
    checkpoint: Checkpoint | None = field(default=None)
    variable_names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        self.status, self.names = _STATUSES[self.status.astype(int)], tuple(self.names)

    @property
    def converged(self) -> Array:
        """Which rows (k,) are feasible and first-order Pareto critical. That is local, not global."""
        return self.status.astype(int) == Status.CONVERGED

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> "Result":
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return replace(self, history=None, checkpoint=None, **{name: vars(self)[name][rows] for name in _ROW_FIELDS})

    def nondominated(self) -> "Result":
        """The feasible rows that no other feasible row dominates."""
        return self[self._best_rows()]

    # Choosing a point

    def knee(self) -> int:
        """The row where the front bends most: beyond it a small gain costs a large loss.

        It does not depend on units. A straight or concave front gives its most balanced row.

        Examples
        --------
        >>> import moosolve as moo
        >>> pair = moo.Problem(lambda x: [x[0] ** 2, 1e9 * (x[0] - 1) ** 2], bounds=[(0, 1)])
        >>> front = moo.pareto_front(pair, 11)
        >>> front.X[front.knee()].round(2).tolist()
        [0.5]
        """
        rows = self._choices()
        return int(rows[decision.knee(self._minimised()[rows])])

    def compromise(self, weights: Any = None, target: Any = None) -> int:
        """The row whose worst weighted shortfall from the target is least.

        Parameters
        ----------
        weights : m floats, or a dict by name, optional
            How much each objective matters. Equal by default, and 0 for those that a dict leaves out.
        target : m floats, or a dict by name, optional
            The values that you hope for, in your signs and units. Each shortfall is measured against the distance
            from that objective's best value to its target. None means no hope: such objectives are made as good as
            they can be once the hopes are met. Without a target, shortfalls count from the best values, in ranges.

        Examples
        --------
        >>> import moosolve as moo
        >>> front = moo.pareto_front(moo.Problem(lambda x: [x[0], 1 - x[0]], bounds=[(0, 1)]), 5)
        >>> front.F[front.compromise(weights=[3, 1])].round(2).tolist()
        [0.25, 0.75]
        >>> front.F[front.compromise(target={"f2": 0.6})].round(2).tolist()
        [0.5, 0.5]
        """
        rows = self._choices()
        preference = Preference.read(weights, target, self.names, self._signs())
        return int(rows[decision.compromise(self._minimised()[rows], preference)])

    def tradeoff(self, of: int | str = 1, per: int | str = 0) -> Array:
        """The local rate (k,) at which one objective changes for each unit of another, along the front.

        Parameters
        ----------
        of, per : index or name of an objective
            The other objectives are held fixed.

        Examples
        --------
        >>> import moosolve as moo
        >>> front = moo.pareto_front(moo.Problem(lambda x: [x[0], 5 - 3 * x[0]], bounds=[(0, 1)]), 5)
        >>> front.tradeoff(of="f2", per="f1")[1:-1].round(6).tolist()
        [-3.0, -3.0, -3.0]
        """
        i, j, signs = self.column(of), self.column(per), self._signs()
        weights = np.where(self.converged[:, None], self.weights, np.nan)
        return decision.tradeoff(self._minimised(), weights, i, j) * (signs[i] * signs[j] if i != j else -1.0)

    def column(self, objective: int | str) -> int:
        """The column of ``F`` that holds an objective, given by name or index."""
        return column_of(objective, self.names)

    # Showing and keeping

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the front, and return the axes. The options are those of `moosolve.plot.front`."""
        return import_module("moosolve.plot").front(self, ax=ax, **options)

    def to_csv(self, path: storage.PathLike) -> None:
        """Write a row for each point: objectives, variables, status, criticality, violation and steps."""
        content = tables.as_csv(self._columns())
        storage.write_atomically(path, lambda file: file.write(content))

    def to_pandas(self) -> Any:
        """The columns of `to_csv` as a ``pandas.DataFrame``."""
        import pandas as pd

        return pd.DataFrame(dict(self._columns()))

    def save(self, path: storage.PathLike) -> None:
        """Write the whole result to one file, which `load` reads and ``resume=`` can go on from."""
        header = {name: vars(self)[name] for name in _RUN_FIELDS} | {"maximize": self.maximize.tolist()}
        if self.variable_names is not None:
            header["variable_names"] = self.variable_names
        groups = {"rows": {name: vars(self)[name] for name in _ROW_FIELDS} | {"status": self.status.astype(int)}}
        if self.history is not None:
            groups["history"] = {name: getattr(self.history, name) for name in _HISTORY_FIELDS}
        if self.checkpoint is not None:
            packed = self.checkpoint.packed()
            header |= packed.header
            groups |= packed.groups
        storage.write(path, header, groups)

    def __repr__(self) -> str:
        return f"{self._summary()}\n{tables.as_text(self._columns(brief=True))}"

    def _repr_html_(self) -> str:
        return tables.as_html(self._summary(), self._columns(brief=True))

    def _summary(self) -> str:
        return (
            f"Result: {len(self)} points, {self.X.shape[1]} variables, {self.nfev:,} values and "
            f"{self.njev:,} Jacobians computed.\n{self.message}"
        )

    def _columns(self, brief: bool = False) -> tables.Columns:
        status = np.array([str(each) for each in self.status])
        shown = self.X.T[:3] if brief else self.X.T
        rest = [(self.variable_names[j] if self.variable_names else f"x{j + 1}", x) for j, x in enumerate(shown)]
        rest += [("status", status), ("criticality", self.criticality)]
        rest += [] if brief else [("violation", self.violation), ("nit", self.nit)]
        columns = dict(zip(self.names, self.F.T, strict=True))
        for name, column in rest:
            while name in columns:  # the earlier column keeps its name
                name += "_"
            columns[name] = column
        return list(columns.items())

    def _signs(self) -> Array:
        return np.where(self.maximize, -1.0, 1.0)

    def _minimised(self) -> Array:
        return self.F * self._signs()

    def _best_rows(self) -> Array:
        rows = np.flatnonzero(finite_rows(self.F) & (self.status != Status.INFEASIBLE))
        return rows[undominated(self._minimised()[rows])]

    def _choices(self) -> Array:
        if len(rows := self._best_rows()) == 0:
            raise ValueError("the result has no feasible, finite row to choose")
        return rows


def merge(results: Iterable[Result]) -> Result:
    """One result with all the rows of several, in their order. Its `Result.nondominated` is their joint front.

    The counts of evaluations are added up. Histories and the states for ``resume=`` are not kept.

    Parameters
    ----------
    results : list or dict of Result
        With the same objectives and variables.

    Returns
    -------
    Result

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> merge([moo.pareto_front(Lov1(), 10), moo.pareto_point(Lov1(), weights=[3, 1])]).message
    '11 of 11 points converged.'
    """
    parts = (
        [results]
        if isinstance(results, Result)
        else list(results.values() if isinstance(results, Mapping) else results)
    )
    if not parts or not all(isinstance(part, Result) for part in parts):
        raise TypeError("merge needs a list of one or more results")
    for what, found in {
        "objectives": [part.names for part in parts],
        "maximised objectives": [tuple(part.maximize.tolist()) for part in parts],
        "numbers of variables": [part.X.shape[1] for part in parts],
        "variables": [part.variable_names for part in parts if part.variable_names],
    }.items():
        if len(distinct := list(dict.fromkeys(found))) > 1:
            raise ValueError(
                f"cannot merge results with different {what}: {distinct[0]!r:.100} and {distinct[1]!r:.100}"
            )
    rows = {name: np.concatenate([vars(part)[name] for part in parts]) for name in _ROW_FIELDS}
    counts = {name: sum(vars(part)[name] for part in parts) for name in ("nfev", "njev", "ngrad")}
    named = next((part for part in parts if part.variable_names), parts[0])
    return replace(named, **rows, **counts, message=summary(rows["status"]), history=None, checkpoint=None)


def load(path: storage.PathLike) -> Result:
    """Read a result that `Result.save` wrote. The problem is not needed, and no code is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Result

    Examples
    --------
    >>> import moosolve as moo
    >>> from moosolve.problems import Lov1
    >>> moo.pareto_front(Lov1(), 10).save("front.npz")
    >>> len(moo.load("front.npz"))
    10
    """
    header, groups = storage.read(path)
    try:
        rows: dict[str, Any] = groups.pop("rows")
        history = groups.pop("history", None)
        result = Result(
            **{name: rows[name] for name in _ROW_FIELDS},
            **{name: header.pop(name) for name in _RUN_FIELDS},
            maximize=np.array(header.pop("maximize"), bool),
            history=History(*(history[name] for name in _HISTORY_FIELDS)) if history else None,
            variable_names=tuple(header.pop("variable_names", ())) or None,
            checkpoint=Packed(header, groups) if header else None,  # all that is left
        )
        if {len(vars(result)[name]) for name in _ROW_FIELDS} != {len(result)} or result.F.shape[1] != len(result.names):
            raise storage.damaged(path)
    except (KeyError, TypeError, IndexError) as error:
        raise storage.damaged(path) from error
    return result
