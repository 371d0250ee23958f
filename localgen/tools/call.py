"""Checks and prepares a call of `generate` or `stream` that offers tools."""

import functools
import math
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from localgen.decoding.options import Options
from localgen.decoding.request import CallSetup, ModelResources, Request
from localgen.decoding.sampling import Sampling
from localgen.decoding.sequence import SequenceState
from localgen.errors import ConstraintError, GenerationError, ModelError, TooLongError
from localgen.prompting.describe import describe
from localgen.prompting.messages import PromptLike
from localgen.tools.definitions import Tool, read_tools
from localgen.tools.forms import GENERIC, CallForm, asks_for_generic, learn_form, tool_listing
from localgen.tools.history import History, holds_calls
from localgen.tools.plan import CallPlan
from localgen.tools.turn import CallRules, ToolSampling

_REFUSED = ("raw", "prefix")
_NOT_NATIVE = "the tools are offered in a generic form, which the model may follow less well than its own"
_forms: "weakref.WeakKeyDictionary[ModelResources, tuple[CallForm | None, str]]" = weakref.WeakKeyDictionary()
"""Each model's form, if it is understood, and how its template lists tools, if at all."""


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
        _forms[resources] = learn_form(resources.prompts.render), tool_listing(resources.prompts.render)
    (form, own_listing), history = _forms[resources], History(prompt)
    if not tools or choice == "none":
        setup = CallSetup(resources, constraint, options)
        if history.has_calls:
            _forbid_calls(setup, form or GENERIC)
        messages = history.for_template(form) if form else history.as_text()
        return Sampling(SequenceState(setup.prepare(prompt if options.get("raw") else messages)), streamed=streamed)

    rules = CallRules(required=choice == "required", parallel=parallel is not False)
    turn = functools.partial(_turn, resources, None if rules.required else constraint, options, tools, history, rules)
    if form is None and asks_for_generic(own_listing):
        return ToolSampling(*turn(GENERIC, None, template_lists=True), streamed=streamed)
    obstacle = "the chat template's way of writing a call is not understood" if own_listing else None
    if form is not None:
        try:
            return ToolSampling(*turn(form, None), streamed=streamed)
        except TooLongError:
            raise
        except (ConstraintError, GenerationError, ModelError) as error:  # A fault of the caller's is raised again.
            obstacle = str(error).partition(";")[0]
    return ToolSampling(*turn(GENERIC, obstacle), streamed=streamed)


def _turn(
    resources: ModelResources,
    constraint: Any,
    options: dict[str, Any],
    tools: dict[str, Tool],
    history: History,
    rules: CallRules,
    form: CallForm,
    obstacle: str | None,
    *,
    template_lists: bool = False,
) -> tuple[Request, CallPlan, CallRules]:
    setup = _setup(resources, constraint, options, tools)
    setup.warnings += (f"{_NOT_NATIVE}: {obstacle}",) if obstacle else ()
    plan = CallPlan(resources, form, tools, setup.settings.recover)
    rules = replace(rules, uncounted=_make_room(setup, plan) if rules.required else 0)
    variables: dict[str, Any] = {}
    if form is GENERIC and not template_lists:
        setup.instruction = f"{_listing(tools, rules.required)}\n\n{setup.instruction}".rstrip()
    else:
        variables["tools"] = [tool.for_template() for tool in tools.values()]
    if form is GENERIC:
        return setup.prepare(history.as_text(), **variables), plan, replace(rules, made=history.latest_calls())
    request = setup.prepare(history.for_template(form), **variables)
    if form.instead_of and any(plan.lead_length(tokens) is None for tokens in request.prompt.ways_to_answer()):
        raise GenerationError("the chat template has no place for a call here")
    return request, plan, rules


def _forbid_calls(setup: CallSetup, form: CallForm) -> None:
    """A model that sees earlier calls tends to write another, which would come back as text."""
    token = setup.resources.vocabulary.special.get(form.marker or "")
    if token is not None and setup.constraint is None:
        setup.settings = replace(setup.settings, logit_bias={token: -math.inf, **setup.settings.logit_bias})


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
    if options.get("continue_message") and constraint is not None:
        raise GenerationError("continue_message takes tools or a constraint, not both", option="continue_message")
    setup = CallSetup(resources, constraint, options)
    if options.get("temperature") is None:
        setup.settings = replace(setup.settings, temperature=0.0)
    if setup.instruction:
        setup.instruction = f"When you call no tool: {setup.instruction}"
    setup.warnings += tuple(f"{tool.name}: {each}" for tool in tools.values() for each in tool.parameters.warnings)
    return setup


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
