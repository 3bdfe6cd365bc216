"""Shows the benchmark's results as a Markdown table and as an SVG chart."""

from typing import Any
from xml.sax.saxutils import escape

COLOURS = ["#c2570c", "#f0a030", "#3f5f8f", "#6f93bd", "#5f9ea0", "#9aa3ad"]


def duration(microseconds: float) -> str:
    return f"{microseconds:.0f} µs" if microseconds < 1000 else f"{microseconds / 1000:.1f} ms"


def speeds(times: dict[str, float], peers: list[str]) -> dict[str, float]:
    """Each engine's speed as a multiple of the fastest peer's. Empty if no peer ran."""
    best = min((times[peer] for peer in peers if peer in times), default=None)
    return {} if best is None else {engine: best / time for engine, time in times.items()}


def table(results: dict[str, Any]) -> str:
    engines = results["engines"]
    rows = [["model", *engines], ["---"] * (len(engines) + 1)]
    for name, model in results["models"].items():
        times = model["median_us"]
        ratios = speeds(times, list(results["peers"]))
        cells = {engine: duration(time) for engine, time in times.items()}
        for engine in ratios.keys() - results["peers"].keys():
            cells[engine] += f" ({ratios[engine]:.2f}x)"
        rows.append([name, *(cells.get(engine, "failed") for engine in engines)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def chart(results: dict[str, Any]) -> str:
    """A group of bars for each model. Longer is faster, and the dashed line is the fastest peer."""
    width, left, span, top, pitch = 760, 270, 360, 56, 16
    ratios = {name: speeds(model["median_us"], list(results["peers"])) for name, model in results["models"].items()}
    unit = span / max([1.0, *(ratio for group in ratios.values() for ratio in group.values())])

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'

    shapes = [
        text(16, 24, "Speed as a multiple of the fastest other engine", 'font-size="15" font-weight="bold"'),
        text(16, 42, f"{results['cpu']}, threads: {results['threads']}, float32. Longer is faster.", 'fill="#555"'),
    ]
    y = top
    for name, model in results["models"].items():
        shapes.append(text(16, y + 12, name, 'font-weight="bold"'))
        for engine, colour in zip(results["engines"], COLOURS, strict=False):
            ratio = ratios[name].get(engine)
            length = (ratio or 0) * unit
            label = "no result" if ratio is None else f"{ratio:.2f}x, {duration(model['median_us'][engine])}"
            shapes += [
                text(left - 8, y + 12, engine, 'text-anchor="end"'),
                f'<rect x="{left}" y="{y + 1}" width="{length:.1f}" height="{pitch - 2}" fill="{colour}"/>',
                text(left + max(length, unit) + 6, y + 12, label),
            ]
            y += pitch
        y += pitch
    shapes.append(f'<path d="M{left + unit:.1f} {top}V{y - pitch}" stroke="#333" stroke-dasharray="3 3"/>')
    frame = f'viewBox="0 0 {width} {y}" width="{width}" font-family="sans-serif" font-size="12"'
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', background, *shapes, "</svg>\n"])
