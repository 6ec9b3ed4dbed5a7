"""The report without any of the data's texts."""

import re

# A text cannot forge the end of this section, since its markup is escaped.
_TEXTS = re.compile("<!-- texts -->.*?<!-- end of texts -->", re.DOTALL)
_NOTE = "<p>The examples and phrases are only in the workspace's own copy of this page.</p>"


def without_texts(page: str) -> str | None:
    """None for a page that does not say where its texts are."""
    shorter, count = _TEXTS.subn(_NOTE, page)
    return shorter if count else None
