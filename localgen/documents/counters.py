"""The number of a list's item in letters or numerals. The forms have Word's names."""

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9}
_ROMAN |= {"v": 5, "iv": 4, "i": 1}
_ALPHABETS = {
    "lowerLetter": "abcdefghijklmnopqrstuvwxyz",
    "upperLetter": "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "russianUpper": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "ganada": "가나다라마바사아자차카타파하",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテトナニヌネノ",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}


def spelled(count: int, form: str) -> str:
    """In figures, for a form that is not known here."""
    if form == "none":
        return ""
    if (alphabet := _ALPHABETS.get(form)) and 0 < count <= len(alphabet) * (30 if "Letter" in form else 1):
        return alphabet[(count - 1) % len(alphabet)] * ((count - 1) // len(alphabet) + 1)
    if form.endswith("Roman") and 0 < count < 4000:
        letters = ""
        for sign, value in _ROMAN.items():
            times, count = divmod(count, value)
            letters += sign * times
        return letters.upper() if form == "upperRoman" else letters
    if form.startswith(("chineseCounting", "japaneseCounting", "taiwaneseCounting")) and 0 < count < 100:
        tens, ones = divmod(count, 10)
        return ("  二三四五六七八九"[tens] + "十" * bool(tens) + " 一二三四五六七八九"[ones]).strip()
    return f"{count:02}" if form == "decimalZero" else str(count)
