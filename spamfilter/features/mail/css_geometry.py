"""Estimates, without a layout, how CSS scales, moves and clips an element's box."""

import math
from collections.abc import Mapping

from spamfilter.features.mail.css_values import (
    VIEWPORT_PIXELS,
    parse_number,
    split_components,
    split_functions,
)

MIN_LEGIBLE_PIXELS = 6
# Ordinary layouts overlap boxes by less than the first offset, and are smaller than the second.
_MIN_OFFSET, _MAX_OFFSET = -500, 2_000
_SHRINKING_DISPLAYS = ("block", "inline-block", "flex", "inline-flex", "grid", "flow-root")

type Values = Mapping[str, str]


def compute_scale(values: Values) -> float:
    """Return the factor by which `values` scale text, in the direction that shrinks most."""
    scale = abs(parse_number(values.get("zoom", "")) or 1)
    for name, arguments in _get_transforms(values):
        numbers = [n for argument in arguments if (n := parse_number(argument)) is not None]
        if not numbers or not all(map(math.isfinite, numbers)):
            continue
        if name in ("scale", "scalex", "scaley", "scale3d"):
            scale *= min(map(abs, numbers[:2]))
        elif name in ("rotatex", "rotatey", "skew", "skewx", "skewy"):
            scale *= abs(math.cos(math.radians(numbers[0])))
        elif name == "matrix" and len(numbers) == 6:
            a, b, c, d, *_ = numbers
            scale *= abs(a * d - b * c) / max(math.hypot(a, b), math.hypot(c, d), 1e-9)
    return scale


def is_off_screen(values: Values, font_size: float) -> bool:
    """Return whether margins, offsets or translations in `values` move the box out of view."""

    def parse_length(value: str) -> float:
        return parse_number(value, VIEWPORT_PIXELS / 2, font_size) or 0

    x, y = (parse_length(values.get(f"margin-{side}", "")) for side in ("left", "top"))
    if values.get("position") in ("absolute", "fixed", "relative"):
        x += parse_length(values.get("left", "")) or -parse_length(values.get("right", ""))
        y += parse_length(values.get("top", "")) or -parse_length(values.get("bottom", ""))
    for name, arguments in _get_transforms(values):
        if name.startswith("translate") or name == "matrix":
            offsets = ["0", *arguments] if name == "translatey" else arguments
            first, second, *_ = *offsets[4 if name == "matrix" else 0 :], "0", "0"
            x, y = x + parse_length(first), y + parse_length(second)
    return min(x, y) <= _MIN_OFFSET or max(x, y) >= _MAX_OFFSET


def is_clipped(values: Values) -> bool:
    """Return whether `clip`, `clip-path` or `content-visibility` leaves no legible area."""
    shapes = split_functions(f"{values.get('clip', '')} {values.get('clip-path', '')}")
    return values.get("content-visibility") == "hidden" or any(
        _measure_shape(*shape) < MIN_LEGIBLE_PIXELS for shape in shapes
    )


def compute_capacity(values: Values, font_size: float, is_box: bool) -> float:
    """Return an upper estimate of the characters that fit in a box that hides its overflow."""
    overflows = {values.get(name, "visible") for name in ("overflow", "overflow-x", "overflow-y")}
    if "display" in values:
        is_box = values["display"] in _SHRINKING_DISPLAYS
    is_floating = values.get("float", "none") != "none"
    is_box |= is_floating or values.get("position") in ("absolute", "fixed")
    if not is_box or overflows == {"visible"}:
        return math.inf
    width, height = (_get_size(values, name, font_size) for name in ("width", "height"))
    if min(width, height) < MIN_LEGIBLE_PIXELS:
        return 0
    if not overflows.isdisjoint(("auto", "scroll")):
        return math.inf
    line_height = min(max(font_size, 10), 16)  # descendants may have another size
    return 2 * min(width, VIEWPORT_PIXELS) * max(height, line_height) / line_height**2


def _get_transforms(values: Values) -> list[tuple[str, list[str]]]:
    properties = [(n, split_components(values[n])) for n in ("scale", "translate") if n in values]
    return properties + split_functions(values.get("transform", ""))


def _get_size(values: Values, name: str, font_size: float) -> float:
    """Return the `name` (width or height) of the box in pixels, or infinity if it is not set."""
    whole = VIEWPORT_PIXELS if name == "width" else 1e6  # the parent's height is unknown
    size, maximum, minimum = (
        parse_number(values.get(prefix + name, ""), whole, font_size)
        for prefix in ("", "max-", "min-")
    )
    limits = [limit for limit in (size, maximum) if limit is not None and limit >= 0]
    return max(min(limits, default=math.inf), minimum or 0)


def _measure_shape(name: str, arguments: list[str]) -> float:
    """Return the smaller of the width and the height of a clipping shape, in pixels."""
    numbers = []
    for argument in arguments:
        if (number := parse_number(argument, VIEWPORT_PIXELS)) is None:
            break
        numbers.append(number)
    if not numbers:
        return math.inf
    if name in ("circle", "ellipse"):
        return 2 * min(numbers)
    if name == "polygon" and len(numbers) > 1:
        return min(max(axis) - min(axis) for axis in (numbers[::2], numbers[1::2]))
    top, right, bottom, left, *_ = [*numbers, numbers[1]] if len(numbers) == 3 else numbers * 4
    if name == "inset":
        return VIEWPORT_PIXELS - max(top + bottom, left + right)
    return min(bottom - top, right - left) if name == "rect" and len(numbers) == 4 else math.inf
