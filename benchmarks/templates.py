"""For each chat template in a folder: does the answer start at the right place, with the thought apart?

python benchmarks/templates.py FOLDER [--show]

The judge is the template itself. localgen's prompt, followed by an answer, has to end as the template's own text of a
finished conversation does, blanks aside. Its questions, thoughts and answers are not the sentinels that localgen uses.
"""

import argparse
import re
from collections import Counter
from pathlib import Path
from typing import Any

import localgen
from localgen.prompting.builder import Prompt, PromptBuilder
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.weights import ModelFacts

CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "developer", "content": "Use English."},
    {"role": "user", "content": "What is two and two?"},
    {"role": "assistant", "content": "Four, of course."},
    {"role": "system", "content": "Stay polite."},
    {"role": "user", "content": "Where is Oslo?"},
]
QUESTION, THOUGHT, ANSWER = CONVERSATION[-1], "Let me see.", "In Norway."
WAYS_TO_THINK: list[dict[str, Any]] = [
    *({key: THOUGHT} for key in ("reasoning_content", "reasoning", "thinking")),
    {"content": [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": ANSWER}]},
    {"content": {"blocks": [{"type": "thoughts", "text": THOUGHT}, {"type": "response", "text": ANSWER}]}},
]
SPEECH = re.compile(r"-(tts|ASR)$")


def builder_for(source: str) -> PromptBuilder:
    """With a token for each byte, so that no model is needed."""
    vocabulary = localgen.Vocabulary([*(bytes([byte]) for byte in range(256)), b""], [256])
    facts = ModelFacts("", 1 << 20, 2, 1, 32, False, None, False, "<s>", "</s>", {})
    return PromptBuilder(Tokenizer(vocabulary, lambda text, _: list(text.encode())), facts, source, 1 << 20)


def written(prompt: Prompt, *, thinking: bool) -> str:
    """All that stands before the answer, once the model has thought or has declined to."""
    if (thought := prompt.thought) is None:
        return prompt.text
    if thought.optional and not thinking:
        return prompt.text + bytes(thought.skipping).decode()
    return prompt.text + bytes([*thought.opening, *THOUGHT.encode(), *thought.line_break, *thought.closing]).decode()


def last_turn(text: str) -> str:
    return "".join(text.rpartition(QUESTION["content"])[2].split())


def own_turns(prompts: PromptBuilder, shapes: list[dict[str, Any]]) -> set[str]:
    """What the template puts between the question and its answer."""
    turns = set()
    for shape in shapes:
        for on in (True, False):
            messages = [QUESTION, {"role": "assistant", "content": ANSWER} | shape]
            try:
                text = prompts.render(messages, add_generation_prompt=False, enable_thinking=on, thinking=on)
            except localgen.GenerationError:
                continue
            if ANSWER in text and not re.search("['\"]type['\"]", last_turn(text)):  # Parts, printed as data.
                turns.add(last_turn(text.partition(ANSWER)[0]))
    return turns


def verdict(source: str) -> tuple[str, str]:
    prompts = builder_for(source)
    try:
        built = {think: prompts.build(CONVERSATION, "Answer in JSON.", think=think) for think in (None, False, True)}
    except localgen.LocalgenError as error:
        return "refused with a message", str(error)
    if warnings := [warning for prompt in built.values() for warning in prompt.warnings]:
        return "warned", warnings[0]
    for prompt in built.values():
        if lost := [message for message in CONVERSATION if message["content"] not in prompt.text]:
            return "lost a message", str(lost[0])
    thought = last_turn(THOUGHT)
    own = own_turns(prompts, [{}, *WAYS_TO_THINK])
    with_thought = {turn for turn in own if thought in turn}
    if with_thought and (turn := last_turn(written(built[True], thinking=True))) not in with_thought:
        return "differs", f"{turn[-300:]!r} is not one of {with_thought}"
    # Without a thought, the template may print an empty one, or the prompt may hold one that the template does not.
    endings = own | {turn.replace(thought, "") for turn in own}
    for think in (None, False):
        turn = last_turn(written(built[think], thinking=False))
        if not {turn, without_thought(turn)} & (endings | set(map(without_thought, endings))):
            return "differs", f"{turn[-300:]!r} is not one of {endings}"
    kind = "as the template prints a thought" if with_thought else "usual markers" if prompts.thinks else "no thought"
    return f"right ({kind})", repr(written(built[prompts.thinks], thinking=True).rpartition(QUESTION["content"])[2])


def without_thought(turn: str) -> str:
    turn = turn.replace(last_turn(THOUGHT), "")
    return re.sub(r"(<think>)?</think>|<\|channel>thought<channel\|>|<\|START_THINKING\|><\|END_THINKING\|>", "", turn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print every template's turn, not only the doubtful ones")
    arguments = parser.parse_args()
    counts = Counter[str]()
    for path in sorted(arguments.folder.glob("*.jinja")):
        kind, detail = ("for speech", "") if SPEECH.search(path.stem) else verdict(path.read_text("utf-8"))
        counts[kind] += 1
        if arguments.show or not kind.startswith("right"):
            print(f"{path.stem}: {kind} {detail}")
    for kind, count in counts.most_common():
        print(f"{count:3} {kind}")


if __name__ == "__main__":
    main()
