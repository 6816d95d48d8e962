from playwright.sync_api import expect

from reflexion_core import Task
from tests.browser.driver import button, fill, part
from tests.support import LESSON, coachable, yes_tasks


def test_make_a_failure_set_edit_a_prompt_replay_and_read_the_comparison(page, app, server):
    server.respond = coachable
    page.goto(f"{app.url}/prompts")
    page.get_by_role("radio", name="Path").click()
    fill(page, "A file on this computer", yes_tasks(14))
    expect(page.get_by_text("at most 14 model calls")).to_be_visible()
    button(page, "Make failures").click()
    expect(page.get_by_text("7 failures to tune on and 7 held out")).to_be_visible()

    expect(page.get_by_text("42 samples to take: at most 63 model calls").first).to_be_visible()
    button(page, "Replay").click()
    expect(page.get_by_text("nothing to pay for").first).to_be_visible()
    expect(part(page, "verdict-tuning")).to_contain_text("“short-lesson@1” fixed 0 of 21 failures")

    page.get_by_role("textbox", name="Reflection prompt").fill("Be CONCRETE. {feedback}")
    expect(page.get_by_text("21 samples to take, and 42 are stored already").first).to_be_visible()
    button(page, "Replay").click()
    expect(page.get_by_text("nothing to pay for").first).to_be_visible()
    lead = part(page, "verdict-tuning").locator(".rx-lead")
    expect(lead).to_contain_text("“unnamed@1” fixed 21 of 21 failures")
    expect(lead).to_contain_text("is better than retrying with no reflection")
    assert len(server.requests) == 14 + 63 + 42

    grid = part(page, "cells-tuning")
    expect(button(page, "Stop")).to_have_count(0)
    last_column = {"x": grid.bounding_box()["width"] - 60, "y": 52}
    # The grid is a canvas, which learns what is under the pointer only when that moves.
    grid.hover(position=last_column)
    page.wait_for_timeout(500)
    grid.click(position=last_column, delay=100)
    expect(part(page, "cell-tuning")).to_contain_text(LESSON)
    expect(part(page, "cell-tuning")).to_contain_text("Answer: yes")

    button(page, "Score the held-out part").click()
    expect(part(page, "verdict-held-out")).to_contain_text("“unnamed@1” fixed 21 of 21 failures")
    expect(part(page, "held-out")).to_contain_text("Looks so far: 1.")

    page.get_by_role("radio", name="Library").click()
    expect(page.get_by_text("fixed 0 of 21 samples")).to_be_visible()


def test_try_with_samples_compares_pass_rates(page, app, server, bench, config):
    server.respond = coachable
    run = bench.run(Task(prompt="Q", expected="yes"), config.replace(trials=2))
    page.goto(f"{app.url}/?run={run.id}&trial=1")
    page.get_by_role("textbox", name="Reflection prompt").fill("Be CONCRETE. {feedback}")
    page.get_by_role("spinbutton", name="Samples").fill("5")

    button(page, "Try on this trial").click()

    expect(part(page, "old-reflection")).to_contain_text("I will try harder.")
    expect(part(page, "tried")).to_contain_text("New: passed 5 of 5")
    expect(part(page, "tried")).to_contain_text("No reflection: passed 0 of 5")
