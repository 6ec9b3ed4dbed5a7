"""The languages of some texts, the encoder that suits them, and how much of them it cannot read."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from tokenizers import Tokenizer

from yofo.encoder.hub import encoder_file
from yofo.errors import UserError
from yofo.runtime.text.markup import without_markup
from yofo.runtime.text.pieces import NO_WORD, PieceSplitter, ids_and_words

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# These have learnt to read pairs of texts.
PAIR_ENCODER = "cross-encoder/nli-deberta-v3-small"
ENGLISH_NLI = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
MULTILINGUAL_NLI = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
LARGER_ENCODERS = {
    PAIR_ENCODER: ENGLISH_NLI,
    SMALL_ENCODER: "sentence-transformers/all-mpnet-base-v2",
    MULTILINGUAL_ENCODER: "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
}

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 500, 1000
# The log-likelihood by which another language has to lead. A few words of English slang seldom reach it.
_LEAD = 8
# Of the texts; the identifier takes about 1% of English tweets for something else.
_LEAST_SHARE = 0.05
_ENGLISH, _NO_LANGUAGE = "en", "zxx"


def languages(texts: Sequence[str]) -> dict[str, float]:
    """The share of the texts in each language, by its ISO 639 code, with the largest first."""
    codes = {text: _language(text) for text in _sample(texts)}
    # Texts that are too short to tell one by one are told together.
    together = _language(" ".join(text for text, code in codes.items() if not code)) or _ENGLISH
    counts = Counter(code or together for code in codes.values())
    return {code: count / len(codes) for code, count in counts.most_common()}


def other_languages(texts: Sequence[str]) -> set[str]:
    """Those beside English that enough of the texts are in."""
    return {code for code, share in languages(texts).items() if share >= _LEAST_SHARE} - {_ENGLISH}


def are_english(texts: Sequence[str]) -> bool:
    return sum(share for code, share in languages(texts).items() if code != _ENGLISH) < _LEAST_SHARE


def encoder_for(texts: Sequence[str], for_pairs: bool = False) -> str:
    """The small encoders know English alone."""
    if for_pairs:
        return PAIR_ENCODER if are_english(texts) else MULTILINGUAL_NLI
    return SMALL_ENCODER if are_english(texts) else MULTILINGUAL_ENCODER


def reading_lines(texts: Sequence[str], encoder: str) -> str:
    """The languages of the texts, and how much of them the encoder cannot read."""
    from babel import Locale

    names, shares = Locale(_ENGLISH).languages, languages(texts).items()
    named = (f"{names.get(k, k)} {share:.0%}" for k, share in shares if share >= _LEAST_SHARE / 2)
    lines = f"language  {', '.join(named)}\nencoder   {encoder}"
    with suppress(UserError):  # whatever needs the encoder itself says why that cannot be had
        if file := encoder_file(encoder, "tokenizer.json"):
            share = unreadable_share(texts, Tokenizer.from_file(str(file)))
            lines += f", which cannot read {share:.1%} of the words"
    return lines


def unreadable_share(texts: Sequence[str], tokenizer: Tokenizer) -> float:
    """Of the words, those in which the tokenizer knows no piece."""
    splitter = PieceSplitter(tokenizer, 512, "windows")
    ids, words = ids_and_words(splitter.split(_sample(texts) or [""]))
    every, known = (
        {*numbers} - {NO_WORD} for numbers in (words, words[ids != splitter.unknown_piece])
    )
    return len(every - known) / max(1, len(every))


def _sample(texts: Sequence[str]) -> list[str]:
    some = texts[:: 1 + len(texts) // _SAMPLE_TEXTS]
    return [" ".join(without_markup(text).split())[:_SAMPLE_CHARACTERS] for text in some]


@lru_cache(2 * _SAMPLE_TEXTS)  # a run resolves its settings several times
def _language(text: str) -> str:
    """It is empty where the text does not tell."""
    import py3langid  # late, since its model takes most of a second to load

    (best, score), (_, second), *_ = ranked = py3langid.rank(text.encode(errors="replace"))
    rival = second if best == _ENGLISH else dict(ranked)[_ENGLISH]
    return best if best != _NO_LANGUAGE and score - rival > _LEAD else ""
