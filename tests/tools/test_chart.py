"""The chart in the manual shows the figures of its page."""

from benchmark.chart import MISSED, Bar, bars_of, draw
from harness import ROOT

PAGE = """
## Speed

| Row | Work | Ratio | Target |
|---|---|--:|---|
| `get` | `GET` | 2.10 | 2 |
| `set` | `SET` | 1.25 | 1.5, missed |

## Memory

| `memory` | Strings | 0.90 | 1 |
"""


def test_only_speeds_are_drawn_and_a_miss_stands_out():
    assert bars_of(PAGE) == [Bar("get", 2.1, 2), Bar("set", 1.25, 1.5)]
    assert draw(bars_of(PAGE)).count(MISSED) == 1


def test_the_stored_chart_is_current():
    page = (ROOT / "docs/performance.md").read_text()
    assert (ROOT / "docs/performance.svg").read_text() == draw(bars_of(page))
