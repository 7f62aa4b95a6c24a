"""How a report writes numbers and the user's names."""

from collections.abc import Iterable

from markupsafe import Markup


def chance(value: float) -> str:
    """Format a probability, without ever rounding it to 0 or 1."""
    return "over 0.99" if value > 0.995 else "under 0.01" if value < 0.005 else f"{value:.2f}"


def number(value: float, figures: int = 3) -> str:
    """Format a number to significant figures, with an exponent only if it is very large or very small."""
    rounded = float(f"{value:.{figures}g}")
    return f"{rounded:,.0f}" if 10 ** (figures - 1) <= abs(rounded) < 1e9 else f"{value:.{figures}g}"


def name(text: object) -> Markup:
    """Escape a name, and isolate it so that right-to-left text cannot reorder the sentence around it."""
    return Markup("<bdi>{}</bdi>").format(str(text))


def either(texts: Iterable[object]) -> Markup:
    """Join the inputs of a finding as ``a, b or c``."""
    return names(texts, last="or")


def names(texts: Iterable[object], limit: int = 10, last: str = "and") -> Markup:
    """Join names as ``a, b and c``, or as ``a, b and 7 more`` beyond the limit."""
    texts = list(texts)
    parts: list[str] = [name(text) for text in texts[:limit]]
    if len(texts) > limit:
        parts.append(f"{len(texts) - limit:,} more")
    return Markup(f" {last} ").join(filter(None, [Markup(", ").join(parts[:-1]), *parts[-1:]]))
