"""Draws the race as bars. Its colours are mid-tones, which read on white and on black."""

from collections.abc import Mapping

WIDTH, BARS_AT, LONGEST_BAR, LINE = 720, 210, 440, 18
OURS, THEIRS, TEXT = "#2f81f7", "#9198a1", "#737c87"


def svg(title: str, seconds: Mapping[str, Mapping[str, float]]) -> str:
    """A group of bars for each workload, quickest first, on a scale of its own."""
    shapes = [f'<text x="8" y="{LINE}" font-weight="bold">{title}</text>']
    y = 2 * LINE
    for workload, times in seconds.items():
        shapes.append(f'<text x="8" y="{y + 12}" font-weight="bold">{workload}</text>')
        for runner, time in sorted(times.items(), key=lambda item: item[1]):
            length = LONGEST_BAR * time / max(times.values())
            style = f' fill="{OURS}" font-weight="bold"' if runner == "mr" else ""
            fill = OURS if runner == "mr" else THEIRS
            shapes += [
                f'<text x="{BARS_AT - 8}" y="{y + 12}" text-anchor="end"{style}>{runner}</text>',
                f'<rect x="{BARS_AT}" y="{y + 1}" width="{length:.1f}" height="13" fill="{fill}"/>',
                f'<text x="{BARS_AT + length + 6:.1f}" y="{y + 12}"{style}>{time:.2f} s</text>',
            ]
            y += LINE
        y += LINE
    size = f'width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
    font = f'font-family="sans-serif" font-size="13" fill="{TEXT}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
    return "\n".join([opening, f"<title>{title}</title>", *shapes, "</svg>\n"])
