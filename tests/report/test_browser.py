"""The report in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import bayesnet_select as bns
from tests.fixtures.small import ODD_NAMES, awkward_table, fit_quickly
from tests.fixtures.traces import thousand_inputs

MARKUP = '"><img src=x onerror=alert(1)>'
NAMES = [*ODD_NAMES, MARKUP, "{{ 7 * 7 }}", "身長", "W" * 120]
TARGET = "</title><i>label"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The report was not tested in a browser: there is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def reports(browser, tmp_path_factory):
    X, label, _ = awkward_table()
    more = {
        name: X["größe"].sample(frac=1, random_state=seed).to_numpy() for seed, name in enumerate(NAMES[5:])
    }
    fit = fit_quickly("BNNClassifier", X.assign(**more), ("<" + label + ">").rename(TARGET), n_jobs=1)
    folder = tmp_path_factory.mktemp("reports")
    return {
        "odd": fit.report(folder / "odd.html", inputs=NAMES),
        "wide": bns.report(thousand_inputs(), folder / "wide.html"),
    }


@pytest.fixture
def visit(browser, reports):
    """Opens a report. The test fails if the page complains, or asks for anything but itself."""
    context, troubles = browser.new_context(offline=True), []

    def open_report(name, width=1200):
        page, address = context.new_page(), reports[name].as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda request: request.url == address or troubles.append(request.url))
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert troubles == []


def column(page, index):
    return page.locator(f"#relevance tbody tr:not([hidden]) td:nth-child({index + 1})").all_text_contents()


def test_odd_names_stay_text_in_the_page_and_its_plots(visit):
    page = visit("odd")
    assert sorted(column(page, 0)) == sorted(NAMES)
    assert page.title() == page.inner_text("h1") == f"Which inputs matter for {TARGET}?"
    assert page.locator("script").count() == 1
    plotted = page.locator(".chart text").all_text_contents()
    assert {"身長", MARKUP, "{{ 7 * 7 }}"} < set(plotted) and any(TARGET in text for text in plotted)


@pytest.mark.parametrize("name", ["odd", "wide"])
@pytest.mark.parametrize("width", [360, 1200])
def test_every_plot_shows_and_nothing_spills_sideways(visit, name, width):
    page = visit(name, width)
    page.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = true)")
    widths = page.eval_on_selector_all(
        "img, .chart > svg", "plots => plots.map(plot => plot.naturalWidth === 0 ? 0 : plot.clientWidth)"
    )
    assert len(widths) >= 2 and min(widths) > 280
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_click_sorts_by_value_and_another_reverses(visit):
    page = visit("odd")
    rows = set(zip(column(page, 0), column(page, 4), strict=True))
    heading = page.locator("#relevance th", has_text="Bayes factor")
    for direction in ("descending", "ascending"):
        heading.click()
        factors = [float(text.lstrip("<> ").replace(",", "")) for text in column(page, 4)]
        assert factors == sorted(factors, reverse=direction == "descending") and factors[0] != factors[-1]
        assert heading.get_attribute("aria-sort") == direction
    assert set(zip(column(page, 0), column(page, 4), strict=True)) == rows


def test_a_thousand_rows_sort_by_keyboard_and_filter(visit):
    page = visit("wide")
    page.locator("#relevance th button", has_text="Input").press("Enter")
    assert column(page, 0) == list(thousand_inputs().feature_names_in_)
    for _ in range(2):  # what was not measured stays last
        page.locator("#relevance th", has_text="Effect").click()
        measured = [bool(text) for text in column(page, 5)]
        assert measured == sorted(measured, reverse=True) and measured[0] and not measured[-1]
    page.fill("#relevance input", "TRANSCRIPT 0007")
    assert column(page, 0) == ["expression of transcript 0007 in the liver biopsy"]
