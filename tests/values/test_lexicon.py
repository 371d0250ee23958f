from babel import Locale

from localgen.values import lexicon


def test_the_words_are_those_of_babels_own_locales(monkeypatch):
    ours = lexicon.Lexicon(names := [*lexicon.COMMON_LANGUAGES, "de_AT"])
    monkeypatch.setattr(lexicon, "_cldr", lambda name: Locale.parse(name)._data)
    for kind, phrases in vars(lexicon.Lexicon(names)).items():
        assert vars(getattr(ours, kind)) == vars(phrases)
