"""What a mail program shows of an invitation (RFC 5545). Its time is often nowhere else in the message."""

import re

_SHOWN = {
    "SUMMARY": "Event",
    "DTSTART": "Start",
    "DTEND": "End",
    "DURATION": "Duration",
    "RRULE": "Repeats",
    "LOCATION": "Location",
    "STATUS": "Status",
}
_OTHER_COMPONENT = re.compile(r"^BEGIN:(VTIMEZONE|VALARM)\s*$.*?^END:\1", re.MULTILINE | re.DOTALL)
_PROPERTY = re.compile(r'^([A-Z]+)((?:;(?:[^:;"\n]|"[^"\n]*")*)*):(.*)', re.MULTILINE)
_MOMENT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d(Z?))?")


def invitation_text(calendar: str) -> str:
    lines = []
    for name, parameters, value in _PROPERTY.findall(_OTHER_COMPONENT.sub("", re.sub(r"\n[ \t]", "", calendar))):
        if name.startswith("DT") and (moment := _MOMENT.fullmatch(value.strip())):
            zone = re.search(r'TZID="?([^;"]*)', parameters)
            time = f" {moment[4]}:{moment[5]} {zone[1] if zone else 'UTC' * bool(moment[6])}" if moment[4] else ""
            value = f"{moment[1]}-{moment[2]}-{moment[3]}{time}"
            name = "DTEND;DATE" if name == "DTEND" and not time else name
        if name == "DTEND;DATE":  # The first day after the event.
            lines.append(f"Ends before: {value}")
        elif name in _SHOWN and value.strip():
            lines.append(f"{_SHOWN[name]}: " + re.sub(r"\\(.)", lambda it: " " if it[1] in "nN" else it[1], value))
    return "\n".join(lines)
