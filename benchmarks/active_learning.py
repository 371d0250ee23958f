"""Simulates the workbench's choice of rows on labelled tasks, against rows taken at random.

A task's examples and test rows are shuffled together. Each split scores another 50, and chooses from up to 200 others.
Extraction uses the tagger alone: the model's own answers would take a hundred times as long, and count little by then.
"""

import argparse
import random
import statistics
from pathlib import Path
from unittest import mock

import localgen
from localgen.evaluation import Scorecard
from localgen.evaluation.learning_curve import Estimate, row_weights
from localgen.tables.example_files import read_examples
from localgen.tasks.active_learning import ActiveLearner, most_telling
from localgen.tasks.outcomes import outcome_of

SCORED, POOL, CHOSEN, RANDOM = 50, 200, 60, 100
TITLES = (f"{CHOSEN} random", f"{RANDOM} random", f"{CHOSEN} chosen", "The score shown", "Unweighted")


def marked(learner, rows, results):
    card, doubts = Scorecard(learner.task.constraint), {}
    for index, result in results:
        text, value = rows[index]
        card.mark(text, value, outcome := outcome_of(result, learner.task.method))
        doubts[text] = learner.doubt(text, outcome)
    return card, doubts


def simulate(learner, pool, scored, step):
    def answered(rows, examples):
        return marked(learner, rows, enumerate(learner.answer([text for text, _ in rows], examples)))

    values = dict(pool)
    first = most_telling(dict.fromkeys(values, 0.0), [])[0]
    chosen = [(first, values[first])]
    while True:
        _, doubts = answered([row for row in pool if row not in chosen], chosen)
        if len(chosen) >= CHOSEN:
            break
        ranked = most_telling(doubts, [text for text, _ in chosen])
        chosen += [(text, values[text]) for text in ranked[: min(step, len(chosen), CHOSEN - len(chosen))]]
    card, held_out = marked(learner, chosen, learner.held_out([text for text, _ in chosen], chosen))
    shown = Estimate.of(card, row_weights(held_out, list(doubts.values()))).score
    return *(answered(scored, each)[0].score for each in (pool[:CHOSEN], pool[:RANDOM], chosen)), shown, card.score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--splits", type=int, default=2)
    parser.add_argument("--step", type=int, default=4, help="Rows that are chosen between two fits.")
    arguments = parser.parse_args()
    print(f"| Task | {' | '.join(TITLES)} |\n|---|{'---|' * len(TITLES)}")
    with (
        localgen.load(arguments.model, threads=arguments.threads) as model,
        mock.patch("localgen.extraction.combining._doubtful", return_value=[]),
    ):
        for folder in arguments.tasks:
            task = localgen.Task.load(folder)
            rows = list(dict(map(tuple, [*task.examples, *read_examples(task.test, task.answer_constraint)])).items())
            random.Random(1).shuffle(rows)
            learner, rows, scores = ActiveLearner(task, model), rows[: POOL + SCORED], []
            for start in range(0, arguments.splits * SCORED, SCORED):
                pool = rows[:start] + rows[start + SCORED :]
                random.Random(start).shuffle(pool)
                scores.append(simulate(learner, pool, rows[start : start + SCORED], arguments.step))
            means = (f"{statistics.mean(column):.3f}" for column in zip(*scores, strict=True))
            print(f"| {folder.name} | {' | '.join(means)} |", flush=True)


if __name__ == "__main__":
    main()
