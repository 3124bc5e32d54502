"""How a figure is written, in pages, charts, the terminal and the UI."""


def number(value: float | None) -> str:
    """Three significant digits, and a dash for what was not measured."""
    if value is None:
        return "–"
    if value == round(value) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 0.01 else f"{value:.4f}" if abs(value) >= 5e-5 else f"{value:.0e}"
