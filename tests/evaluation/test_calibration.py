import csv
import json
import random
from pathlib import Path

import pytest

import localgen
from localgen.evaluation import Calibration, evaluate
from localgen.tasks.methods import METHOD_VERSIONS
from tests.cli.commands import invoke
from tests.evaluation.tasks import saying, write_csv

JOB = ("--choice", "yes,no")


def overconfident(count, seed=0):
    """Each row's text, its label, and its true chance. The model claims the cube of the true odds."""
    generator = random.Random(seed)
    for number in range(count):
        chance = generator.uniform(0.5, 0.95)
        claimed = chance**3 / (chance**3 + (1 - chance) ** 3)
        yield saying(number, "yes", claimed), "yes" if generator.random() < chance else "no", chance


def test_the_true_chances_are_recovered(parrot):
    found = evaluate(parrot, [(text, label) for text, label, _ in overconfident(1500)], ["yes", "no"])
    found.calibration.save("fit.json")
    for text, _, chance in overconfident(20, seed=1):
        claimed = json.loads(text.partition("->")[2])[1]
        assert Calibration.load("fit.json").chance({"yes": claimed, "no": 1 - claimed}) == pytest.approx(
            chance, abs=0.04
        )
    figures = found.report()["runs"][0]["calibration"]
    assert figures["error"] < 0.03 and figures["raw_error"] > 0.1


def test_a_weak_field_is_told_from_a_strong_one(parrot):
    generator = random.Random(0)

    def pair(number):
        field = generator.choice(["weak", "strong"])
        is_right = generator.random() < (0.3 if field == "weak" else 0.95)
        answer = {"weak": None, "strong": None, field: "x"}
        return saying(number, answer, {"/weak": 0.9, "/strong": 0.9}), answer | {field: "x" if is_right else "y"}

    found = evaluate(parrot, [pair(number) for number in range(400)], {"type": "object"})
    level = next(each for each in found.report()["runs"][0]["calibration"]["levels"] if each["above"] == 0.85)
    assert (level["share"], level["right"]) == pytest.approx((0.5, 0.95), abs=0.06)


def test_a_label_that_draws_wrong_texts_is_told_from_a_sound_one(parrot):
    generator = random.Random(0)
    said = [generator.choice(["yes", "no"]) for _ in range(400)]
    pairs = [(saying(n, each, 0.9), "no" if generator.random() < 0.7 else each) for n, each in enumerate(said)]
    evaluate(parrot, pairs, ["yes", "no"]).calibration.save("fit.json")
    fit = Calibration.load("fit.json")
    chances = fit.chance({"yes": 0.9, "no": 0.1}), fit.chance({"yes": 0.1, "no": 0.9})
    assert chances == pytest.approx((0.3, 1.0), abs=0.07)


def test_the_figures_come_from_rows_that_the_fit_has_not_seen(parrot):
    """Each row has a field of its own, so a fit can learn every outcome by heart, and predict none."""
    pairs = [(saying(n, {f"k{n}": "x"}, {f"/k{n}": 0.9}), {f"k{n}": "xy"[n % 2]}) for n in range(60)]
    levels = evaluate(parrot, pairs, {"type": "object"}).report()["runs"][0]["calibration"]["levels"]
    assert all((level["right"] or 0) <= 0.5 for level in levels)


@pytest.fixture
def fitted(parrot):
    write_csv("labelled.csv", [("text", "label"), *((text, label) for text, label, _ in overconfident(80))])
    assert invoke("eval", "labelled.csv", *JOB, "--save-calibration", "fit.json").exit_code == 0
    write_csv("new.csv", [["text"], [saying(1, "yes", 0.9999)], [saying(2, "yes", 0.6)], ["fails"]])


def test_batch_flags_the_rows_that_need_a_look(fitted):
    result = invoke("batch", "new.csv", "-o", "out.csv", *JOB, "--calibration", "fit.json")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [row["needs_look"] for row in rows] == ["false", "true", "true"]
    assert float(rows[0]["chance_right"]) > 0.85 > float(rows[1]["chance_right"])
    assert "2 of 3 rows need a look" in result.stderr
    lenient = (*JOB, "--calibration", "fit.json", "--accept-above", "0.3")
    lines = invoke("batch", "new.csv", *lenient).stdout.splitlines()
    assert [json.loads(line)["needs_look"] for line in lines] == [False, False, True]
    assert "different settings (--calibration)" in invoke("batch", "new.csv", "-o", "out.csv", *lenient).stderr


@pytest.mark.parametrize(
    "flags, cause",
    [
        ((*JOB, "-m", "second"), "another model, first"),
        ((*JOB, "--system", "Be bold"), 'system: none, and this job has "Be bold"'),
        ((*JOB, "--examples", "labelled.csv"), "examples: none"),
        (("--choice", "yes,no,maybe"), "another constraint"),
        (("--extract", "--schema", "person"), "method: generate"),
    ],
)
def test_another_job_is_refused(fitted, flags, cause):
    result = invoke("batch", "new.csv", "-o", "out.csv", *flags, "--calibration", "fit.json")
    assert result.exit_code == 1 and cause in result.stderr
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    "change, message",
    [({"version": 2}, "newer"), ({"format": "x"}, "not a calibration"), ({"field": {"filled": "1"}}, "damaged")],
)
def test_a_bad_file(fitted, change, message):
    Path("fit.json").write_text(json.dumps(json.loads(Path("fit.json").read_text()) | change))
    with pytest.raises(localgen.InputError, match=message):
        Calibration.load("fit.json")


def test_saving_is_checked_before_the_work(fitted, parrot):
    parrot.asked.clear()
    for flags, message in [
        (("--save-calibration", "labelled.csv"), "is not a calibration"),
        (("--save-calibration", "fit.json", "--limit", 19), "at least 20"),
        (("--save-calibration", "fit.json", "-m", "first", "-m", "second"), "for one job"),
    ]:
        assert message in invoke("eval", "labelled.csv", *JOB, "--fresh", *flags).stderr
    assert not parrot.asked


def test_a_calibration_does_not_vouch_for_another_version_of_the_method(fitted, monkeypatch):
    job = ("batch", "new.csv", *JOB, "--calibration", "fit.json", "-m", "first")
    invoke(*job, "-o", "begun.csv", "--limit", 1)
    monkeypatch.setitem(METHOD_VERSIONS, "generate", 99)
    fit = Calibration.load("fit.json")
    with pytest.raises(localgen.InputError, match="another version of `generate`"):
        fit.chance(localgen.Result("yes", "yes", "complete", (), localgen.Usage(), 0, confidence={"": 0.9}))
    assert "Fit it again" in invoke(*job, "-o", "out.csv").stderr
    assert not Path("out.csv").exists()
    assert "an earlier version of `generate` answered 1 row" in invoke(*job, "-o", "begun.csv").stderr
    rows = list(csv.DictReader(Path("begun.csv").read_text().splitlines()))
    assert [(bool(row["chance_right"]), row["needs_look"]) for row in rows] == [(True, "false"), *[(False, "true")] * 2]
