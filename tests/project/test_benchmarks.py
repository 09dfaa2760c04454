from tools.benchmarks import table
from tools.benchmarks.__main__ import rewritten


def test_only_the_named_tables_of_a_page_change():
    page = "top\n<!-- bench:a -->\nold\n<!-- /bench -->\n<!-- bench:b -->\nkept\n<!-- /bench -->\n"
    assert rewritten(page, {"a": lambda: r"new \1"}) == page.replace("old", r"new \1")


def test_numbers_line_up_on_the_right():
    assert table(("Name", "Cycles", "Gain"), [("a", 1234, 2.0), ("b", None, None)]).split("\n") == [
        "| Name | Cycles |  Gain |",
        "|------|-------:|------:|",
        "| a    |  1,234 | 2.00x |",
        "| b    |        |       |",
    ]
