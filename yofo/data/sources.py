"""The data sets that `prepare.source` can name."""

from yofo.data.benchmarks.beer import BEER, BEER_CORRELATED, BEER_SMALL
from yofo.data.benchmarks.demo import DEMO
from yofo.data.benchmarks.hotel import HOTEL, HOTEL_SMALL
from yofo.data.benchmarks.movies import MOVIES
from yofo.data.corpus import Source
from yofo.data.own.source import OWN_FILE, own_source
from yofo.errors import UserError, suggest
from yofo.settings import PrepareSettings

SOURCES = {
    "demo": DEMO,
    "beer-small": BEER_SMALL,
    "beer": BEER,
    "beer-correlated": BEER_CORRELATED,
    "hotel-small": HOTEL_SMALL,
    "hotel": HOTEL,
    "movies": MOVIES,
}


def source_of(settings: PrepareSettings) -> Source:
    if settings.source not in (known := [OWN_FILE, *SOURCES]):
        raise UserError(
            f"prepare.source is {settings.source!r}, which is unknown. {suggest(settings.source, known)}"
        )
    source = own_source(settings) if settings.source == OWN_FILE else SOURCES[settings.source]
    if settings.aspect not in source.aspects:
        raise UserError(
            f"prepare.aspect is {settings.aspect!r}, which {settings.file or settings.source} does not have. "
            f"{suggest(settings.aspect, source.aspects)}"
        )
    return source
