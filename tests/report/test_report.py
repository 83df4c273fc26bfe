"""The report's sentence, its figures, and its page in headless Chromium."""

import shutil
from dataclasses import replace

import polars as pl
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from chimein import evaluation, parallel
from chimein.evaluation import Results, cold_start, huang_tables, zeng_tables
from chimein.report import Report, findings
from chimein.simulate import simulate

MARKUP = "<img src=x onerror=alert(1)> <b id=bold>$\\oops$</b> "


@pytest.fixture(scope="module")
def report():
    community = simulate(1200, members=40, seed=1).community
    posts = community.posts.with_columns((MARKUP + pl.col("text", "title", "author_name")).name.keep())
    community = replace(community, posts=posts)
    with pytest.MonkeyPatch.context() as patch, parallel.threads(1):
        patch.setattr(cold_start, "CANDIDATES", 3)
        patch.setattr(huang_tables, "_CONSTANTS", {"dirichlet": (300.0,)})
        patch.setattr(zeng_tables, "_SHORTER_HISTORIES", ())
        patch.setattr(zeng_tables, "_VARIANTS", {})
        return Report(
            community, [evaluation.zeng(community), evaluation.huang(community, splits=2, shares=[0.1])]
        )


def replay_with(*rows):
    """Each row is a slice, chimein's score, latest's, and the number of questions."""
    table = pl.DataFrame(rows, ["slice", "value", "usual", "n"], orient="row").with_columns(
        system=pl.lit("chimein"), metric=pl.lit("ndcg@10"), difference=pl.col("value") - pl.col("usual")
    )
    difference = pl.col("difference")
    table = table.with_columns(
        difference_low=difference - 0.03, difference_high=difference + 0.03, p_value=0.01
    )
    return Results("replay", {"ranking": ("", table)})


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("all replies", 0.5, 0.2, 99)], "2.5 times as well as “latest first”."),
        ([("all replies", 0.5, 0.0, 99)], "better than “latest first”."),
        ([("all replies", 0.4, 0.5, 99)], "20% worse than “latest first”."),
        ([("all replies", 0.51, 0.5, 99), ("newcomers", 0.9, 0.1, 5)], "about as well as “latest first”."),
        (
            [("all replies", 0.6, 0.5, 99), ("first replies", 0.6, 0.5, 50), ("newcomers", 0.51, 0.5, 20)],
            "20% better than “latest first”, with a clear gain for members joining a conversation (+20%), "
            "but no clear gain for newcomers.",
        ),
    ],
)
def test_the_answer_claims_only_what_the_intervals_support(rows, expected):
    assert findings.answer(replay_with(*rows)) == f"Here chimein ranks conversations {expected}"


def test_figures_draw_the_tables(report):
    figures = report.figures()
    assert {"replay", "history", "topics", "zeng", "sparsity", "perplexity", "own_shares"} <= figures.keys()
    assert all(isinstance(figure, Figure) for figure in figures.values())
    scores = report.results["replay"].table.filter(slice="all replies", metric="ndcg@10")["value"]
    assert [bar.get_width() for bar in figures["replay"].axes[0].patches] == scores.to_list()


@pytest.mark.parametrize("posts", [1, 40])
def test_a_small_community_gets_a_page_that_says_so(posts):
    assert (
        "<h1>It is too early to tell: this community is too small" in Report(simulate(posts).community).html()
    )


def test_the_page_stands_alone_fits_a_phone_and_shows_posts_as_text(report, tmp_path):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed")
    report.save(tmp_path / "report.html")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=program).new_page(), []
        page.on("request", lambda request: request.url.startswith("data:") or requests.append(request.url))
        for width in 1280, 360:
            page.set_viewport_size({"width": width, "height": 800})
            page.goto((tmp_path / "report.html").as_uri())
            for summary in page.locator("summary").all():
                summary.click()
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("h1").inner_text() == report.answer
        assert page.locator("#bold, script, img:not(picture img)").count() == 0
        assert page.locator("blockquote").first.inner_text().startswith(MARKUP)
        assert page.locator("blockquote .topic").count() > 0
        assert set(requests) == {(tmp_path / "report.html").as_uri()}
