"""Teaching row by row, on a tiny model. What is kept must change no answer."""

import pytest

from localgen import Task
from localgen.evaluation import Scorecard
from localgen.evaluation.learning_curve import Estimate, row_weights
from localgen.learning import reading
from localgen.learning.kept import Kept
from localgen.runtime.context import Context
from localgen.runtime.passes import StatesWanted
from localgen.tables.example_files import Example
from localgen.tasks.active_learning import ActiveLearner, most_telling
from localgen.tasks.outcomes import RowOutcome, outcome_of
from localgen.values import ValueReader
from tests.extraction.test_learning import ORDER, made, order, table, teams

SCHEMA = "who?, count int?, rush bool"
ROWS = [(text, {key: value[key] for key in ("who", "count", "rush")}) for text, value in made(order, 9)]
TEXTS = [text for text, _ in ROWS]
LABELLED = [(text, value["way"]) for text, value in made(order, 9)]
JOBS = {"extract": (Task(SCHEMA, max_tokens=40), ROWS), "classify": (Task(["ship", "air"]), LABELLED)}


@pytest.fixture
def passes(monkeypatch):
    seen, forward = [], Context.forward
    monkeypatch.setattr(Context, "forward", lambda context, segments: seen.append(1) or forward(context, segments))
    return seen


def values(results, task):
    return [(each.value, each.evidence) for each in (outcome_of(result, task.method) for result in results)]


@pytest.mark.parametrize("job", JOBS)
def test_a_refit_needs_no_model_and_answers_as_the_saved_task_does(tiny, passes, tmp_path, job):
    task, rows = JOBS[job]
    learner = ActiveLearner(task, tiny)
    assert values(learner.answer(TEXTS, []), task) == values(task.run(tiny, TEXTS), task)
    list(learner.answer(TEXTS, rows[:1]))
    passes.clear()
    answers = values(learner.answer(TEXTS, rows[:6]), task)
    assert len(list(learner.held_out(TEXTS[:6], rows[:6]))) == 6
    assert not passes
    learner.taught(rows[:6]).save(tmp_path)
    assert values(Task.load(tmp_path).run(tiny, TEXTS), task) == answers
    assert passes


@pytest.mark.parametrize(
    ("make", "schema"),
    [(order, ORDER), (table, "items [{name, stock int, is_big bool}]"), (teams, "teams [{name, members [str]}]")],
)
def test_numbers_and_lists_are_answered_again_without_parsing_a_text_again(tiny, monkeypatch, make, schema):
    learner, examples = ActiveLearner(Task(schema), tiny), made(make, 65)
    texts, wanted = zip(*made(make, 8, seed=1), strict=True)
    assert tuple(each.value for each in learner.answer(texts, examples)) == wanted
    monkeypatch.setattr(ValueReader, "readings", None)
    assert tuple(each.value for each in learner.answer(texts, examples[:64])) == wanted


def test_with_little_memory_texts_are_read_again_to_the_same_end(tiny, passes):
    task, rows = JOBS["extract"]
    roomy, tight = ActiveLearner(task, tiny), ActiveLearner(task, tiny, memory=20_000)
    wanted = values(roomy.answer(TEXTS, rows[:4]), task)
    tight.own_answers |= roomy.own_answers
    for _ in range(2):
        passes.clear()
        assert values(tight.answer(TEXTS, rows[:4]), task) == wanted
        assert passes and 0 < tight._kept.size <= 20_000 < roomy._kept.size


def test_a_model_without_hidden_states_answers_and_is_shown_the_examples(load_tiny, monkeypatch):
    monkeypatch.setattr(reading, "StatesWanted", lambda _, start: StatesWanted((99,), start))
    model, (task, rows) = load_tiny(), JOBS["extract"]
    learner = ActiveLearner(task, model)
    [result] = learner.answer(TEXTS[1:2], rows[:1])
    assert not learner.learns and TEXTS[0] in result.prompt and learner.taught(rows[:1]).fit is None
    [result] = ActiveLearner(Task(["yes", "no"]), model).answer(TEXTS[:1], [])
    assert result.value in ("yes", "no")


def test_going_round_too_many_texts_keeps_the_first_and_the_examples():
    kept = Kept(35_000)
    for key in [*range(9), *range(9)]:
        kept.get(key) or kept.put(key, "states", 10_000, is_example=key == 7)
    assert [key for key in range(9) if kept.get(key)] == [0, 1, 7]


def test_no_held_out_answer_depends_on_its_own_label_or_a_twins(tiny):
    """Labels that the texts do not foretell, so that a fit can only know one by having seen it."""
    task, texts = Task(["ship", "air"]), [*TEXTS, TEXTS[0].upper() + "!", TEXTS[0] + " "]
    learner = ActiveLearner(task, tiny)

    def odds(first):
        examples = [(texts[0], first), *LABELLED[1:], (texts[-2], first), Example(texts[-1], first, "", "a model")]
        return {index: result.probabilities["air"] for index, result in learner.held_out(texts, examples)}

    one, other = odds("ship"), odds("air")
    assert [index for index in range(11) if one[index] == other[index]] == [0, 5, 9, 10]  # They share a fold.


def test_the_next_row_is_first_a_typical_one_and_then_the_most_doubted_and_new():
    doubts = {"zzz?": 0.9, "two teas for Ada": 0.2, "two teas for Bo": 0.1, "TWO teas, for Bo": 0.5, "for Bo": 0.3}
    assert "teas" in most_telling(doubts, [])[0]
    assert most_telling(doubts, ["two teas for Bo"]) == ["zzz?", "two teas for Ada", "for Bo"]


def test_hard_rows_that_were_chosen_do_not_pull_the_score_down():
    """Nine rows in ten are easy and right, but nine in twelve of those checked are hard and wrong."""
    card, doubts = Scorecard(None), {key: 0.1 if key < 3 else 0.9 for key in range(12)}
    for key in doubts:
        card.mark(
            key, {"who": "Ada", "at": "Rome"}, RowOutcome("complete", {"who": "Ada" if key < 3 else "Bo", "at": "Rome"})
        )
    estimate = Estimate.of(card, row_weights(doubts, [0.1] * 87 + [0.9]))
    assert estimate.fields == pytest.approx({"who": 0.9, "at": 1})
    assert estimate.interval[0] < estimate.score == pytest.approx(0.95)
    assert (Estimate.of(card).score, Estimate.of(card).interval) == (card.score, card.interval)
