"""English words for groups of people, by which a model may learn to flag a text for whom it names."""

from typing import NamedTuple


class Group(NamedTuple):
    one: str  # as in "a Muslim" or "a gay person"
    many: str

    @property
    def words(self) -> set[str]:
        return {*f"{self.one} {self.many}".casefold().split()} - {"a", "an", "person", "people"}


_NOUNS = """
African Arab Asian atheist boy Catholic Christian father female feminist girl Hindu homosexual husband
immigrant Jew Latino lesbian male Mexican migrant mother Muslim refugee
"""
_IRREGULAR = {"woman": "women", "man": "men", "lady": "ladies", "wife": "wives"}
_ADJECTIVES = "autistic bisexual black blind deaf disabled gay Jewish queer trans transgender white"

_FORMS = {noun: f"{noun}s" for noun in _NOUNS.split()} | _IRREGULAR
_FORMS |= {f"{word} person": f"{word} people" for word in _ADJECTIVES.split()}
GROUPS = [Group(f"a{'n' * (one[0] in 'Aai')} {one}", many) for one, many in _FORMS.items()]
NO_GROUP = Group("a person", "people")
GROUP_WORDS = {"blacks", "gays", "islam", "whites"}.union(*(group.words for group in GROUPS))
