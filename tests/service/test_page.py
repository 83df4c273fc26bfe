"""The page, in headless Chromium."""

import re
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.servers import Service

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request)
    )
    yield page
    page.close()
    assert problems == []


def test_pick_a_member_read_reply_and_see_the_feed_change_by_keyboard(page, service):
    page.goto(service.url)
    expect(page.get_by_text("Simulated community")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("Gus")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="For Gus")).to_be_visible()
    expect(page.get_by_role("heading", name="Distinctive words")).to_be_visible()

    first = service.ask("recommendations", user="gus")[0]
    card = page.locator(".card").first
    expect(card).to_contain_text(first["conversation"]["title"])
    expect(card).to_contain_text(first["reasons"][0])
    card.get_by_role("link").press("Enter")
    expect(page.locator(".thread > li")).to_have_count(first["conversation"]["posts"])
    invited = service.ask("audience", conversation_id=first["conversation_id"])[0]
    expect(page.locator("aside .panel").first).to_contain_text(invited["name"])

    its_link = page.locator(f"main a[href$='id={first['conversation_id']}']")
    expect(its_link).to_have_count(1)
    page.get_by_label("Reply as Gus").fill("Chiming in.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".thread > li").last).to_contain_text("Chiming in.")
    expect(its_link).to_have_count(0)
    page.get_by_role("button", name="Undo").press("Enter")
    expect(page.locator(".thread > li")).to_have_count(first["conversation"]["posts"])

    page.get_by_role("link", name="Feed", exact=True).press("Enter")
    card.get_by_role("button").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Dismissed")
    expect(its_link).to_have_count(0)


def test_topics_lead_to_their_conversations(page, service):
    page.goto(f"{service.url}/#topics")
    expect(page.get_by_role("heading", name="questions").first).to_be_visible()
    expect(page.locator(".tile .example").first).to_be_visible()
    page.locator(".tile a").first.click()
    page.locator(".card a").first.click()
    expect(page.locator(".thread")).to_be_visible()


def test_members_text_stays_text_and_fits_a_phone(page, service, new_post):
    markup = '<img src="x" onerror="document.title = 1"><b>bold</b>' + "w" * 200
    first = new_post(post_id=markup, text=markup, title=markup, author_name=markup, channel=markup)
    urls = ["javascript:alert(1)", "data:text/html,hi", "https://example.org/post"]
    service.tell("posts", [first, *(new_post(parent_id=markup, url=url) for url in urls)])
    page.set_viewport_size({"width": 360, "height": 700})
    for view, landmark in [("conversation", ".thread"), ("feed", ".cards"), ("topics", ".tiles")]:
        page.goto(f"{service.url}/#{view}?{urlencode({'id': markup, 'user': first['author']})}")
        expect(page.locator(landmark).first).to_be_visible()
        expect(page.locator("b, img[src=x]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        if view == "conversation":
            expect(page.locator(".text").first).to_have_text(markup)
            expect(page.locator("a:not([href^='#'])")).to_have_attribute("href", urls[-1])


def test_dark_follows_the_system_until_switched(page, service):
    def is_dark():
        return (
            int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128
        )

    page.emulate_media(color_scheme="dark")
    page.goto(service.url)
    assert is_dark()
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert not is_dark()


def test_failures_are_explained_and_lose_no_text(page, service):
    page.goto(f"{service.url}/#conversation?id=nowhere")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    page.goto(f"{service.url}/#conversation?id=c2")
    page.get_by_role("textbox").fill("Keep this.")
    page.context.set_offline(True)
    page.get_by_role("button", name="Post reply").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("textbox")).to_have_value("Keep this.")
    page.get_by_role("link", name="Feed", exact=True).click()
    expect(page.get_by_role("heading", name="Something went wrong")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".card")).to_have_count(10)


def test_an_empty_service_behind_a_token(browser, tmp_path, new_post):
    token = "correct-horse-battery"
    with Service(tmp_path, token=token) as service:
        page = browser.new_page(http_credentials={"username": "operator", "password": token})
        page.goto(service.url)
        expect(page.get_by_role("heading", name="No posts yet")).to_be_visible()
        service.tell("posts", [new_post(text="The very first post"), new_post()])
        page.get_by_role("button", name="Look again").click()
        page.get_by_role("link", name="The very first post").click()
        expect(page.get_by_text("Simulated community")).to_be_hidden()
        page.get_by_role("textbox").fill("And a reply")
        page.get_by_role("button", name="Post reply").click()
        expect(page.locator(".thread > li")).to_have_count(2)
        page.close()
