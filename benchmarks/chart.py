"""Renders speedups as an SVG bar chart. The scale is logarithmic, and bars start at 1, which is cargo's speed."""

from __future__ import annotations

import math
from dataclasses import dataclass

_LEFT_MARGIN, _PLOT_WIDTH, _TOP_MARGIN, _ROW_HEIGHT = 130, 480, 50, 18


@dataclass(frozen=True)
class ChartRow:
    workload: str
    scenario: str
    ratio: float


def render_chart(rows: list[ChartRow]) -> str:
    min_exponent = math.floor(math.log10(min(0.5, *(row.ratio for row in rows))))
    max_exponent = math.ceil(math.log10(max(2, *(row.ratio for row in rows))))
    height = _TOP_MARGIN + _ROW_HEIGHT * len(rows) + 10

    def scale_ratio(ratio: float) -> float:
        return _LEFT_MARGIN + _PLOT_WIDTH * (math.log10(ratio) - min_exponent) / (max_exponent - min_exponent)

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        _render_text(_LEFT_MARGIN, 18, "start", "rbuild's speed, in multiples of cargo's"),
    ]
    for tick in (10.0**power for power in range(min_exponent, max_exponent + 1)):
        parts.append(
            f'<path d="M{scale_ratio(tick):.0f} {_TOP_MARGIN - 6}V{height - 6}" stroke="{"#444" if tick == 1 else "#ddd"}"/>'
        )
        parts.append(_render_text(scale_ratio(tick), _TOP_MARGIN - 10, "middle", f"{tick:g}×"))
    for index, row in enumerate(rows):
        top, (left, right) = _TOP_MARGIN + _ROW_HEIGHT * index, sorted((scale_ratio(1), scale_ratio(row.ratio)))
        color = "#2563b8" if row.ratio >= 1 else "#c2571a"
        parts.append(
            f'<rect x="{left:.0f}" y="{top}" width="{right - left:.0f}" height="{_ROW_HEIGHT - 5}" fill="{color}"/>'
        )
        parts.append(_render_text(_LEFT_MARGIN - 8, top + 11, "end", f"{row.workload} {row.scenario}"))
        parts.append(_render_text(right + 4, top + 11, "start", f"{row.ratio:.1f}"))
    size = f'width="{_LEFT_MARGIN + _PLOT_WIDTH + 50}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _render_text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{text}</text>'
