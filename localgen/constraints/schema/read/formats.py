"""The formats that are enforced, each as a regex written from its RFC."""

import functools
import string

from localgen.constraints.regex.parser import parse_regex
from localgen.constraints.regex.to_terms import whole_match
from localgen.constraints.term_store import TermStore
from localgen.kernel import ANY_TEXT

INTEGER_RANGES = {"int32": (-(2**31), 2**31 - 1), "int64": (-(2**63), 2**63 - 1)}
LONGEST = {"hostname": 253, "idn-hostname": 253}

# RFC 3339
_YEAR = r"([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])"
_FOURTH = "(0[48]|[2468][048]|[13579][26])"
_MONTH_DAY = r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
DATE = rf"({_YEAR}-{_MONTH_DAY}|(\d\d{_FOURTH}|{_FOURTH}00)-02-29)"
HOUR_MINUTE = r"([01]\d|2[0-3]):[0-5]\d"
_CLOCK = rf"{HOUR_MINUTE}:[0-5]\d(\.\d{{1,9}})?"
_TIME = rf"{_CLOCK}(Z|[+-]{HOUR_MINUTE})"
_ANY_TIME = rf"({HOUR_MINUTE}:[0-5]\d(\.\d+)?([Zz]|[+-]{HOUR_MINUTE})|23:59:60(\.\d+)?([Zz]|[+-]00:00))"
_DURATION_TIME = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)"
_DURATION = rf"P((\d+D|\d+M(\d+D)?|\d+Y(\d+M(\d+D)?)?)({_DURATION_TIME})?|{_DURATION_TIME}|\d+W)"

# RFC 3986 and 3987
_HEX = "[0-9a-fA-F]"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"
_LAST_TWO = f"({_GROUP}:{_GROUP}|{IPV4})"
_AFTER_GAP = [*(f"({_GROUP}:){{{count}}}{_LAST_TWO}" for count in range(5, -1, -1)), _GROUP, ""]
IPV6 = "({})".format(
    "|".join(
        [f"({_GROUP}:){{6}}{_LAST_TWO}"]
        + [(f"(({_GROUP}:){{0,{n - 1}}}{_GROUP})?" if n else "") + f"::{rest}" for n, rest in enumerate(_AFTER_GAP)]
    )
)
_INTERNATIONAL = r"\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef"


def _uri(more: str, relative: bool) -> str:
    def char(extra: str) -> str:
        return rf"([\w.~!$&'()*+,;={extra}{more}-]|%{_HEX}{{2}})"

    host = rf"(\[({IPV6}|v{_HEX}+\.[\w.~!$&'()*+,;=:-]+)\]|{char('')}*)"
    segments = f"(/{char(':@/')}*)?"
    rooted = rf"//({char(':')}*@)?{host}(:\d*)?{segments}|/({char(':@')}{char(':@/')}*)?"
    tail = rf"(\?{char(':@/?')}*)?(#{char(':@/?')}*)?"
    absolute = f"[A-Za-z][A-Za-z0-9+.-]*:({rooted}|{char(':@')}{char(':@/')}*)?"
    return f"({absolute}|{rooted}|{char('@')}+{segments})?{tail}" if relative else absolute + tail


# RFC 1123 and 5321
_LABEL = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_DOMAIN_PART = "[A-Za-z0-9]+(-+[A-Za-z0-9]+)*"
_DOMAIN = rf"{_DOMAIN_PART}(\.{_DOMAIN_PART})*"
_EMAIL = rf"{_ATOM}(\.{_ATOM})*@{_DOMAIN_PART}(\.{_DOMAIN_PART})+"
_ANY_EMAIL = rf'({_ATOM}(\.{_ATOM})*|"([ !#-\[\]-~]|\\[ -~])*")@({_DOMAIN}|\[({IPV4}|IPv6:{IPV6})\])'
_WIDE_ATOM = r"[\w!#$%&'*+/=?^`{|}~\xa0-\U0010ffff-]+"
_WIDE_LETTER = r"[a-z0-9\xdf-\xf6\xf8-\xff\u03b1-\u03c9\u0430-\u044f\u3041-\u3096\u4e00-\u9fa5\uac00-\ud7a3]"
_WIDE_LABEL = f"{_WIDE_LETTER}(-?{_WIDE_LETTER}){{0,7}}"
_PLAIN_LABEL = "[A-Za-z0-9](-?[A-Za-z0-9]){0,31}"
_ANY_LABEL = f"({_PLAIN_LABEL}|{_WIDE_LABEL})"

# RFC 6570 and 6901
_VARIABLE = rf"(\w|%{_HEX}{{2}})(\.?(\w|%{_HEX}{{2}}))*(:[1-9]\d{{0,2}}|\*)?"
_TEMPLATE = rf"([!#$&(-;=?-\[\]_a-z~{_INTERNATIONAL}]|%{_HEX}{{2}}|\{{[+#./;?&]?{_VARIABLE}(,{_VARIABLE})*\}})*"
_POINTER = "(/([^/~]|~[01])*)*"


