"""Draws SVG charts."""

import math
from html import escape
from pathlib import Path

LEFT, ROW, WIDTH = 170, 26, 400
COLOURS = ["#3572b0", "#c8553d", "#3a9157", "#8a5fb0", "#b08a1e"]

Curves = dict[str, list[tuple[float, float]]]


def svg_start(width: int, height: int) -> list[str]:
    return [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]


def write_chart(speedups: dict[str, float], path: Path) -> None:
    scale, height = WIDTH / max(1.0, *speedups.values()), ROW * len(speedups) + 36
    parts = svg_start(LEFT + WIDTH + 70, height)
    for row, (name, speedup) in enumerate(speedups.items()):
        y, end = ROW * row + 8, LEFT + scale * speedup
        colour = "#3572b0" if speedup >= 1 else "#c8553d"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.0f}" height="18" fill="{colour}"/>',
            f'<text x="{max(end, LEFT + scale) + 6:.0f}" y="{y + 14}">{speedup:.2f}x</text>',
        ]
    level = f"{LEFT + scale:.0f}"
    parts += [
        f'<path d="M{level} 4V{height - 26}" stroke="black" stroke-dasharray="4"/>',
        f'<text x="{level}" y="{height - 10}" text-anchor="middle">the fastest peer</text>',
        "</svg>\n",
    ]
    path.write_text("\n".join(parts))


class Axis:
    """Maps numbers to pixels, with ticks at round ones."""

    def __init__(self, values: list[float], start: int, end: int, is_log: bool) -> None:
        self.start, self.end = start, end
        self.warp = math.log10 if is_log else float
        low, high = self.warp(min(values)), self.warp(max(values))
        step = 1 if is_log else 10 ** math.floor(math.log10((high - low) or 1))
        step /= 1 if is_log or high - low > 3 * step else 2
        marks = [i * step for i in range(math.floor(low / step), math.floor(high / step) + 2)]
        self.low, self.high = marks[0], marks[-1]
        self.ticks = [10.0**mark if is_log else mark for mark in marks]

    def __call__(self, value: float) -> int:
        share = (self.warp(value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start))


def write_curves(curves: Curves, labels: tuple[str, str], path: Path, log_y: bool = False) -> None:
    """The horizontal axis is logarithmic."""
    points = [point for curve in curves.values() for point in curve]
    across = Axis([x for x, _ in points], 70, 500, is_log=True)
    up = Axis([y for _, y in points], 300, 30, log_y)
    parts = svg_start(740, 350)

    def text(x: int, y: int, words: str, anchor: str, colour: str = "black") -> None:
        style = f'text-anchor="{anchor}" fill="{colour}"'
        parts.append(f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>')

    for tick in across.ticks:
        parts.append(f'<path d="M{across(tick)} 30V300" stroke="#ddd"/>')
        text(across(tick), 318, f"{tick:,.0f}", "middle")
    for tick in up.ticks:
        parts.append(f'<path d="M70 {up(tick)}H500" stroke="#ddd"/>')
        text(64, up(tick) + 5, f"{tick:g}", "end")
    text(285, 342, labels[0], "middle")
    text(10, 18, labels[1], "start")
    for i, (name, curve) in enumerate(curves.items()):
        line = " ".join(f"{across(x)},{up(y)}" for x, y in curve)
        parts.append(
            f'<polyline points="{line}" fill="none" stroke="{COLOURS[i]}" stroke-width="2"/>'
        )
        text(515, 45 + 22 * i, name, "start", COLOURS[i])
    path.write_text("\n".join([*parts, "</svg>\n"]))
