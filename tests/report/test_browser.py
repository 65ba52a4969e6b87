import shutil

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "<img src=x onerror=console.error(1)> $a_b$ \\input"
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def test_report_opens_offline_and_plays(experiment, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    shutil.copytree(experiment.latest / "audio/lsa", tmp_path / "theirs")
    experiment.run_pipeline("--set", f"systems={{'{HOSTILE}': theirs}}", "--set", "sweep.mdp.gain_floor_db=-30,-10")
    alone = shutil.copy(experiment.latest / "report.html", tmp_path / "alone.html")
    assert r"\textless{}img src=x" in (experiment.latest / "tables/sdr.tex").read_text()

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
        page, messages, requests = browser.new_page(viewport={"width": 375, "height": 700}), [], []
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", messages.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone.as_uri())
        assert HOSTILE in page.inner_text("#scores")
        assert page.locator("h2").all_inner_texts()[:4] == ["Scores", "Listen", "Variants", "Differences"]
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 7 + 3 + 2
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        assert page.locator(".player h3").all_inner_texts() == ["Best", "Median", "Worst"]
        audio, buttons = "document.querySelector('audio')", page.locator(".player").first.locator("button")
        buttons.nth(1).click()
        page.wait_for_function(f"{audio}.currentTime > 0.2")
        before = page.evaluate(f"{audio}.pause(); {audio}.currentTime = 1; {audio}.playbackRate = 1; {audio}.src")
        page.evaluate(f"{audio}.defaultPlaybackRate = 0.1")
        buttons.last.click()
        page.wait_for_function(f"{audio}.readyState > 2 && !{audio}.paused")
        assert page.evaluate(f"{audio}.src") != before
        assert 1 <= page.evaluate(f"{audio}.currentTime") < 1.5
    assert messages == []
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
