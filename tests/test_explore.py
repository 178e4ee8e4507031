"""The interactive page, in a real browser with no network."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import moosolve as moo
from moosolve.cli import main
from moosolve.problems import DTLZ2

NAMES = ["<b>cost</b> in $, not $$", "</script><script>window.ran = 1</script>"]
VARIABLES = ["<img src=x onerror='window.ran = 1'>", "50%{x} & <br> é"]
FILE = f"""
import moosolve as moo
names = dict(names={NAMES}, variable_names={VARIABLES})
problem = moo.Problem(lambda x: [x @ x, (x - 1) @ (x - 1)], bounds=[(-2, 2)] * 2, **names)
"""


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium, which .ci/run installs")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def opened(browser, tmp_path):
    """The page that the command line writes. It may load nothing else, and raise no error."""
    context, faults = browser.new_context(offline=True, viewport={"width": 1100, "height": 950}), []

    def page_of(*arguments):
        assert main(["solve", *arguments, "--plot", str(tmp_path / "front.html")]) == 0
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.endswith("front.html") or faults.append(request.url))
        page.goto((tmp_path / "front.html").as_uri())
        page.wait_for_selector(".axis-title")
        return page

    yield page_of
    context.close()
    assert faults == []


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=8)
    page.mouse.up()


def test_names_stay_text_and_hovering_shows_the_design(opened, tmp_path):
    (tmp_path / "odd.py").write_text(FILE, encoding="utf-8")
    page = opened(str(tmp_path / "odd.py"), "--points", "9")
    assert page.locator(".axis-title").all_text_contents() == NAMES + VARIABLES
    assert page.locator(".xtitle, .ytitle").all_text_contents() == NAMES
    page.locator(".scatterlayer .point").nth(4).hover(force=True)
    page.wait_for_selector(".hovertext")
    lines = page.locator(".hovertext tspan.line").all_text_contents()
    names, values = zip(*(line.rsplit(": ", 1) for line in lines[1:]), strict=True)
    assert (lines[0], list(names)) == ("row 4 converged", NAMES + VARIABLES)
    np.testing.assert_allclose(np.array(values, float), 0.5, atol=0.01)
    assert page.evaluate("window.ran") is None


def test_a_brush_picks_out_points(opened):
    page = opened("lov1", "--points", "20")
    box = page.locator(".axis-brush .background").nth(0).bounding_box()
    x = box["x"] + box["width"] / 2
    drag(page, (x, box["y"] + 0.25 * box["height"]), (x, box["y"] + 0.75 * box["height"]))
    page.wait_for_function("Array.isArray(front.data[0].marker.size)")
    first, sizes, ends = page.evaluate(
        "[front.data[0].x, front.data[0].marker.size, front.data[1].dimensions[0].constraintrange]"
    )
    is_brushed = (np.array(first) >= ends[0]) & (np.array(first) <= ends[1])
    assert 0 < is_brushed.sum() < 20
    assert (np.array(sizes) == max(sizes)).tolist() == is_brushed.tolist()


def test_a_surface_can_be_turned(opened):
    page = opened("dtlz2", "--points", "20")
    page.wait_for_selector("#scene canvas")
    eye = "front._fullLayout.scene._scene.getCamera().eye.x"
    before = page.evaluate(eye)
    drag(page, (550, 300), (700, 300))
    page.wait_for_function(f"Math.abs({eye} - {before}) > 0.1")


@pytest.mark.parametrize("m", [2, 3, 5, 10])
def test_every_objective_and_the_variables_that_change_are_axes(m):
    front = moo.pareto_front(DTLZ2(n_var=30, n_obj=m), 12)
    points, lines = moo.plot.explore(front).data
    labels = [axis.label for axis in lines.dimensions]
    assert labels == [*front.names, *(f"x{j + 1}" for j in range(m - 1))]
    np.testing.assert_array_equal(points.y, front.F[:, 1])
