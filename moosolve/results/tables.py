"""A result's columns as text, HTML and CSV. Users' names stay text in each."""

import csv
import html
import io
from typing import Any

import numpy as np

from ..arrays import Array

Columns = list[tuple[str, Array]]


def _preview(columns: Columns) -> list[list[str]]:
    """The header and the first and last rows."""
    k = len(columns[0][1])
    shown: list[int | None] = list(range(k)) if k <= 8 else [0, 1, 2, None, k - 3, k - 2, k - 1]

    def cell(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, np.floating) else str(value)

    body = [["..."] * (len(columns) + 1) if i is None else [str(i), *(cell(c[i]) for _, c in columns)] for i in shown]
    return [["", *(name for name, _ in columns)], *body]


def aligned(rows: list[list[str]]) -> str:
    """Cells in right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def as_text(columns: Columns) -> str:
    return aligned(_preview(columns))


def as_html(caption: str, columns: Columns) -> str:
    header, *body = _preview(columns)
    style = 'style="padding: 0.2em 0.6em; text-align: right"'
    rows = ["".join(f"<th {style}>{html.escape(cell)}</th>" for cell in header)]
    rows += ["".join(f"<td {style}>{html.escape(cell)}</td>" for cell in row) for row in body]
    table = "".join(f"<tr>{row}</tr>" for row in rows)
    # Notebooks would typeset what lies between two dollar signs, unless they are in separate elements.
    content = f"<p>{html.escape(caption)}</p><table>{table}</table>".replace("$", "<span>$</span>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def as_csv(columns: Columns) -> bytes:
    """UTF-8 with full precision. A name that a spreadsheet would run as a formula gets a leading quote."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow("'" + name if name.lstrip()[:1] in tuple("=+-@") else name for name, _ in columns)
    writer.writerows(zip(*(values.tolist() for _, values in columns), strict=True))
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")  # Excel needs the mark to read UTF-8
