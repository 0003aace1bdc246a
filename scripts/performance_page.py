#!/usr/bin/env python3
"""Fills the tables and charts of docs/performance.md from the JSON in docs/results.

With --check, it changes nothing and fails if they are out of date.
"""

import re
import sys
from html import escape
from math import log
from pathlib import Path
from statistics import geometric_mean

from performance_tables import DOCS, OVERVIEW, TABLES, Row, Table, load

TOP, STEP = 40, 20  # of a chart's rows, in pixels


def cell(key: str, value: str | float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return escape(value.removesuffix(".mtx.gz")).replace("|", "\\|")
    if key.startswith("vs_") or key in ("copy_share", "memory_ratio", "over_cuda", "ratio"):
        return f"{value:.2f}"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def markdown(table: Table, rows: list[Row]) -> str:
    lines = [list(table.columns.values()), ["---"] * len(table.columns)]
    lines += [[cell(key, row[key]) for key in table.columns] for row in rows]
    means = {
        key: geometric_mean(row[key] for row in rows if row[key] is not None)
        for key in table.columns
        if key.startswith("vs_") and any(row[key] is not None for row in rows)
    }
    if means:
        cells = [f"**{means[key]:.2f}**" if key in means else "" for key in table.columns]
        lines.append(["**Geometric mean**", *cells[1:]])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def picture(title: str, width: int, bottom: int, peer: float, name: str, marks: list[str]) -> str:
    """A chart's frame, with a dashed line called `name` at the x of `peer`."""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-size="14" font-weight="bold">{escape(title)}</text>',
        *marks,
        f'<path d="M{peer:.0f} {TOP - 4}V{bottom + 2}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{peer:.0f}" y="{bottom + 16}" text-anchor="middle">{name}</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def colour_of(ratio: float) -> str:
    return "#15803d" if ratio >= 1 else "#b45309"


def chart(title: str, rows: list[Row]) -> str:
    left = 110
    unit = 440 / max(1, *(row["vs_fastest"] for row in rows))
    marks = []
    for i, row in enumerate(rows):
        y, ratio = TOP + STEP * i, row["vs_fastest"]
        label, colour = escape(f"{row['matrix']} {row['type']}"), colour_of(ratio)
        marks += [
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{label}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * unit:.0f}" height="15" fill="{colour}"/>',
            f'<text x="{left + 6}" y="{y + 12}" fill="white">{ratio:.2f}</text>',
        ]
    return picture(title, 620, TOP + STEP * len(rows), left + unit, "the peer", marks)


def overview() -> str:
    """A dot for every case, on a scale of logarithms."""
    lines = [
        (label, [row[key] for name in names for row in load(TABLES[name]) if row[key]])
        for label, key, names in OVERVIEW
    ]
    least, most = (end(end(ratios) for _, ratios in lines) for end in (min, max))

    def x_of(ratio: float) -> float:
        return 250 + 370 * log(ratio / least) / log(most / least)

    marks, bottom = [], TOP + STEP * len(lines)
    for i, (label, ratios) in enumerate(lines):
        y, mean = TOP + STEP * i + 8, geometric_mean(ratios)
        figures = f"{mean:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        marks.append(f'<text x="235" y="{y + 4}" text-anchor="end">{escape(label)}</text>')
        marks += [
            f'<circle cx="{x_of(ratio):.0f}" cy="{y}" r="4" fill="{colour_of(ratio)}" '
            'opacity=".5"/>'
            for ratio in ratios
        ]
        marks.append(f'<path d="M{x_of(mean):.0f} {y - 8}v16" stroke="black" stroke-width="2"/>')
        marks.append(f'<text x="635" y="{y + 4}">{figures}</text>')
    marks += [
        f'<text x="{x_of(ratio):.0f}" y="{bottom + 16}" text-anchor="middle">{ratio}</text>'
        for ratio in (2, 4, 8, 16, 32)
        if ratio <= most
    ]
    title = "Speed over cuSPARSE on an H100: each case, and the geometric mean"
    return picture(title, 780, bottom, x_of(1), "cuSPARSE", marks)


def generate() -> dict[Path, str]:
    page = DOCS / "performance.md"
    files = {DOCS / "results/overview.svg": overview()}

    def fill(match: re.Match[str]) -> str:
        name, table = match[1], TABLES[match[1]]
        rows = load(table)
        if not rows:
            return f"<!-- table {name} -->\n<!-- end -->"
        image = f"![{table.chart}](results/{name}.svg)\n\n" if table.chart else ""
        if table.chart:
            files[DOCS / "results" / f"{name}.svg"] = chart(table.chart, rows)
        return f"<!-- table {name} -->\n{image}{markdown(table, rows)}<!-- end -->"

    text = page.read_text(encoding="utf-8")
    files[page] = re.sub(r"<!-- table (\S+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)
    return files


def main() -> None:
    for path, text in generate().items():
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is out of date; run scripts/performance_page.py")


if __name__ == "__main__":
    main()
