"""Draws a file that `--ratios` wrote, from standard input, as SVG."""

import math
import sys

from benchmark.suite.ratios import Ratios, by_column, read
from testbed import svg

WIDTH, HEIGHT, LEFT, TOP, PLOT_WIDTH, PLOT_HEIGHT = 760, 400, 50, 40, 480, 320
LOWEST, HIGHEST = 0.25, 8  # Ratios beyond these are cut off.
COLOURS = ("#2f6fb0", "#d9822b", "#3a9a5c", "#9050a8")
_SCALE = svg.Scale(TOP + PLOT_HEIGHT, -PLOT_HEIGHT, math.log2(HIGHEST / LOWEST))


def draw(ratios: Ratios) -> str:
    parts = [
        svg.rectangle(width="100%", height="100%", fill="#fff"),
        svg.text(
            LEFT, 22, "Each workload's speed, as a multiple of the faster of Redis and Valkey"
        ),
        svg.text(LEFT, HEIGHT - 18, "Workloads, from the worst to the best"),
    ]
    for ratio in (0.25, 0.5, 1, 2, 4, 8):
        stroke = "#000" if ratio == 1 else "#ccc"
        parts.append(svg.horizontal_rule(LEFT, _y(ratio), PLOT_WIDTH, stroke=stroke))
        parts.append(svg.text(LEFT - 6, _y(ratio) + 4, f"{ratio}\N{MULTIPLICATION SIGN}", "end"))
    for number, (title, own) in enumerate(by_column(ratios).items()):
        mode, _, shards = title.partition("/")
        pen: dict[str, svg.Attribute] = {"stroke": COLOURS[number // 2], "stroke_width": 2}
        pen["stroke_dasharray"] = "none" if shards == "1" else "4 3"
        step = PLOT_WIDTH / max(len(own) - 1, 1)
        points = ((LEFT + step * rank, _y(ratio)) for rank, ratio in enumerate(sorted(own)))
        left, top = LEFT + PLOT_WIDTH + 12, TOP + 22 * number
        parts += [
            svg.curve(points, fill="none", **pen),
            svg.horizontal_rule(left, top, 22, **pen),
            svg.text(left + 28, top + 4, f"{mode}, {shards} shard{'' if shards == '1' else 's'}"),
        ]
    page = {"xmlns": "http://www.w3.org/2000/svg", "width": str(WIDTH), "height": str(HEIGHT)}
    return svg.drawing(parts, **page, font_family="sans-serif", font_size=12, fill="#222") + "\n"


def _y(ratio: float) -> float:
    return _SCALE(math.log2(max(ratio, LOWEST) / LOWEST))


if __name__ == "__main__":
    sys.stdout.write(draw(read(sys.stdin)))
