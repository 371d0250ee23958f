"""The strings that Pydantic parses into something else: networks, URLs, base64, keys and the like."""

import re
import zoneinfo
from collections.abc import Iterator
from functools import cache
from typing import Any

from localgen.constraints.schema.python_types.ranges import either, integers
from localgen.constraints.schema.read.formats import IPV4, IPV6

DECIMAL = r"-?\d{1,20}(?:\.\d{1,20})?"
FRACTION = rf"(?:{DECIMAL}|-?\d{{1,20}}/[1-9]\d{{0,19}})"
COMPLEX = rf"(?:{DECIMAL}j?|{DECIMAL}[+-](?!-){DECIMAL}j)"
BYTE_SIZE = r"\d{1,12}(?:\.\d{1,6})? ?(?:[Bb]|[KMGTPEkmgtpe]i?[Bb])?"
HEX = "(?:[0-9a-fA-F]{2})*"

_LABEL = "[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*"
_DOMAIN = rf"(?:{_LABEL}\.)*(?=[A-Za-z]){_LABEL}"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_NAME = r"[A-Za-z\xc0-\u024f][\w .,'\xc0-\u024f-]*"
_RESERVED = "(?i:arpa|invalid|local|localhost|onion|test)"
_MAILBOX = (
    rf"(?=[^@]{{1,64}}@){_ATOM}(?:\.{_ATOM})*@(?:[A-Za-z0-9](?:-?[A-Za-z0-9]){{0,30}}\.){{1,3}}"
    rf"(?!{_RESERVED}\b)[A-Za-z]{{2,24}}"
)


def url(core: dict[str, Any]) -> str:
    schemes = core.get("allowed_schemes") or ()
    host = rf"(?:{_DOMAIN}|{IPV4}|\[{IPV6}\])(?::{integers(0, 65_535)})?"
    hosts = f"{host}(?:,{host})*" if core["type"] == "multi-host-url" else host
    scheme = either(re.escape(name) for name in schemes if name != "file") if schemes else "(?!file:)[a-z][a-z0-9+]*"
    ways = [rf"{scheme}://(?:[\w.~%-]+(?::[\w.~%!$&*+=-]*)?@)?{hosts}(?:[/?#].*)?"]
    if "file" in (schemes or ["file"]) and not core.get("host_required"):
        ways.append(rf"file://(?:{_DOMAIN})?/.*")
    return either(ways)


def base64(last_two: str, *, ascii_only: bool = False) -> str:
    """Padded, and with no stray bits in its last character."""
    alphabet = [*"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", *map(re.escape, last_two)]

    def without(bits: int, high_bit: int) -> str:
        unwanted = bits | high_bit * ascii_only
        return f"[{''.join(letter for value, letter in enumerate(alphabet) if not value & unwanted)}]"

    first, second = without(0, 32), without(0, 8)
    ends = f"{first}{without(15, 0)}==|{first}{second}{without(3, 0)}="
    return f"(?:{first}{second}{without(0, 2)}{without(0, 0)})*(?:{ends})?"


def _ipv4_networks() -> Iterator[str]:
    """No bit may be set after the prefix."""
    yield IPV4
    for length in range(33):
        octets = (range(0, 256, 1 << min(max(end - length, 0), 8)) for end in (8, 16, 24, 32))
        spelt = (integers(0, 255) if len(octet) == 256 else either(map(str, octet)) for octet in octets)
        yield r"\.".join(spelt) + f"/{length}"


def _ipv6_networks() -> Iterator[str]:
    """A whole address, or the groups of the prefix followed by `::`."""
    digit = "[0-9a-fA-F]"
    yield f"{IPV6}(?:/128)?"
    yield f"::/{integers(0, 128)}"
    for before in range(7):
        for zeros in range(16):
            nibbles, bits = divmod(zeros, 4)
            partly = "".join(f"{value:x}{value:X}" for value in range(0, 16, 1 << bits))
            last = f"{digit}{{0,{3 - nibbles}}}[{partly}]{'0' * nibbles}"
            length = 16 * (before + 1) - zeros
            yield f"(?:{digit}{{1,4}}:){{{before}}}(?:{last}|0)::/{length if zeros else integers(length, 128)}"


@cache
def _patterns() -> dict[str, str]:
    ipv4_interface, ipv6_interface = f"{IPV4}(?:/{integers(0, 32)})?", f"{IPV6}(?:/{integers(0, 128)})?"
    ipv4_network, ipv6_network = either(_ipv4_networks()), either(_ipv6_networks())
    return {
        "ipvanyaddress": either([IPV4, IPV6]),
        "ipv4interface": ipv4_interface,
        "ipv6interface": ipv6_interface,
        "ipvanyinterface": either([ipv4_interface, ipv6_interface]),
        "ipv4network": ipv4_network,
        "ipv6network": ipv6_network,
        "ipvanynetwork": either([ipv4_network, ipv6_network]),
        "fraction": FRACTION,
        "email": _MAILBOX,
        "name-email": either([_MAILBOX, rf'(?:{_ATOM}(?: {_ATOM})*|"{_NAME}") <{_MAILBOX}>']),
    }


def of_format(name: str) -> dict[str, Any] | None:
    """What Pydantic means by one of its own formats."""
    if name == "zoneinfo":
        return {"enum": sorted(zoneinfo.available_timezones())}
    return whole(_patterns()[name]) if name in _patterns() else None


def whole(pattern: str) -> dict[str, Any]:
    return {"pattern": f"^{pattern}$"}
