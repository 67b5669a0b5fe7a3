import pytest

from passmgr.inspect.report.timeline import Columns, register_banks
from tests.support import logs, toy
from tests.support.browser import chromium, open_report

ROW = 16


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def report(user, *words):
    user.passmgr("report", *words, "-o", "report.html", PATH="")
    return user / "report.html"


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def rows_of(page, value):
    """Where each range of the value starts and ends, in rows."""
    boxes = page.locator(f".range[data-value='{value}']").evaluate_all(
        "ranges => ranges.map(range => [range.getBBox().y, range.getBBox().height])"
    )
    return sorted((round(y / ROW, 1), round((y + height) / ROW, 1)) for y, height in boxes)


def test_the_costliest_function_is_shown_with_its_ranges_and_pressure(user, browser):
    with open_report(browser, report(user, "a.pmlog")) as page:
        assert texts(page, "#functions option") == ["70 g", "38 f", "38 h"]
        listing = page.inner_text(".listing").splitlines()
        assert listing[7].split() == ["10", "%3($r0)", "=", "COPY", "slot.0"]
        assert rows_of(page, 0) == [(1.5, 13)]  # all round the loop
        assert rows_of(page, 1) == [(2.5, 3.5), (3.5, 13), (7.5, 8.5), (9.5, 10.5)]
        assert {"loops", "peak 2/3", "r0", "r2", "stack"} <= set(texts(page, ".names text"))


def test_a_click_on_a_range_tells_its_story(user, browser):
    with open_report(browser, report(user, "a.pmlog")) as page:
        assert page.inner_text(".telling").startswith("%1 (limit) is of class gpr")
        page.click(".range[data-value='0']")
        assert "It ends in $r2, and costs nothing." in page.inner_text(".telling")


def test_everything_works_from_the_keyboard(user, browser):
    with open_report(browser, report(user, "a.pmlog")) as page:
        for key in ("/", "Tab", "ArrowDown"):
            page.keyboard.press(key)
        page.wait_for_selector("#name:text-is('f')")
        for key in ("Tab", "Home"):
            page.keyboard.press(key)
        assert "slot" not in page.inner_text(".listing")
        assert "waiting" in texts(page, ".names text")
        for _ in range(5):
            page.keyboard.press("ArrowRight")
        assert page.inner_text(".event") == "Event 4 of 22: %0 (sum) gets $r2, which is free."
        assert "USE %0($r2)" in page.inner_text(".listing")
        for key in ("Tab", "Tab", "ArrowDown", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        assert page.inner_text(".event").startswith("Event 3 of 22: %1 (limit, weight 0.5) joins")


def test_two_logs_stand_side_by_side_and_can_go_to_where_they_part(user, browser):
    logs.write_log(user / "b.pmlog", logs.loop("f", evicts=False), logs.loop("g", evicts=False))
    with open_report(browser, report(user, "a.pmlog", "b.pmlog")) as page:
        assert texts(page, "#functions option") == ["-38 h", "+32 f", "0 g"]
        assert texts(page, "h3")[1] == "b.pmlog: it has no such function"
        page.select_option("#functions", index=1)
        page.click("#parting")
        choices = [text.partition("chooses ")[2] for text in texts(page, ".event")]
        assert choices == ["$r2.", "to evict nothing."]


def test_the_page_follows_the_systems_theme_and_its_button(user, browser):
    background = "getComputedStyle(document.body).backgroundColor"
    with open_report(browser, report(user, "a.pmlog"), color_scheme="dark") as page:
        assert page.evaluate(background) == "rgb(20, 23, 28)"
        page.click("#theme")
        assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_names_stay_text_in_the_page(user, browser):
    name = "</script></title><!--<b id=forged>$data"
    snapshot, function = logs.loop(name)
    snapshot.update(variables=[name, name], files=[name])
    logs.write_log(user / "b.pmlog", (snapshot, function), input=name, triple=name)
    with open_report(browser, report(user, "b.pmlog")) as page:
        assert page.inner_text("#name") == name
        assert name in page.title()
        assert name in page.inner_text(".telling")
        assert page.locator("#forged").count() == 0


def test_parts_share_a_column_and_tuples_span_several():
    function = toy.build("RET")
    used = [function.registers.named(name) for name in ("r0", "r0l", "r1_r2")]
    columns = Columns(function.convention, used)
    assert columns.names == ["r0", "r1", "r2"]
    assert [columns.of[reg] for reg in used] == [[0], [0], [1, 2]]
    banks = register_banks(function, [toy.PAIR, toy.LOW, toy.STATUS])
    assert banks == ([("gpr", 3)], {toy.LOW: (0, 1), toy.PAIR: (0, 2)})
