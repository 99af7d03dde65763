"""The manual's chart and summary show the stored ratios."""

from benchmark.chart import draw
from benchmark.suite.ratios import read, summary
from harness import ROOT

STORED = read((ROOT / "docs/workloads.tsv").read_text().splitlines())


def test_a_curve_rises_from_the_worst_ratio_to_the_best():
    ratios = {"a": {"pipelined/1": 20}, "b": {"pipelined/1": 0.5}, "c": {"pipelined/1": 1}}
    assert 'd="M50.0 296.0L290.0 232.0L530.0 40.0"' in draw(ratios)


def test_the_stored_chart_and_summary_are_current():
    assert (ROOT / "docs/performance.svg").read_text() == draw(STORED)
    assert summary(STORED) in (ROOT / "docs/performance.md").read_text()
