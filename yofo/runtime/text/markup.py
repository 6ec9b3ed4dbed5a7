"""HTML's markup, which is no part of what a text says, and the lines that an email quotes."""

import re

_BLOCKS = (
    "br|hr|p|div|li|ul|ol|h[1-6]|table|tbody|thead|tr|td|th|blockquote|pre|html|head|body|center"
)
_INLINE = "a|b|i|u|em|strong|span|font|img|small|big|sub|sup|code|meta|link|wbr|o:p"
# Only HTML's own names count, and an attribute needs a value, so "a<b and c>d" and "<name>" stay text.
_ATTRIBUTES = r"(?:\s+[\w:-]+=[^<>]*)?\s*/?>"
_MARKUP = re.compile(
    rf"(?P<block></?(?:{_BLOCKS}){_ATTRIBUTES})|</?(?:{_INLINE}){_ATTRIBUTES}|"
    r"<style[^<>]*>[^<]*</style>|<!--(?:(?!<!--).)*?-->|<!doctype[^<>]*>|&(?:nbsp|#160|#xa0);",
    re.I | re.S,
)
_QUOTED_LINE = re.compile(r"^>+ .*", re.M)


def without_markup(text: str) -> str:
    """Markup becomes white space of the same length, so that offsets stay as they are.

    A block's tag becomes a blank line.
    """
    if "<" not in text and "&" not in text:
        return text
    return _MARKUP.sub(lambda tag: ("\n\n" if tag["block"] else "").ljust(len(tag[0])), text)


def is_blank(text: str) -> bool:
    """An editor saves an empty box as "<p><br></p>"."""
    return not without_markup(text).strip()


def is_mostly_quoted(text: str) -> bool:
    return "\n>" in text and 2 * sum(map(len, _QUOTED_LINE.findall(text))) > len(text)