def _safe_regex() -> str:
    """Regexes are no regular language. These are valid in ECMA-262 and in Python alike."""
    escape = r"\\[dDwWsSnrt!-/:-@\[-`{-~]"
    runs = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
    ranges = "|".join(f"{first}-[{first}-{run[-1]}]" for run in runs for first in run)
    member = rf"({escape}|[^\\\[\]^-]|{ranges})"
    chars = rf"\[\^?(-{member}*|{member}({member}|\^)*)-?\]"
    counts = r"\d{1,3},?|[01],[1-9]\d{0,2}|\d,[1-9]\d|\d\d?,[1-9]\d\d"
    counts += "".join(rf"|{n},[{n}-9]|{n - 1}\d,[{n}-9]\d" for n in range(2, 10))
    pattern = ""
    for _ in range(4):
        group = rf"|\((\?[:=!])?{pattern}\)" if pattern else ""
        pattern = rf"(([^\\\[\](){{}}*+?|^$]|{escape}|{chars}{group})(([*+?]|\{{({counts})\}})\??)?|[|^$]|\\b)*"
    return pattern


_UUID = f"{_HEX}{{8}}-{_HEX}{{4}}-%s{_HEX}{{3}}-%s{_HEX}{{3}}-{_HEX}{{12}}"

_PATTERNS = {
    "date": DATE,
    "time": _TIME,
    "date-time": f"{DATE}T{_TIME}",
    "time-local": _CLOCK,
    "date-time-local": f"{DATE}T{_CLOCK}",
    "local-date-time": f"{DATE}T{_CLOCK}",
    "duration": _DURATION,
    "email": _EMAIL,
    "idn-email": rf"{_WIDE_ATOM}(\.{_WIDE_ATOM})*@({_DOMAIN_PART}|{_WIDE_LABEL})(\.({_DOMAIN_PART}|{_WIDE_LABEL}))*",
    "hostname": rf"{_LABEL}(\.{_LABEL})*",
    "idn-hostname": rf"{_PLAIN_LABEL}(\.{_PLAIN_LABEL})*|{_ANY_LABEL}(\.{_ANY_LABEL}){{0,2}}",
    "ipv4": IPV4,
    "ipv6": IPV6,
    "uri": _uri("", relative=False),
    "uri-reference": _uri("", relative=True),
    "iri": _uri(_INTERNATIONAL, relative=False),
    "iri-reference": _uri(_INTERNATIONAL, relative=True),
    "uri-template": _TEMPLATE,
    "uuid": _UUID % (_HEX, _HEX),
    **{f"uuid{version}": _UUID % (version, "[89abAB]") for version in range(1, 9)},
    "json-pointer": _POINTER,
    "relative-json-pointer": rf"(0|[1-9]\d?)(#|{_POINTER})",
    "regex": _safe_regex(),
}

NAMES = (*_PATTERNS, *INTEGER_RANGES)

# Valid too, but left to the flexible style: Python cannot parse these, or no one expects them.
_WITH_RARE_FORMS = {
    "time": _ANY_TIME,
    "date-time": f"{DATE}[Tt]{_ANY_TIME}",
    "email": _ANY_EMAIL,
    "relative-json-pointer": rf"(0|[1-9]\d*)(#|{_POINTER})",
}

# Where the patterns above leave out valid texts, "not this format" must avoid all that might be.
_AT_MOST = {
    **dict.fromkeys(("email", "idn-email"), "(?s).*@.*"),
    **dict.fromkeys(("regex", "uri-template"), "(?s).*"),
    "idn-hostname": r"[\w.\x80-\U0010ffff-]+",
    "hostname": rf"{_LABEL}(\.{_LABEL})*\.?",
}


_parsed = functools.cache(parse_regex)  # A URI's pattern takes longer to parse than most schemas do to compile.


def valid(store: TermStore, name: str) -> int:
    """The strings of a format; all of them if it is unknown, and therefore an annotation."""
    return _term(store, _WITH_RARE_FORMS.get(name) or _PATTERNS.get(name))


def possibly_valid(store: TermStore, name: str) -> int:
    return _term(store, _AT_MOST[name]) if name in _AT_MOST else valid(store, name)


def everyday(store: TermStore, name: str) -> int:
    """What the fixed styles keep to, within `valid`."""
    return _term(store, _PATTERNS[name] if name in _WITH_RARE_FORMS else None)


def _term(store: TermStore, pattern: str | None) -> int:
    if pattern is None:
        return ANY_TEXT
    return store.once(("format", pattern), lambda: whole_match(store.terms, _parsed(pattern)))
