"""Draws speed-ups as an SVG bar chart."""

from html import escape
from pathlib import Path

LEFT, ROW, WIDTH = 170, 26, 400


def write_chart(speedups: dict[str, float], path: Path) -> None:
    scale, height = WIDTH / max(1.0, *speedups.values()), ROW * len(speedups) + 36
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 70}" height="{height}" '
        'font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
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
