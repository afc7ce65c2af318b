"""The chart of docs/performance.md."""

WIDTH, BARS_START, LONGEST_BAR = 720, 200, 450
ROW, GAP, TOP = 22, 14, 44
OURS, THEIRS, INK = "#1f6feb", "#afb8c1", "#24292f"


def bar_chart(groups: dict[str, dict[str, float]]) -> str:
    """An SVG with a bar for each engine of each case, all on one scale."""
    most = max((rate for bars in groups.values() for rate in bars.values()), default=1)
    shapes = ['<text x="16" y="26" font-weight="bold">Input events a second (more is better)</text>']
    y = TOP
    for case, bars in groups.items():
        shapes.append(f'<text x="16" y="{y + 14}" font-weight="bold">{case}</text>')
        for engine, rate in bars.items():
            length = max(1, round(rate / most * LONGEST_BAR))
            colour = OURS if engine == "widen" else THEIRS
            shapes += [
                f'<text x="{BARS_START - 8}" y="{y + 14}" text-anchor="end">{engine}</text>',
                f'<rect x="{BARS_START}" y="{y}" width="{length}" height="{ROW - 4}" fill="{colour}"/>',
                f'<text x="{BARS_START + length + 6}" y="{y + 14}">{rate / 1e6:.2f}M</text>',
            ]
            y += ROW
        y += GAP
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
        f' font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([start, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
