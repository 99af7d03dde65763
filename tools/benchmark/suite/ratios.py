"""The suite's results: as a file of tab-separated values, and summed up as Markdown."""

import csv
from collections.abc import Iterable
from statistics import geometric_mean
from typing import TextIO

SHARDS = (1, 4)
_WORST = 10

Ratios = dict[str, dict[str, float]]  # By workload, then by column.


def column(mode: str, shards: int) -> str:
    return f"{mode}/{shards}"


def by_column(ratios: Ratios) -> dict[str, list[float]]:
    columns: dict[str, list[float]] = {}
    for own in ratios.values():
        for name, ratio in own.items():
            columns.setdefault(name, []).append(ratio)
    return columns


def write(ratios: Ratios, file: TextIO) -> None:
    rows = csv.DictWriter(
        file, ["workload", *by_column(ratios)], delimiter="\t", lineterminator="\n"
    )
    rows.writeheader()
    for name, own in ratios.items():
        rows.writerow({"workload": name} | {title: f"{each:.2f}" for title, each in own.items()})


def read(lines: Iterable[str]) -> Ratios:
    return {
        row.pop("workload"): {title: float(each) for title, each in row.items() if each}
        for row in csv.DictReader(lines, delimiter="\t")
    }


def summary(ratios: Ratios) -> str:
    lines = ["| Mode | Shards | Workloads | Geometric mean | Below 1 | Lowest |"]
    lines.append("|---|--:|--:|--:|--:|--:|")
    for title, own in by_column(ratios).items():
        figures = f"{geometric_mean(own):.2f} | {sum(each < 1 for each in own)} | {min(own):.2f}"
        lines.append(f"| {title.replace('/', ' | ')} | {len(own)} | {figures} |")
    lines += ["", "| Workload | Its worst mode | Shards | Ratio |", "|---|---|--:|--:|"]
    worst = sorted(
        min((ratio, name, title) for title, ratio in own.items())
        for name, own in ratios.items()
        if own
    )
    lines += (
        f"| `{name}` | {title.replace('/', ' | ')} | {ratio:.2f} |"
        for ratio, name, title in worst[:_WORST]
    )
    return "\n".join(lines) + "\n"
