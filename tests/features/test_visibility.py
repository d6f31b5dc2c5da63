"""Hidden text and invisible filler use up nothing, and text that a reader sees is always read."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.features.compaction import compact_ends, compact_text
from spamfilter.features.extraction import extract_digests_and_fields, extract_fields
from spamfilter.features.mail.oversized_html import MAX_HTML_CHARACTERS, MAX_HTML_TAGS
from spamfilter.features.terms import FeatureConfig, extract_terms

OFFER = "Cheap pills today"
PADDING = " ".join(f"agenda{number}" for number in range(200))


def parse_html(html):
    return extract_fields([b"Content-Type: text/html; charset=utf-8\n\n" + html.encode()])[0]


def get_anomalies(fields):
    return [line for line in fields.structure.split("\n") if line.startswith("anomaly:h")]


def get_terms(content):
    fields = extract_fields([content])[0]._replace(structure="")
    return set(extract_terms([fields], FeatureConfig(3_000)).terms.tolist())


@pytest.mark.parametrize(
    "style",
    [
        *("font-size:3px", "font-size:.2em", "font-size:20%", "font-size:1mm", "font:2pt Arial"),
        *("font-size:calc(10px - 2 * 4px)", "font-size:min(1px, 2em)", "font-size:1e-1px"),
        *("color:#eee", "color:#DDD", "color:linen", "color:hsl(0 0% 97%)", "color:#0001"),
        *("color:rgb(98% 98% 98%)", "color:oklch(0.99 0 0)", "-webkit-text-fill-color:#fff"),
        *("color:#123;background:#124", "background:currentcolor", "background:#000"),
        *("color:red;background:linear-gradient(red,red)", "--a:#fff;color:var(--a)"),
        *("opacity:.1", "opacity:5%", "opacity:.3;color:#999", "filter:opacity(0)"),
        *("filter:blur(9px)", "transform:scale(0)", "transform:scaleY(.1)", "scale:1 0"),
        *("zoom:.1", "transform:rotateX(90deg)", "transform:matrix(0,0,0,0,0,0)"),
        *("transform:translate(0,-90em)", "position:fixed;top:-800px", "margin:0 0 0 -200vw"),
        *("position:absolute;right:9999px", "text-indent:-9999px", "letter-spacing:-1em"),
        *("clip-path:inset(50%)", "clip-path:circle(0)", "clip-path:polygon(0 0,0 0,0 0)"),
        *("clip:rect(1px 1px 1px 1px)", "height:2px;overflow:hidden", "max-width:0;overflow:auto"),
        *("content-visibility:hidden", "display:none!important;display:block"),
        *(r"d\69splay:/**/n\6f ne", "display:&#110;one", f"a:{'b' * 5_000};display:none"),
    ],
)
def test_a_style_hides_text(style):
    fields = parse_html(f'{OFFER}<div style="{style}">{PADDING}</div>')
    assert (fields.body, get_anomalies(fields)) == (OFFER, ["anomaly:hidden-text"])


@pytest.mark.parametrize(
    "template",
    [
        "<div style='font-size:50%'><p style='font-size:50%'><b>TEXT</b></p></div>",
        "<div style='opacity:.3'><p style='opacity:.3'>TEXT</p></div>",
        "<div style='--a:0'><p style='font-size:var(--a, 9pt)'>TEXT</p></div>",
        "<table bgcolor=navy><td><font color=000088>TEXT</font></table>",
        "<style>q{color:#f0f0f0}</style><q>TEXT</q>",
        "<style>[lang]>p:last-child{display:none}</style><div lang=a><p>TEXT</div>",
        "<style>#a{opacity:0}.b{opacity:1}</style><p id=a class=b>TEXT",
        "<style>.a{opacity:0!important}</style><p class=a style='opacity:1'>TEXT",
        "<style>.a{height:0}</style><p class=a style='overflow:hidden'>TEXT",
        "<style>@media screen{@supports(a:b){.a{display:none}}}</style><p class=a>TEXT",
        "<style>@media(min-width:1px){.a{display:none}}</style><p class=a>TEXT",
        "<style>.b{background:#000}.a{color:#111}</style><div class=b><p class=a>TEXT",
        f"<style>{'.b{display:none}' * 900}.a{{display:none}}</style><p class=a>TEXT",
        "<i hidden></i>" * 501 + "<p style='display:none'>TEXT",
        "<i style='display:none'>a</i>" * 3_000 + "<p style='display:none'>TEXT",
        "<small>" * 8 + "TEXT",
        "<details>TEXT</details>",
        "<dialog>TEXT</dialog>",
        "<iframe>TEXT</iframe>",
    ],
    ids=lambda template: template[:60],
)
def test_inheritance_and_style_sheets_hide_text(template):
    assert parse_html(f"<p>{OFFER}</p>{template.replace('TEXT', PADDING)}").body == OFFER


@pytest.mark.parametrize(
    "template",
    [
        "<p style='font-size:8px;color:#ccc'>TEXT",
        "<p style='color:yellow'>TEXT",
        "<p style='color:red;background:green'>TEXT",
        "<p style='color:#fff;background:#fff url(a.png)'>TEXT",
        "<p style='color:#fff;background:linear-gradient(#000,#00f)'>TEXT",
        "<p style='color:#fff;text-shadow:0 0 2px black'>TEXT",
        "<p style='color:transparent;background:red;background-clip:text'>TEXT",
        "<p style='display:none;display:block'>TEXT",
        "<p style='left:-9999px'>TEXT",
        "<p style='height:0'>TEXT",
        "<p style='height:0;min-height:9em;overflow:hidden'>TEXT",
        "<p style='font-size:2px;transform:scale(8)'>TEXT",
        "<p style='font-size:nonsense(;color:nonsense'>TEXT",
        "<span style='height:0;overflow:hidden'>TEXT",
        "<div style='visibility:hidden'><p style='visibility:visible'>TEXT",
        "<div style='font-size:1px'><p style='font-size:14em'>TEXT",
        "<body bgcolor=black text=white>TEXT",
        "<style>body{background:#000}</style><font color=white>TEXT",
        "<style>p{display:none}p.a{display:block}</style><p class=a>TEXT",
        "<style>.a{display:block!important}</style><p class=a style='display:none'>TEXT",
        "<style>@media screen{.a{display:block}}</style><p class=a hidden>TEXT",
        "<style>@media(max-width:480px){.a{display:none}}</style><p class=a>TEXT",
        "<style media=print>p{display:none}</style><p>TEXT",
        "<style>p:hover,p::after,p:unknown{display:none}</style><p>TEXT",
    ],
)
def test_legible_text_is_read(template):
    fields = parse_html(template.replace("TEXT", OFFER))
    assert (fields.body, get_anomalies(fields)) == (OFFER, [])


def test_text_that_overflows_a_small_box_is_hidden():
    body = parse_html(f"<p style='height:1em;overflow:hidden'>{OFFER} {PADDING}").body
    assert body.startswith(OFFER)
    assert len(body) < len(PADDING) / 10


def test_preview_text_changes_no_field():
    preview = "Your order has shipped, and arrives on Friday." + "&nbsp;&zwnj;" * 150
    page = "<body>{}<p>Thank you for your order.</p></body>"
    hidden = f'<div style="display:none;max-height:0;overflow:hidden">{preview}</div>'
    with_preview, without = parse_html(page.format(hidden)), parse_html(page.format(""))
    assert with_preview._replace(structure="") == without._replace(structure="")
    assert not get_anomalies(with_preview)


def test_a_hidden_copy_for_phones_is_no_anomaly():
    assert not get_anomalies(parse_html(f"<p>{PADDING}<p style='display:none'>{PADDING}"))


@pytest.mark.parametrize("count", [2_000, 20_000, 200_000])
@pytest.mark.parametrize("filler", [" ", "\n", "\xa0\u200c", "\u2800", "\u3164\ufe0f", "\u2003."])
def test_filler_uses_up_no_characters(filler, count):
    text = f"Dear you {filler * count} {OFFER} {filler * count} Goodbye"
    for template in ("plain; charset=utf-8\n\n{}", "html; charset=utf-8\n\n<pre>{}"):
        template = f"Content-Type: text/{template}"
        expected = get_terms(template.format(f"Dear you {OFFER} Goodbye").encode())
        assert get_terms(template.format(text).encode()) == expected
    assert get_terms(text) == get_terms(f"Dear you {OFFER} Goodbye")


def test_filler_uses_up_none_of_the_subject_and_keeps_the_digest():
    message = f"Subject: {'\u200c\xa0' * 900}{OFFER}\n\nHello".encode()
    ((digest, fields),) = extract_digests_and_fields([message])
    assert (fields.subject, digest.hex()) == (OFFER, "c70367217a1eacef1dc4e51df9893bcc")


@pytest.mark.parametrize(
    "filler",
    [
        "&nbsp;&zwnj;" * (MAX_HTML_CHARACTERS // 10),
        f"<!--{'a ' * MAX_HTML_CHARACTERS}-->",
        "<b></b>" * MAX_HTML_TAGS,
        "<br>" * 2 * MAX_HTML_TAGS,
    ],
    ids=["entities", "comment", "empty elements", "line breaks"],
)
def test_filler_beyond_the_limits_hides_nothing_and_reveals_nothing(filler):
    fields = parse_html(f"{filler}{OFFER}{filler}<p style='display:none'>{PADDING}")
    assert fields.body == OFFER
    assert get_anomalies(fields) == ["anomaly:hidden-text", "anomaly:html-limit"]


@pytest.mark.parametrize(
    "prefix",
    [
        "<p>" * (MAX_HTML_TAGS + 1),
        f"<p title='{'a' * MAX_HTML_CHARACTERS}'>",
        "<div>" * 600,
        f"<style>{'a~b~c{opacity:0}' * 900}</style>{'<p>' * 900}",
        f"<p><b style='{'color:red;' * 9_000}'>{'<p>.' * 900}<p>",
    ],
    ids=["tags", "characters", "depth", "selectors", "attributes"],
)
def test_reaching_a_limit_is_an_anomaly_and_later_text_is_read(prefix):
    fields = parse_html(prefix + OFFER)
    assert fields.body.endswith(OFFER)
    assert get_anomalies(fields) == ["anomaly:html-limit"]


def test_an_embedded_image_reaches_no_limit():
    fields = parse_html(f'<img src="data:image/png;base64,{"A" * MAX_HTML_CHARACTERS}">{OFFER}')
    assert (fields.body, get_anomalies(fields)) == (OFFER, [])


TEXTS = st.lists(st.sampled_from(["a", "word", " ", "\n", "\u200c", "\xa0", "-", " " * 300]))


@given(TEXTS.map("".join))
def test_compaction_keeps_the_terms(text):
    assert get_terms(compact_text(text)) == get_terms(text) or len(text) > 3_000


@given(st.text("a1é -\n\u2014"))
def test_compaction_keeps_two_separators_at_each_end_of_a_run(text):
    assert compact_text(text) == re.sub(r"(\W\W)\W+(\W\W)", r"\1\2", text)


@given(TEXTS.map(lambda parts: "".join(parts) * 30), st.integers(1, 99), st.integers(1, 99))
def test_compacting_the_ends_keeps_their_words(text, head_length, tail_length):
    ends, whole = (
        "".join(t.split())
        for t in (compact_ends(text, head_length, tail_length), compact_text(text))
    )
    assert ends[: head_length // 5] == whole[: head_length // 5]
    assert ends[::-1][: tail_length // 5] == whole[::-1][: tail_length // 5]


PROPERTIES = "color background font font-size transform clip-path height margin opacity filter --a"
VALUES = [
    *("0", "-1", "1e999", "9" * 400, "px", "em", "%", "deg", " ", ",", "/", "(", ")", "#", "\\"),
    *("calc(", "clamp(", "rgb(", "hsl(", "lab(", "color(", "var(--a)", "none", "*", "scale("),
    *("matrix(", "rotatex(", "translate(", "inset(", "rect(", "polygon(", "blur(", "gradient("),
]
DECLARATIONS = st.tuples(
    st.sampled_from(PROPERTIES.split()), st.lists(st.sampled_from(VALUES)).map("".join)
).map(":".join)


@given(st.lists(DECLARATIONS, max_size=4).map(";".join))
def test_any_style_leaves_other_text_readable(style):
    html = f"<p>{OFFER}<div style='overflow:hidden;{style}'><p style='{style}'>a"
    assert parse_html(html).body.startswith(OFFER)
