"""The figure that `explore` returns. It needs plotly, so it is imported only then."""

from typing import Any

try:
    import plotly.graph_objects as go
except ImportError as error:
    raise ImportError("an interactive figure needs the plotly package: pip install plotly") from error

# Parallel axes bring a canvas that covers the whole figure, and would keep the pointer from the points above them.
STYLE = "<style>.gl-canvas-pick { pointer-events: none !important }</style>"

# A brush on those axes shrinks the points that it leaves out.
SCRIPT = f"""
document.head.insertAdjacentHTML("beforeend", "{STYLE}");
const plot = document.getElementById("{{plot_id}}");
plot.on("plotly_restyle", ([, traces]) => {{
    if (!traces.includes(1)) return;
    const [points, lines] = plot.data;
    const brushed = lines.dimensions.filter(axis => axis.constraintrange);
    const holds = (axis, row) => axis.constraintrange.flat().some((low, i, ends) =>
        i % 2 == 0 && low <= axis.values[row] && axis.values[row] <= ends[i + 1]);
    const sizes = points.text.map((_, row) => brushed.every(axis => holds(axis, row)) ? points.meta : points.meta / 3);
    Plotly.restyle(plot, {{"marker.size": [sizes]}}, [0]);
}});
"""


class Page(go.Figure):
    """A figure that takes that script, or else that style, wherever it is shown."""

    def to_html(self, *arguments: Any, **options: Any) -> str:
        return super().to_html(*arguments, **{"post_script": SCRIPT} | options)

    def write_html(self, *arguments: Any, **options: Any) -> None:
        super().write_html(*arguments, **{"post_script": SCRIPT} | options)

    def show(self, *arguments: Any, **options: Any) -> None:
        super().show(*arguments, **{"post_script": SCRIPT} | options)

    def _ipython_display_(self) -> None:
        from IPython.display import HTML, display

        display(HTML(STYLE))
        self.show()
