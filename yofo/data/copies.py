"""Duplicates, of which one row stays, and near-copies, which stay in one split."""

import hashlib
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from yofo.data.corpus import Row
from yofo.runtime.text.query import joined_with_query

# Not every sign that is no letter: vowel marks and emoji change what a text says.
_SIGNS = {c: " " for c in (*range(0xC0), *range(0x2000, 0x2070), 0x3000) if not chr(c).isalnum()}
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\d\u3040-\u9fff]+")  # kana and Han have no spaces
_HASHES, _BAND, _LEAST_OVERLAP = 128, 4, 0.7


def exact_key(text: str) -> bytes:
    """A digest without case and spacing, since the text would be a second copy of all the data."""
    letters = "".join(unicodedata.normalize("NFC", joined_with_query(text).casefold()).split())
    return hashlib.blake2b(letters.encode(errors="surrogatepass"), digest_size=16).digest()


def loose_key(text: str) -> bytes:
    """The same for copies that also differ in punctuation, as tokenised ones do."""
    text = joined_with_query(text)
    return exact_key(text.translate(_SIGNS).strip() or text)


def majority(copies: list[Row], aspect: str) -> Row | None:
    """The first row with the most common label, or None for a tie. A neutral rating votes too."""
    voters = [row for row in copies if row.labels[aspect] or row.raw[aspect] is not None] or copies
    (label, votes), *others = Counter(row.labels[aspect] for row in voters).most_common()
    tied = others and others[0][1] == votes
    return None if tied else next(row for row in voters if row.labels[aspect] == label)


def clusters(rows: list[Row], seed: int) -> list[list[Row]]:
    """The rows that must share a split, in an order that depends on their own content alone."""
    signatures, groups = _signatures(rows), dict[str, int]()
    grouped = {(n, groups.setdefault(row.group, n)) for n, row in enumerate(rows) if row.group}
    alike, sizes = set(_near_copies(signatures)), Counter(row.label for row in rows)
    components = _components(len(rows), grouped | alike)
    parts = Counter(label for cluster in components for label in {rows[n].label for n in cluster})
    # A class made from a few templates could not be split at all, so only its groups hold.
    few = {label for label, n in sizes.items() if n > 2 and parts[label] < min(5, max(3, n / 4))}
    alike = {(a, b) for a, b in alike if rows[a].label not in few and rows[b].label not in few}

    def key(n: int) -> str:
        return rows[n].group or (rows[n].text if rows[n].label in few else signatures[n].data.hex())

    components = _components(len(rows), grouped | alike)
    components.sort(key=lambda cluster: exact_key(f"{seed}:{min(map(key, cluster))}"))
    return [[rows[n] for n in cluster] for cluster in components]


def _signatures(rows: list[Row]) -> NDArray[np.uint32]:
    """(row, hash): two rows agree in about the share of words that their texts have in common."""
    from datasketch import MinHash  # it is slow to import, and reading a file does not need it

    texts = (unicodedata.normalize("NFC", row.text) for row in rows)
    words = (set(_WORD.findall(text.casefold().translate(_SIGNS))) or {text} for text in texts)
    sketches = MinHash.generator(words, num_perm=_HASHES, hashfunc=_word_hash, scheme="affine32")
    return np.array([sketch.hashvalues for sketch in sketches])


def _word_hash(word: str) -> int:
    return zlib.crc32(word.encode())


def _near_copies(signatures: NDArray[np.uint32]) -> Iterator[tuple[int, int]]:
    """Each row is compared with the first one that has the same band of hashes."""
    for band in signatures.view(f"V{4 * _BAND}").T:
        _, firsts, bucket = np.unique(band, return_index=True, return_inverse=True)
        later = np.flatnonzero((first := firsts[bucket]) != np.arange(len(band)))
        alike = later[(signatures[later] == signatures[first[later]]).mean(1) >= _LEAST_OVERLAP]
        yield from zip(alike.tolist(), first[alike].tolist(), strict=True)


def _components(size: int, links: set[tuple[int, int]]) -> list[set[int]]:
    sets = DisjointSet(range(size))
    for link in links:
        sets.merge(*link)
    return list(sets.subsets())
