"""An agent framework with its default settings. The model is scripted, so that this runs wherever the suite does."""

import asyncio

import pydantic
import pydantic_ai

from tests.server.serving import Watched, serving
from tests.tools.forms import TEMPLATES, written


class Report(pydantic.BaseModel):
    degrees: int


def test_a_tool_loop_ends_in_a_structured_answer(load_tiny, script, monkeypatch):
    model = load_tiny(chat_template=TEMPLATES["json"])
    script(model, written("json", ("get_weather", {"city": "Lisbon"})))

    def get_weather(city: str) -> str:
        """Get the current weather in a city."""
        script(model, written("json", ("final_result", {"degrees": 23})))
        return f"23 degrees in {city}"

    async def ask():
        async with pydantic_ai.Agent("openai:default", tools=[get_weather], output_type=Report) as agent:
            return (await agent.run("How warm is Lisbon?")).output

    with serving(Watched(model)) as site:
        monkeypatch.setenv("OPENAI_BASE_URL", site.url)
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        assert asyncio.run(ask()) == Report(degrees=23)
    assert "23 degrees in Lisbon" in site.model.streams[-1].prompt
