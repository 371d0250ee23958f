from localgen.cli.terminal import table


def test_columns_line_up_under_wide_and_combining_characters():
    assert table([("東京", "a"), ("e\u0301", "b"), ("abcde", "c")]) == "東京   a\ne\u0301      b\nabcde  c\n"
