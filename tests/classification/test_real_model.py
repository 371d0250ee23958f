"""Both kinds of use, on a real model."""

TEAMS = {"T1": "football and other sports", "T2": "cooking and recipes", "T3": "computers and software"}


def test_a_question_with_options(model):
    found = model.classify("Which city is the capital of France?", ["Rome", "Paris", "Paris Texas"])
    assert found["Paris"] > 0.5


def test_texts_go_by_the_descriptions(model):
    texts = ["The striker scored twice.", "Fry the onions in butter.", "My laptop will not boot."]
    assert [result.text for result in model.classify_many(texts, TEAMS)] == list(TEAMS)


def test_yes_and_no_are_decided_by_the_answer_alone(model):
    def prompt(options, **settings):
        (result,) = model.classify_many(["Is ice hot?"], options, **settings)
        return result.prompt

    assert prompt(["Yes", "No"]).count("Is ice hot?") == 1
    assert prompt(["true", "false"]).count("Is ice hot?") == 1
    assert prompt(["yes", "no", "maybe"]).count("Is ice hot?") == 1
    assert prompt(["yes", "no"], none="other").count("Is ice hot?") == 2
