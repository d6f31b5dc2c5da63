"""Outlook's `.pst`, `.ost` and `.msg` files, which store MAPI properties instead of MIME.

Their libraries are in the optional extra `outlook`.
"""

from importlib import import_module
from importlib.util import find_spec

from spamfilter.errors import UnsupportedFormatError
from spamfilter.sources.document import Chunks, ReadOptions
from spamfilter.sources.format_detection import InputFile, is_pst
from spamfilter.text import describe_extra


def read_outlook_file(file: InputFile, options: ReadOptions) -> Chunks:
    """Yield the messages in `file`, or raise if the extra is not installed."""
    module, library = ("pst", "pypff") if is_pst(file) else ("msg", "olefile")
    if not find_spec(library):
        raise UnsupportedFormatError(
            f"{file.source} is an Outlook file, which needs {describe_extra('outlook')}."
        )
    yield from import_module(f"{__name__}.{module}").read_messages(file)
