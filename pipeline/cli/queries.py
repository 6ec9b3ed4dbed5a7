"""The texts of a file, each with its query if the model reads one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from yofo.data.files.sheet import Record, Sheet
from yofo.data.own.columns import learnt_text_columns, query_column
from yofo.errors import UserError, log
from yofo.runtime.text.markup import is_blank
from yofo.runtime.text.query import Queried

if TYPE_CHECKING:
    from yofo.rationalizer import Rationalizer


class TextSource(NamedTuple):
    sheet: Sheet
    columns: list[str]
    query_column: str = ""
    query: str | None = None  # for every text

    @classmethod
    def of(
        cls, sheet: Sheet, model: "Rationalizer", columns: Sequence[str], query: str | None
    ) -> "TextSource":
        """`query` is a column's name, or else the query itself."""
        texts, learnt = learnt_text_columns(sheet, columns, model.text_columns), model.query_column
        if learnt and not query and sheet.whole_texts:
            raise UserError(
                "This model answers about a query, and these texts have none. Give it with --query."
            )
        if not (learnt and query and (sheet.whole_texts or not sheet.has(query))):
            return cls(sheet, texts, query_column(sheet, query, learnt))
        if not sheet.whole_texts:
            log.warning(
                "Note: %s has no column %r, so that is the query of every text.", sheet.name, query
            )
        return cls(sheet, texts, query=query)

    def text(self, record: Record) -> str:
        text = self.sheet.text(record, self.columns)
        query = self.sheet.text(record, [self.query_column]) if self.query_column else self.query
        if query is not None and is_blank(query) and not is_blank(text):
            raise UserError(f"{self.sheet.where(record)} has no query. Give it one, or remove it.")
        return text if query is None else Queried(text, query)
