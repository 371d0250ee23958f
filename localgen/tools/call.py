"""Checks and prepares a call of `generate` or `stream` that offers tools."""

import contextlib
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from localgen.decoding.options import Options
from localgen.decoding.request import CallSetup, ModelResources
from localgen.decoding.sampling import Sampling
from localgen.decoding.sequence import SequenceState
from localgen.errors import ConstraintError, GenerationError, TooLongError
from localgen.prompting.describe import describe
from localgen.prompting.messages import PromptLike
from localgen.tools.definitions import Tool, read_tools
from localgen.tools.forms import GENERIC, CallForm, learn_form
from localgen.tools.history import History, holds_calls
from localgen.tools.plan import CallPlan
from localgen.tools.sampling import Rules, ToolSampling

_REFUSED = ("raw", "prefix", "continue_message")
_forms: "weakref.WeakKeyDictionary[ModelResources, CallForm | None]" = weakref.WeakKeyDictionary()


class ToolOptions(Options, total=False):
    """What `generate` and `stream` take beside `Options`."""

    tools: Iterable[Callable[..., Any] | Mapping[str, Any]] | None
    """Typed functions, or dicts with a name, a description and parameters."""
    tool_choice: Literal["auto", "none", "required"] | None
    parallel_tool_calls: bool | None
    """Whether an answer may hold several calls. Default: yes."""


def start_sampling(
    resources: ModelResources, prompt: PromptLike, constraint: Any, given: Mapping[str, Any], *, streamed: bool
) -> Sampling:
    options = dict(given)
    offered, choice, parallel = (options.pop(name, None) for name in ("tools", "tool_choice", "parallel_tool_calls"))
    tools = {} if offered is None else read_tools(offered)
    _check_choices(tools, choice, parallel)
    if offered is None and not holds_calls(prompt):
        return Sampling(SequenceState(CallSetup(resources, constraint, options).prepare(prompt)), streamed=streamed)
    if resources not in _forms:
        _forms[resources] = learn_form(resources.prompts.render)
    form, history = _forms[resources], History(prompt)
    if not tools or choice == "none":
        messages = history.for_template(form) if form else history.as_text()
        request = CallSetup(resources, constraint, options).prepare(prompt if options.get("raw") else messages)
        return Sampling(SequenceState(request), streamed=streamed)

    required = choice == "required"
    setup = _setup(resources, None if required else constraint, options, tools)
    plan = _plan(resources, form, tools, setup.settings.recover)
    uncounted = _make_room(setup, plan) if required else 0
    if plan.form is GENERIC:
        setup.instruction = f"{_listing(tools, required)}\n\n{setup.instruction}".rstrip()
        request, made = setup.prepare(history.as_text()), history.latest_calls()
    else:
        shown = [tool.for_template() for tool in tools.values()]
        request, made = setup.prepare(history.for_template(plan.form), tools=shown), None
    return ToolSampling(request, plan, Rules(required, parallel is not False, made, uncounted), streamed=streamed)


def _check_choices(tools: dict[str, Tool], choice: Any, parallel: Any) -> None:
    if choice not in (None, "auto", "none", "required"):
        problem = f'tool_choice is "auto", "none" or "required", not {choice!r:.40}'
        raise GenerationError(f"{problem}; to require one tool, offer only that", option="tool_choice")
    if choice == "required" and not tools:
        raise GenerationError("tool_choice requires a call, but there are no tools", option="tool_choice")
    if not isinstance(parallel, bool | None):
        raise GenerationError("parallel_tool_calls must be True or False", option="parallel_tool_calls")


def _setup(resources: ModelResources, constraint: Any, options: dict[str, Any], tools: dict[str, Tool]) -> CallSetup:
    """For the text of the turn, which is all that `constraint` applies to."""
    for name in _REFUSED:
        if options.get(name):
            raise GenerationError(f"{name} cannot be used with tools", option=name)
    setup = CallSetup(resources, constraint, options)
    if options.get("temperature") is None:
        setup.settings = replace(setup.settings, temperature=0.0)
    if setup.instruction:
        setup.instruction = f"When you call no tool: {setup.instruction}"
    setup.warnings += tuple(f"{tool.name}: {each}" for tool in tools.values() for each in tool.parameters.warnings)
    return setup


def _plan(resources: ModelResources, form: CallForm | None, tools: dict[str, Tool], recover: bool) -> CallPlan:
    if form is not None:
        with contextlib.suppress(ConstraintError):
            return CallPlan(resources, form, tools, recover)
    return CallPlan(resources, GENERIC, tools, recover)


def _make_room(setup: CallSetup, plan: CallPlan) -> int:
    """For a call that is required. Returns the tokens round its arguments, which `max_tokens` does not count."""
    name, limit = plan.likely_shortest(), setup.settings.max_tokens
    setup.shortest = len(plan.encode(plan.head(plan.form.opening))) + plan.least(name)
    needed = max(plan.arguments[name].shortest - len(plan.encode(plan.before + plan.after)), 1)
    if limit is not None:
        if needed > limit:
            message = f"the shortest valid arguments need {needed} tokens, but max_tokens is {limit}"
            raise TooLongError(message, part="answer", needed=needed, available=limit)
        setup.settings = replace(setup.settings, max_tokens=limit + setup.shortest - needed)
    return setup.shortest - needed


def _listing(tools: dict[str, Tool], required: bool) -> str:
    lines = ["You have these tools:"]
    for tool in tools.values():
        shape = describe(tool.parameters).partition("\n")[2] or "any JSON object"
        lines.append(f"- {tool.name}: {tool.description}".rstrip(": ") + f"\n  Arguments: {shape}")
    lines.append(f"To call a tool, write:\n{GENERIC.opening}NAME{GENERIC.middle}{{...}}{GENERIC.closing}")
    if not required:
        lines.append("If no tool is needed, or a tool has already returned what you need, answer in plain text.")
    return "\n".join(lines)
