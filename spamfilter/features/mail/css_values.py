"""Converts CSS values to numbers. A function returns None for a value that it cannot convert."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

ROOT_FONT_PIXELS = 16.0
VIEWPORT_PIXELS = 800.0  # the assumed width and height of a mail client's pane
_MAX_EXPRESSION_CHARACTERS = 200
_DIMENSION = re.compile(r"([+-]?(?:\d++(?:\.\d++)?|\.\d++)(?:e[+-]?\d++)?)([a-z]*|%)", re.ASCII)
_UNIT_SCALES = {
    "": 1,
    "px": 1,
    "pt": 4 / 3,
    "pc": 16,
    "in": 96,
    "cm": 37.8,
    "mm": 3.78,
    "q": 0.945,
    **dict.fromkeys(("vw", "vh", "vmin", "vmax"), VIEWPORT_PIXELS / 100),
    "rem": ROOT_FONT_PIXELS,
    "deg": 1,
    "grad": 0.9,
    "rad": 180 / math.pi,
    "turn": 360,
}
_FONT_UNIT_SCALES = {"em": 1, "ex": 0.5, "ch": 0.5, "lh": 1.2}
_HEX_COLOR = re.compile(r"#?([\da-f]{6}|[\da-f]{3})", re.ASCII)
_FUNCTION = re.compile(r"(?<![\w-])([\w-]++)\(((?:[^()]++|\([^()]*+\))*+)\)")
_COMPONENT = re.compile(r"(?:[^\s,/()]++|\((?:[^()]++|\([^()]*+\))*+\))++")


class Color(NamedTuple):
    """Each sRGB channel and the opacity range from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1.0


def split_components(value: str) -> list[str]:
    """Split `value` at the spaces, commas and slashes that are outside parentheses."""
    return _COMPONENT.findall(value)


def split_functions(value: str) -> list[tuple[str, list[str]]]:
    """Return the name and the arguments of each function in `value`."""
    return [(name, split_components(arguments)) for name, arguments in _FUNCTION.findall(value)]


def parse_number(value: str, whole: float = 1, font_size: float = ROOT_FONT_PIXELS) -> float | None:
    """Return `value` as a number, pixels or degrees. 100% is `whole`, and 1em is `font_size`."""
    if match := _DIMENSION.fullmatch(value):
        return _convert_unit(float(match[1]), match[2], whole, font_size)
    if "(" not in value or len(value) > _MAX_EXPRESSION_CHARACTERS:
        return None
    from tinycss2 import parse_one_component_value  # most pages need no tinycss2, a slow import

    try:
        return _evaluate_token(parse_one_component_value(value), whole, font_size)
    except ArithmeticError, ValueError:
        return None


def parse_color(value: str) -> Color | None:
    """Return the color `value`. As in old HTML, a hexadecimal color needs no number sign."""
    return _parse_short_color(value) if len(value) <= _MAX_EXPRESSION_CHARACTERS else None


@lru_cache(maxsize=1024)
def _parse_short_color(value: str) -> Color | None:
    if match := _HEX_COLOR.fullmatch(value):
        digits = match[1] if len(match[1]) == 6 else "".join(2 * digit for digit in match[1])
        return Color(*(channel / 255 for channel in bytes.fromhex(digits)))
    from tinycss2 import color4

    try:
        color = color4.parse_color(value)
        if not isinstance(color, color4.Color):
            return None
        if color.space in ("lab", "lch", "oklab", "oklch"):
            return _convert_gray(color)
        channels = (color.to("srgb") if color.space in ("hsl", "hwb") else color).coordinates
        return Color(*(min(max(channel or 0, 0), 1) for channel in (*channels, color.alpha)))
    except ArithmeticError, ValueError:
        return None


def _convert_gray(color: Any) -> Color | None:
    """Approximate a Lab or LCH `color` that is nearly gray. tinycss2 cannot convert it to sRGB."""
    scale = 1 if color.space.startswith("ok") else 100
    lightness, *chroma = (float(value or 0) / scale for value in color.coordinates)
    if math.hypot(*(chroma if color.space.endswith("lab") else chroma[:1])) > 0.05 and color.alpha:
        return None
    level = min(max(lightness, 0), 1)
    return Color(level, level, level, color.alpha)


def _convert_unit(number: float, unit: str, whole: float, font_size: float) -> float | None:
    if unit == "%":
        return number * whole / 100
    if unit in _FONT_UNIT_SCALES:
        return number * _FONT_UNIT_SCALES[unit] * font_size
    return number * _UNIT_SCALES[unit] if unit in _UNIT_SCALES else None


def _evaluate_token(token: Any, whole: float, font_size: float) -> float:
    """Evaluate a tinycss2 `token`: a dimension, `calc`, `min`, `max` or `clamp`."""
    if token.type in ("number", "percentage", "dimension"):
        unit = "%" if token.type == "percentage" else getattr(token, "lower_unit", "")
        if (number := _convert_unit(token.value, unit, whole, font_size)) is None:
            raise ValueError(f"unknown unit: {unit}")
        return number
    name = "calc" if token.type == "() block" else getattr(token, "lower_name", "")
    if name not in ("calc", "min", "max", "clamp"):
        raise ValueError(f"not a numeric token: {token.type}")
    sums, term, operator = [0.0], 0.0, "+"
    for child in token.arguments if token.type == "function" else token.content:
        if child == ",":
            sums[-1] += term
            sums, term, operator = [*sums, 0.0], 0.0, "+"
        elif child.type == "literal":
            operator = child.value
        elif child.type != "whitespace":
            operand = _evaluate_token(child, whole, font_size)
            if operator in "*/":
                term = term * operand if operator == "*" else term / operand
            else:
                sums[-1] += term
                term = -operand if operator == "-" else operand
    sums[-1] += term
    return (
        max(sums)
        if name == "max"
        else max(sums[0], min(sums[1:]))
        if name == "clamp"
        else min(sums)
    )
