"""In each text, "recieve" is a typo in the prose, and "seperate" and "lenght" are code."""

import pytest

from spamfilter import Speller
from spamfilter.errors import SourceError

DOCUMENTS = {
    "a.md": """---
permalink: seperate
---
# We recieve {#seperate}

Café [we recieve][seperate], [seperate], [it](#seperate "x"),
![we recieve](seperate.png), [[lenght]].
The fu&shy;ture *recieve* `seperate` `seperate`d <kbd>seperate</kbd>
$seperate$ {{ lenght }}[^lenght].

- item

    we recieve

      seperate

| we recieve | `seperate` |
|---|---|

> ```
> seperate
> ```

<div title="we recieve">
é we recieve <pre>
seperate

seperate
</pre></div>

{% highlight ruby %}
puts seperate
{% endhighlight %}

import seperate from "lenght"

$$
seperate
$$

[seperate]: lenght
""",
    "a.rst": """Title
=====

Café :func:`seperate`, ``seperate``, seperate_, `the lenght`_, |lenght| and *we recieve*::

    seperate

Then we recieve
::

    seperate

.. code-block:: python

   seperate

.. note:: Here we recieve ``a
   seperate`` and we recieve.

   .. toctree::

      seperate

.. py:function:: f(seperate)
                 seperate
   :module: seperate

   Here we recieve.

   :param seperate: what we recieve

   >>> seperate
   lenght

.. custom::

   seperate lenght

   This is what we recieve.

.. _seperate: lenght

- we recieve::

      seperate
""",
    "a.html": """<title>We recieve</title><style>a { seperate: lenght }</style>
<script>var seperate = "</p> lenght";</script><!-- seperate -->
<p class="seperate" title="we recieve">Caf&eacute;, we&nbsp;recieve <b>sep</b>erate
<code><code>a</code> seperate</code> <span class="x pre">seperate</span><br>recieve</p>
<pre>seperate</pre><img alt="we recieve" title="seperate"><?php if (a > b) seperate ?>
""",
    "a.tex": r"""\documentclass[seperate]{lenght}
\usepackage{seperate}
\section*{We recieve}\label{seperate}
We recieve \textbf{recieve} \emph{\textit{recieve}} \cite[seperate]{lenght}
\custom[a]{seperate}{lenght}
$seperate$ \[ lenght \] \verb|% seperate| \texttt{seperate} {\tt seperate} {\em recieve} na\"ive
\href{seperate%20}{we recieve} \textcolor{seperate}{recieve}\footnote{We recieve.} % seperate
\begin{figure}[seperate] \includegraphics[lenght]{seperate} \caption{We recieve} \end{figure}
\begin{lstlisting}
seperate $ {
\end{lstlisting}
\begin{align} seperate \end{align}
\begin{itemize} \item recieve \end{itemize}
\input seperate
""",
    "a.py": '''#!/usr/bin/seperate
"""Café, we recieve."""
# We recieve the lenght.
# x = seperate
def f(lenght):
    """We recieve.

    Then we recieve.

    :param seperate: what we recieve

    >>> seperate
    seperate
    """
    return run(
        """acheive the definately"""
    )  # we recieve
''',
    "a.c": """#include <definately>
/* We recieve
 * and recieve.
 *
 *     git comit
 *
 * @param seperate what we recieve
 */
int lenght = f("acheive"); // we recieve the lenght
// run(seperate);
""",
    "a.yaml": "seperate: lenght  # we recieve\n",
    "script": "#!/bin/sh\n# we recieve\necho seperate\n",
    "a.txt": """We recieve

    git comit

x = seperate
import seperate
"seperate",

----
git comit
----

    Here we recieve it.
""",
    "a.unknown": "use seperate\n\nset lenght to the seperate\n\nThis is what we recieve.\n",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_fix_changes_the_prose_and_nothing_else(cli, tmp_path, name, newline):
    (path := tmp_path / name).write_text(DOCUMENTS[name], newline=newline)
    expected = path.read_bytes().replace(b"recieve", b"receive")
    cli("spell", "--file", path, "--in-place")
    assert path.read_bytes().decode() == expected.decode()


@pytest.mark.parametrize("name", ["a.md", "a.rst", "a.html", "a.tex"])
def test_markup_and_code_are_not_flagged(name):
    text = DOCUMENTS[name].replace("seperate lenght", "")
    assert {finding.word for finding in Speller().check(text, syntax=name)} <= {
        "recieve",
        "seperate",
    }
    assert sum(f.word == "seperate" for f in Speller().check(text, syntax=name)) == (
        name == "a.html"
    )


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("md", "# The seperate part\n\nSee [it](#the-seperate-part).\n"),
        ("rst", "It occured\n==========\n"),
        ("rst", "+------------+\n| it occured |\n+------------+\n"),
        ("rst", "======= ====\noccured here\n======= ====\n"),
        ("md", "Never write “seperate” here."),
        ("html", "<p><b>R</b>ecieve it</p>"),
    ],
)
def test_a_typo_whose_correction_would_break_markup_or_a_quotation_is_only_flagged(syntax, text):
    (finding,) = Speller().check(text, syntax=syntax)
    assert finding.suggestions and finding.correction is None


def test_syntax_option_applies_to_standard_input(cli):
    fixed = cli("spell", "--fix", "--syntax", "py", input="seperate  # we recieve\n").stdout
    assert fixed == "seperate  # we receive\n"


@pytest.mark.parametrize(
    "passage",
    [
        "Nous avons une adresse et un exemple de langage dans le dictionnaire.",
        "Ich habe heute einen Fehlr gemacht, aber das ist nicht schlimm.",
        "She wrote “un exemple de langage pour vous” on the board.",
        "Exemple\n\nVoici ce que nous avons fait.",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor.",
    ],
)
def test_a_passage_in_another_language_is_unchanged(cli, passage):
    text = f"This is what we {{0}}.\n\n{passage} Then we {{0}} the rest."
    assert cli("spell", "--fix", input=text.format("recieve")).stdout == text.format("receive")


def test_skipping_another_language_is_announced(cli):
    result = cli("spell", input="Nous avons une adresse et un exemple de langage.")
    assert "in another language" in result.stderr and not result.stdout


@pytest.mark.parametrize("syntax", ["md", "rst", "html", "tex", "py", "c", "txt"])
@pytest.mark.parametrize("unit", ["{", "<b>", "`", "> ", ".. note:: ", "\\a[", '"""', "\n", "*a "])
def test_malformed_markup_is_unchanged_or_rejected(syntax, unit):
    try:
        assert Speller().fix(unit * 1500, syntax=syntax) == unit * 1500
    except SourceError as error:
        assert (syntax, "nested too deeply" in str(error)) == ("tex", True)
