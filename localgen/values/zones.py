"""The time zones that an abbreviation may stand for, by the tz database and the Unicode CLDR."""

import contextlib
import datetime
import zoneinfo
from collections import defaultdict
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

# What the tz database lacks, or also gives to Cuba and the Philippines.
_HOURS = {"CDT": -5, "PST": -8, "MEZ": 1, "MESZ": 2, "SGT": 8}
_ALL_YEAR = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_SHORTEST, _LONGEST = 3, 4


def zones_named(name: str, locale: "Locale | None") -> list[datetime.tzinfo]:
    """The locale's own country comes before all others. A zone such as ET has an offset only on a given date."""
    from babel.core import get_global, parse_locale

    if name in _ALL_YEAR:
        with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError):
            return [zoneinfo.ZoneInfo(_ALL_YEAR[name])]
    if not _SHORTEST <= len(name) <= _LONGEST:
        return []
    country = locale and (locale.territory or parse_locale(get_global("likely_subtags").get(locale.language, "und"))[1])
    offsets = _offsets(country).get(name) if country else None
    offsets = offsets or ({datetime.timedelta(hours=_HOURS[name])} if name in _HOURS else _offsets(None).get(name))
    return [datetime.timezone(offset) for offset in sorted(offsets or ())]


@lru_cache(maxsize=8)
def _offsets(country: str | None) -> dict[str, set[datetime.timedelta]]:
    """By abbreviation, in one country or in all."""
    from babel.core import get_global

    found = defaultdict[str, set[datetime.timedelta]](set)
    for key in get_global("territory_zones").get(country, ()) if country else get_global("zone_territories"):
        with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError):
            zone = zoneinfo.ZoneInfo(key)
            for moment in (datetime.datetime(2025, month, 15, tzinfo=zone) for month in (1, 7)):
                found[moment.tzname() or ""].add(moment.utcoffset() or datetime.timedelta())
    return dict(found)
