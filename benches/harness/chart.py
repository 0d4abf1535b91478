"""Draws the ratios of time as one SVG chart: a bar for each comparison's geometric mean, and a dot for each case."""

import math
from html import escape
from statistics import geometric_mean

from harness.report import Row, counted, grouped, times

WIDTH, LEFT, RIGHT, TOP, PITCH = 860, 370, 790, 76, 22


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def svg(environment: str, rows: list[Row]) -> str:
    groups = grouped([row for row in rows if row.metric == "seconds"])
    bars = {heading: ratios for heading, group in groups.items() if (ratios := counted(group))}
    powers = [0, 1, *(math.log2(ratio) for ratios in bars.values() for ratio in ratios)]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    bottom = TOP + PITCH * len(bars)

    def x(ratio: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low), 1)

    parts = [
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        text(16, 26, "How many times as fast lath is as the fastest peer", 'font-size="16" font-weight="600"'),
        text(16, 46, "A bar is a geometric mean and a dot is one input. The scale is logarithmic.", 'fill="#59636e"'),
        text(16, bottom + 24, environment, 'font-size="11" fill="#59636e"'),
    ]
    for ratio in (2.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(ratio)} {TOP - 2}V{bottom}" stroke="{"#1f2328" if ratio == 1 else "#d1d9e0"}"/>')
        parts.append(text(x(ratio), TOP - 7, f"{ratio:g}x", 'text-anchor="middle" fill="#59636e"'))
    for index, (heading, ratios) in enumerate(bars.items()):
        y, mean = TOP + PITCH * index + PITCH // 2, geometric_mean(ratios)
        colour = "#79b8ea" if mean >= 1 else "#f0a070"
        parts.append(text(LEFT - 12, y + 4, heading, 'text-anchor="end"'))
        parts.append(f'<path d="M{x(1)} {y}H{x(mean)}" stroke="{colour}" stroke-width="15"/>')
        parts.extend(f'<circle cx="{x(ratio)}" cy="{y}" r="2.2" fill-opacity=".6"/>' for ratio in ratios)
        parts.append(text(WIDTH - 16, y + 4, times(mean), 'text-anchor="end" font-weight="600"'))
    size = f'viewBox="0 0 {WIDTH} {bottom + 38}" width="{WIDTH}"'
    style = 'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])
