"""Computes how an element's text appears, from its declarations and its parent's appearance."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.features.mail.css import GEOMETRY_PROPERTIES, Declarations, resolve_declarations
from spamfilter.features.mail.css_geometry import (
    MIN_LEGIBLE_PIXELS,
    compute_capacity,
    compute_scale,
    is_clipped,
    is_off_screen,
)
from spamfilter.features.mail.css_values import (
    ROOT_FONT_PIXELS,
    VIEWPORT_PIXELS,
    Color,
    parse_color,
    parse_number,
    split_components,
    split_functions,
)

# On white, #ddd is below this contrast, and #ccc, which ordinary footers use, is above it.
_MIN_CONTRAST = 0.15
_MAX_VARIABLES = 64
_MAX_VARIABLE_CHARACTERS = 100
_VARIABLE = re.compile(r"var\( ?(--[\w-]++) ?(?:, ?((?:[^()]|\([^()]*+\)){0,100}+))?\)")
_FONT_KEYWORDS = {
    "xx-small": "9px",
    "x-small": "10px",
    "small": "13px",
    "medium": "16px",
    "large": "18px",
    "x-large": "24px",
    "xx-large": "32px",
    "xxx-large": "48px",
    "initial": "16px",
    "smaller": "83%",
    "larger": "120%",
}
_BLACK, _WHITE = Color(0, 0, 0), Color(1, 1, 1)


class Appearance(NamedTuple):
    """The state that an element passes to its descendants."""

    font_size: float = ROOT_FONT_PIXELS
    scale: float = 1.0  # of all transforms, in the direction that shrinks most
    opacity: float = 1.0  # the product over the ancestors
    color: Color | None = _BLACK  # None is unknown
    background: Color | None = _WHITE  # opaque; None for an image
    is_invisible: bool = False  # by `visibility`
    is_displaced: bool = False  # by `text-indent` or `letter-spacing`
    variables: Declarations = ()


@dataclass(slots=True)
class Rendering:
    appearance: Appearance
    is_legible: bool = True  # whether the element's own text is; descendants may differ
    capacity: float = math.inf  # the characters that its box shows, including its descendants'


def compute_rendering(parent: Appearance, declarations: Declarations, is_box: bool) -> Rendering:
    """Apply `declarations` to a child of `parent`. `is_box` is whether its tag takes a size."""
    values = resolve_declarations(declarations)
    font_size, scale, opacity, color, background, is_invisible, is_displaced, variables = parent
    if "--" in "".join([*values, *values.values()]):
        variables = _substitute_variables(values, variables)
    if values.get("display") == "none":
        return Rendering(parent, False, 0)
    if value := values.get("font-size"):
        size = parse_number(_FONT_KEYWORDS.get(value, value), font_size, font_size)
        font_size = font_size if size is None or size < 0 else size
    if value := values.get("text-fill-color") or values.get("color"):
        color = _BLACK if value == "initial" else parse_color(value) or color
    if "background-color" in values or "background-image" in values:
        background = _compute_background(values, background, color)
        if values.get("background-clip") == "text":  # the background fills only the glyphs
            color, background = background, parent.background
    if value := values.get("text-shadow"):
        colors = [color, *filter(None, map(parse_color, split_components(value)))]
        color = max(colors, key=lambda candidate: _compute_contrast(candidate, background))
    if (value := values.get("visibility")) in ("hidden", "collapse", "visible", "initial"):
        is_invisible = value in ("hidden", "collapse")
    capacity = math.inf
    if not GEOMETRY_PROPERTIES.isdisjoint(values):
        scale *= compute_scale(values)
        opacity *= _compute_opacity(values)
        is_displaced = _is_displaced(values, font_size, is_displaced)
        is_removed = is_clipped(values) or is_off_screen(values, font_size)
        capacity = 0 if is_removed else compute_capacity(values, font_size, is_box)
    is_legible = (
        not (is_invisible or is_displaced)
        and font_size * scale >= MIN_LEGIBLE_PIXELS
        and opacity * _compute_contrast(color, background) >= _MIN_CONTRAST
    )
    appearance = Appearance(
        font_size, scale, opacity, color, background, is_invisible, is_displaced, variables
    )
    return Rendering(appearance, is_legible, capacity)


def _compute_contrast(color: Color | None, background: Color | None) -> float:
    """Return a distance in YCbCr, from 0 to about 1. Chroma alone makes text barely legible."""
    if color is None or background is None:
        return color.alpha if color else 1
    red, green, blue = color[0] - background[0], color[1] - background[1], color[2] - background[2]
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return color.alpha * math.hypot(luma, 0.18 * (blue - luma), 0.23 * (red - luma))


def _compute_background(
    values: Mapping[str, str], behind: Color | None, text_color: Color | None
) -> Color | None:
    """Return the opaque color of the background in `values`, drawn over the color `behind`."""
    image, value = values.get("background-image", ""), values.get("background-color", "")
    if "url(" in image or "image-set(" in image:
        return None
    if "gradient(" in image:
        stops = {parse_color(stop) for _, arguments in split_functions(image) for stop in arguments}
        colors = [stop for stop in stops if stop]
        if len(colors) != 1:
            return None
    else:
        parsed = (
            text_color if c == "currentcolor" else parse_color(c) for c in split_components(value)
        )
        colors = [color for color in parsed if color]
    if not colors or not (alpha := colors[-1].alpha):
        return behind
    if alpha == 1:
        return colors[-1]
    pairs = zip(colors[-1][:3], behind or (), strict=False)
    return behind and Color(*(alpha * top + (1 - alpha) * bottom for top, bottom in pairs))


def _compute_opacity(values: Mapping[str, str]) -> float:
    factors = [parse_number(values.get("opacity", ""))]
    for name, arguments in split_functions(values.get("filter", "")):
        if arguments and name == "opacity":
            factors.append(parse_number(arguments[0]))
        elif arguments and name == "blur":  # a blur spreads a stroke of one pixel over its radius
            factors.append(1 / (1 + 2 * abs(parse_number(arguments[0]) or 0)))
    return math.prod(min(max(factor, 0), 1) for factor in factors if factor is not None)


def _is_displaced(values: Mapping[str, str], font_size: float, inherited: bool) -> bool:
    """Return whether `values` indent the text off the screen, or draw its letters on each other."""
    indent = parse_number(values.get("text-indent", ""), VIEWPORT_PIXELS, font_size)
    spacing = parse_number(values.get("letter-spacing", ""), font_size, font_size)
    if indent is None and not spacing:
        return inherited
    return abs(indent or 0) >= VIEWPORT_PIXELS or (spacing or 0) < -0.35 * font_size


def _substitute_variables(values: dict[str, str], inherited: Declarations) -> Declarations:
    """Replace each `var()` in `values`. Return the custom properties that descendants inherit."""
    variables = dict(inherited)

    def substitute(value: str) -> str:
        return _VARIABLE.sub(lambda match: variables.get(match[1], match[2] or ""), value, count=8)

    for name, value in values.items():
        if name.startswith("--"):
            variables[name] = substitute(value)[:_MAX_VARIABLE_CHARACTERS]
    values.update({name: substitute(value) for name, value in values.items()})
    return tuple(variables.items())[-_MAX_VARIABLES:]
