"""Draws the table under "Speed" of a page like docs/performance.md, from standard input, as SVG."""

import sys
from dataclasses import dataclass
from html import escape

WIDTH, LEFT, TOP, STEP = 720, 130, 52, 24
PER_UNIT, LONGEST = 130, 4.0  # Pixels for a ratio of 1, and the ratio at which a bar is cut off.
MET, MISSED = "#2f6fb0", "#d9822b"


@dataclass(frozen=True)
class Bar:
    row: str
    ratio: float
    target: float


def bars_of(page: str) -> list[Bar]:
    section = page.partition("\n## Speed\n")[2].partition("\n## ")[0]
    lines = (line.split("|") for line in section.splitlines() if line.startswith("| `"))
    return [
        Bar(row.strip(" `"), float(ratio), float(target.partition(",")[0]))
        for _, row, *_, ratio, target, _ in lines
    ]


def draw(bars: list[Bar]) -> str:
    bottom = TOP + STEP * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(LEFT, 20, "Speed as a multiple of the faster of Redis and Valkey"),
        _text(LEFT, 38, "A black mark is the target. An orange bar misses it."),
    ]
    for ratio in range(int(LONGEST) + 1):
        parts.append(_rule(_x(ratio), TOP, bottom - TOP, "#ccc"))
        parts.append(_text(_x(ratio), bottom + 18, f"{ratio}\N{MULTIPLICATION SIGN}", "middle"))
    for number, bar in enumerate(bars):
        top = TOP + STEP * number
        colour = MET if bar.ratio >= bar.target else MISSED
        parts += [
            _text(LEFT - 8, top + 16, bar.row, "end"),
            f'<rect x="{LEFT}" y="{top + 4}" width="{_x(bar.ratio) - LEFT}" height="16" '
            f'fill="{colour}"/>',
            _rule(_x(bar.target), top + 1, STEP - 2, "#000", 2),
            _text(_x(max(bar.ratio, bar.target)) + 6, top + 16, f"{bar.ratio:.2f}"),
        ]
    return "\n".join([*parts, "</svg>\n"])


def _x(ratio: float) -> int:
    return LEFT + round(PER_UNIT * min(ratio, LONGEST))


def _text(x: int, y: int, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _rule(x: int, top: int, height: int, colour: str, width: int = 1) -> str:
    return f'<path d="M{x} {top}v{height}" stroke="{colour}" stroke-width="{width}"/>'


if __name__ == "__main__":
    sys.stdout.write(draw(bars_of(sys.stdin.read())))
