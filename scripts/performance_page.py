#!/usr/bin/env python3
"""Fills the tables and charts of docs/performance.md from the JSON in docs/results.

With --check, it changes nothing and fails if they are out of date.
"""

import re
import sys
from html import escape
from pathlib import Path
from statistics import geometric_mean

from performance_tables import DOCS, TABLES, Row, Table, load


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


def chart(title: str, rows: list[Row]) -> str:
    left, top, step = 110, 40, 20
    unit = 440 / max(1, *(row["vs_fastest"] for row in rows))
    bottom = top + step * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-size="14" font-weight="bold">{escape(title)}</text>',
    ]
    for i, row in enumerate(rows):
        y, ratio = top + step * i, row["vs_fastest"]
        label = escape(f"{row['matrix']} {row['type']}")
        colour = "#15803d" if ratio >= 1 else "#b45309"
        parts += [
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{label}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * unit:.0f}" height="15" fill="{colour}"/>',
            f'<text x="{left + 6}" y="{y + 12}" fill="white">{ratio:.2f}</text>',
        ]
    peer = f"{left + unit:.0f}"
    parts += [
        f'<path d="M{peer} {top - 4}V{bottom + 2}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{peer}" y="{bottom + 16}" text-anchor="middle">the peer</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def generate() -> dict[Path, str]:
    page = DOCS / "performance.md"
    files = {}

    def fill(match: re.Match[str]) -> str:
        name, table = match[1], TABLES[match[1]]
        rows = load(table)
        if not rows:
            return f"<!-- table {name} -->\n<!-- end -->"
        picture = f"![{table.chart}](results/{name}.svg)\n\n" if table.chart else ""
        if table.chart:
            files[DOCS / "results" / f"{name}.svg"] = chart(table.chart, rows)
        return f"<!-- table {name} -->\n{picture}{markdown(table, rows)}<!-- end -->"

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
