"""A row's rounds as a Markdown table of medians."""

from statistics import median

from benchmark.measure import SATURATED, is_saturated
from benchmark.rows import Row
from benchmark.scaling import IN_PROCESS


def table(row: Row, rounds: dict[str, list[dict[str, float]]]) -> str:
    """`rounds` has each server's figures by its name. More is better only for a rate."""
    titles = list(next(iter(rounds.values()))[0])
    main = titles[0]
    medians = {
        name: {title: median(figures[title] for figures in own) for title in titles}
        for name, own in rounds.items()
    }
    peers = [figures[main] for name, figures in medians.items() if name != "holdfast"]
    best = (max if main.endswith("/s") else min)(peers, default=0)
    subject, against = "server", "the best peer"
    if row.kind in IN_PROCESS:
        subject, against, best = "case", "the first", next(iter(medians.values()))[main]

    lines = [[subject, main, "range", f"ratio to {against}", *titles[1:]]]
    lines.append(["---", *["--:"] * (len(titles) + 2)])
    notes = []
    for name, own in rounds.items():
        values = [figures[main] for figures in own]
        first, *others = map(_number, medians[name].values())
        ratio = f"{medians[name][main] / best:.2f}" if best > 0 else ""
        lines.append(
            [name, first, f"{_number(min(values))} to {_number(max(values))}", ratio, *others]
        )
        if saturated := sum(map(is_saturated, own)):
            notes.append(
                f"\nThe generator took over {SATURATED:.0%} of its core in {saturated} of "
                f"{len(own)} rounds of {name}, which may be faster than shown.\n"
            )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = "".join(
        "| " + " | ".join(c.rjust(w) for c, w in zip(line, widths, strict=True)) + " |\n"
        for line in lines
    )
    return f"\n### {row.title}\n\n{text}{''.join(notes)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
