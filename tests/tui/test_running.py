import localgen
from tests.tui.driving import NARROW, workbench
from tests.tui.scripted import OTHER_TOKEN, PERSON, PERSON_TEXT


async def test_choosing_an_entry_and_one_key_give_a_result(script):
    entry = list(localgen.library().values())[1]
    async with workbench() as user:
        await user.run("down", "ctrl+r")
        (call,) = script.calls
        assert (call.prompt, call.constraint.schema) == (entry.prompt, entry.constraint().schema)
        await user.sees(PERSON_TEXT, "✓ complete", "28 tok/s", "43% forced", "1.2 ms mask", "14/200 budget", "42.0%")


async def test_the_screen_stays_alive_while_loading_and_generating_and_escape_stops_both(script):
    script.hold = "load"
    async with workbench() as user:
        await user.sees("loading 25%")
        await user.click("#message")
        await user.press("end", "!", "?")
        await user.sees("London.!?")
        await user.press("escape")
        await user.settle()
        assert script.loads == []

        script.hold = 5
        await user.press("ctrl+r")
        await user.sees('{"name": "Ada▌', "writing", "5/200 budget")
        await user.press("#", "escape")
        await user.sees("London.!?#", "Stopped before the end")

        script.hold = None
        assert (await user.run()).text == PERSON_TEXT


async def test_a_second_run_takes_over_from_the_first(script):
    script.hold = 5
    async with workbench() as user:
        await user.press("ctrl+r")
        await user.sees("Ada▌")
        first = user.session.runner.shown
        await user.press("ctrl+r")
        await user.until(lambda: len(script.calls) == 2)
        script.go.set()
        await user.settle()
        assert (first.ending, user.session.runner.shown.ending) == ("cancelled", "complete")


async def test_reasoning_is_apart_and_a_shortened_answer_is_marked(script):
    script.reasoning, script.ending = "She is a mathematician.", "shortened"
    script.pieces = [*PERSON[:-1], ('"}', "steered")]
    async with workbench() as user:
        await user.run()
        await user.sees("Reasoning", script.reasoning, "▲ shortened", "Shortened to fit 200 tokens", "» steered: taken")
        await user.press("ctrl+g")
        await user.until(lambda: user.app.clipboard == PERSON_TEXT)


async def test_a_candidate_branches_the_answer_by_key_and_by_mouse(script):
    script.reasoning = "A thought."
    async with workbench(NARROW) as user:
        first = await user.run()
        await user.sees(
            "▲ overridden: the model's favourite was masked", "removed 80.0% at /properties/age", "✗ ·thirty"
        )
        await user.run("2")
        options = script.calls[-1].options
        assert options["prefix"] == [*range(8), OTHER_TOKEN]
        assert (options["think"], options["seed"]) == ("A thought.", first.spec.pinned["seed"])

        await user.sees("◆ picked: you chose it")
        await user.click("#tokens", offset=(4, 0))
        await user.sees("═ forced: the constraint")
        await user.click("#after", offset=(3, 1))
        await user.until(lambda: len(script.calls) == 3)
        assert script.calls[-1].options["prefix"] == [0, OTHER_TOKEN]


async def test_one_key_compares_with_the_unconstrained_answer(script):
    async with workbench() as user:
        await user.press("ctrl+t")
        await user.sees("Constrained", "Unconstrained", "Ada is 36.", "Under the constraint: ✗", '{"name": "Ada')
        constrained, free = script.calls
        assert (free.prompt, free.constraint) == (constrained.prompt, None)
        assert free.options["temperature"] == 0


async def test_a_follow_up_goes_on_under_another_constraint(script):
    async with workbench() as user:
        first = await user.run()
        await user.press("ctrl+n", "W", "h", "y")
        await user.click("#regex")
        await user.write("#source", ".*")
        await user.run()
        assert script.calls[-1].constraint.kind == "regex"
        assert script.calls[-1].prompt == [
            {"role": "user", "content": first.spec.prompt},
            {"role": "assistant", "content": PERSON_TEXT},
            {"role": "user", "content": "Why"},
        ]
        await user.click("#new-chat")
        await user.run()
        assert script.calls[-1].prompt == "Why"


async def test_settings_are_checked_and_reach_the_model(script):
    async with workbench(NARROW) as user:
        await user.write("#system", "Be brief.")
        await user.press("f9")
        await user.fill("#context", "512")
        await user.fill("#top_p", "2")
        await user.press("enter")
        await user.sees("Top-p must be a number from 0 to 1")
        await user.fill("#top_p", "0.5")
        await user.press("enter")
        await user.sees("top-p 0.5")
        await user.run()
        assert script.calls[-1].options == {"system": "Be brief.", "top_p": 0.5, "deterministic": True, "trace": True}
        assert script.loads[-1] == ("small", {"context": 512})


async def test_no_error_takes_it_down(script, bugs, monkeypatch):
    async with workbench() as user:
        script.error = localgen.GenerationError("the prompt is too long")
        await user.run()
        await user.sees("✗ The prompt is too long.")
        script.error = ZeroDivisionError("in the engine")
        await user.run()
        await user.sees("A bug in localgen (ZeroDivisionError")
        with monkeypatch.context() as patch:
            patch.setattr(user.session, "open", lambda item: {}["in a handler"])
            await user.press("enter")
            await user.sees("(KeyError")
        script.error = None
        assert (await user.run()).text == PERSON_TEXT
    assert [record.exc_info[0] for record in bugs] == [ZeroDivisionError, KeyError]
    bugs.clear()
