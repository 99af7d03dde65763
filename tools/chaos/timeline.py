"""Draws a run as one SVG: faults, roles, throughput and latency on a shared time axis."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from testbed import svg

from .report import Bucket, Curve, Report

_WIDTH, _LEFT, _RIGHT = 1100, 124, 12
_LANE, _CHART, _GAP = 20, 90, 16
_MARK_SPACING = 2

# By style: times, and values where there are any.
_Series = Mapping[str, Iterable[tuple[float, float | None]]]


def draw_timeline(report: Report) -> str:
    return _Timeline(report).draw()


def _round_step(at_least: float) -> float:
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= at_least)


class _Timeline:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._x = svg.Scale(_LEFT, _WIDTH - _LEFT - _RIGHT, report.seconds)
        self._top = 4.0  # Of the next part to be drawn.

    def draw(self) -> str:
        parts = [*self._violations(), *self._faults(), *self._roles()]
        charts_top = self._top
        parts += [*self._throughput(), *self._latency()]
        parts += [part for curve in self._report.curves for part in self._curve(curve)]
        shades = [
            self._bar(episode.start, episode.end, charts_top, self._top - charts_top, "shade", "")
            for episode in self._report.episodes
        ]
        size = f"0 0 {_WIDTH} {self._top + 22:.0f}"
        parts = [*shades, *parts, *self._axis()]
        return svg.drawing(parts, viewBox=size, role="img", aria_label="Timeline")

    def _bar(self, start: float, end: float, y: float, height: float, style: str, tip: str) -> str:
        x, width = self._x(start), max(self._x(end) - self._x(start), _MARK_SPACING)
        return svg.rectangle(tip, class_=style, x=x, y=y, width=width, height=height)

    def _lane(self, label: str, spans: list[tuple[float, float, str, str]]) -> Iterator[str]:
        yield svg.text(_LEFT - 8, self._top + 13, label, "end")
        for start, end, style, tip in spans:
            yield self._bar(start, end, self._top, _LANE - 3, style, f"{start:.2f} s: {tip}")
        self._top += _LANE

    def _violations(self) -> Iterator[str]:
        marks = {
            self._x(found.time) // _MARK_SPACING: (found.time, found.time, "broken", found.message)
            for check in self._report.checks.values()
            for found in check
        }
        yield from self._lane("violations", list(marks.values()))

    def _faults(self) -> Iterator[str]:
        episodes, baseline = self._report.episodes, self._top + 13
        spans = [(e.start, e.end, "fault", f"{e.fault}, {e.detail}") for e in episodes]
        yield from self._lane("faults", spans)
        for episode in episodes:
            if self._x(episode.end) - self._x(episode.start) > 7 * len(episode.fault):
                yield svg.text(self._x(episode.start) + 4, baseline, episode.fault)

    def _roles(self) -> Iterator[str]:
        for node in sorted({change.node for change in self._report.roles}):
            changes = [change for change in self._report.roles if change.node == node]
            ends = [change.time for change in changes[1:]] + [self._report.seconds]
            spans = [
                (c.time, end, c.role, c.role + (f", term {c.term}" if c.term else ""))
                for c, end in zip(changes, ends, strict=True)
            ]
            yield from self._lane(node, spans)

    def _throughput(self) -> Iterator[str]:
        highest = max(max(bucket.succeeded, bucket.failed, 2) for bucket in self._report.buckets)
        series = self._of_buckets(good=lambda b: b.succeeded, bad=lambda b: b.failed)
        yield from self._linear_chart("ops/s", highest, series)

    def _curve(self, curve: Curve) -> Iterator[str]:
        highest = max(2, curve.limit or 0, *(value for _, value in curve.points))
        limit = [(0, curve.limit), (self._report.seconds, curve.limit)]
        yield from self._linear_chart(curve.unit, highest, {"limit": limit, "good": curve.points})

    def _of_buckets(self, **readers: Callable[[Bucket], float | None]) -> _Series:
        buckets = self._report.buckets
        return {style: [(b.time, read(b)) for b in buckets] for style, read in readers.items()}

    def _linear_chart(self, unit: str, highest: float, series: _Series) -> Iterator[str]:
        step = _round_step(highest / 3)
        ticks = [step * index for index in range(math.ceil(highest / step) + 1)]
        yield from self._chart(unit, ticks, lambda value: value / ticks[-1], series)

    def _latency(self) -> Iterator[str]:
        def height(milliseconds: float) -> float:
            return (math.log10(max(milliseconds, 0.1)) + 1) / 5

        series = self._of_buckets(good=lambda b: b.median_ms, worst=lambda b: b.worst_ms)
        yield from self._chart("ms", [0.1, 1, 10, 100, 1000, 10000], height, series)

    def _chart(
        self,
        unit: str,
        ticks: list[float],
        height: Callable[[float], float],
        series: _Series,
    ) -> Iterator[str]:
        self._top += _GAP + _CHART
        yield svg.text(4, self._top - _CHART / 2, unit)
        for tick in ticks:
            y = self._top - height(tick) * _CHART
            yield svg.horizontal_rule(_LEFT, y, self._x.length, class_="grid")
            yield svg.text(_LEFT - 8, y + 4, f"{tick:g}", "end")
        for style, values in series.items():
            points = (
                None if value is None else (self._x(time), self._top - height(value) * _CHART)
                for time, value in values
            )
            yield svg.curve(points, class_=f"line {style}")

    def _axis(self) -> Iterator[str]:
        step = _round_step(self._report.seconds / 12)
        for index in range(int(self._report.seconds / step) + 1):
            yield svg.text(self._x(index * step), self._top + 17, f"{index * step:g} s", "middle")
