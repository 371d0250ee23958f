from tests.tui.driving import NARROW, workbench
from tests.tui.scripted import PERSON_TEXT


async def test_a_first_launch_leads_to_a_model_and_a_download_can_be_cancelled(script):
    script.on_disk.clear()
    script.hold = "download"
    async with workbench(NARROW) as user:
        await user.sees("needs a model", "to download, default", "145 MB", "Q8_0", "8192")
        await user.press("enter")
        await user.sees("58 MB of 145 MB", "40%")
        await user.press("escape")
        await user.sees("Cancelled")
        await user.press("escape")
        await user.sees("no model: press f3")

        script.go.set()
        await user.press("ctrl+r")
        await user.sees("Pick a model to run with", "Download")
        await user.click("#use")
        await user.sees(PERSON_TEXT, "● small")


async def test_the_draft_survives_the_loss_of_its_model(script):
    script.on_disk.add("large")
    async with workbench() as user:
        await user.settle()
        await user.click("#model")
        await user.sees("CPU · 2 threads · context 4096")
        await user.fill("#reference", "[/lrage]")
        await user.press("enter")
        await user.sees("There is no model named [/lrage]")
        await user.fill("#reference", "large")
        await user.press("enter")
        await user.sees("● large")
        await user.write("#message", '["a", [/x], [b')
    script.on_disk.remove("large")
    async with workbench() as user:
        await user.sees("large is no longer on this machine", '["a", [/x], [b')
        await user.press("ctrl+r")
        await user.sees("large is not on this machine", "A large model")
        assert (await user.run("up", "enter")).spec.model == "small"
