"""Renders a chat template. It comes from a model file, so it runs in Jinja's sandbox, with limits on its work."""

import contextlib
import contextvars
import datetime
import functools
import json
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any, NoReturn

import jinja2
from jinja2 import ext, nodes, sandbox, utils
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.visitor import NodeTransformer

from localgen.errors import GenerationError, LocalgenError, ModelError

MAX_TEMPLATE_CHARACTERS = 256 * 1024
MAX_SECONDS = 2.0  # Of processor time.
MAX_VALUE_SIZE = 16 * 1024 * 1024  # Characters or items in any one value.
MAX_TOTAL_SIZE = 128 * 1024 * 1024  # In all the values that one rendering makes.
_MAX_INTEGER = 2**64
# Every value is measured once it is made. These calls could exhaust the memory first, so they are judged beforehand.
_FORMATTING = {"%", "format", "format_map"}
_MULTIPLYING = _FORMATTING | {
    *("replace", "join", "translate", "indent", "wordwrap", "urlize", "tojson", "batch", "slice"),
    *("center", "ljust", "rjust", "zfill", "expandtabs", "to_bytes", "round"),
}
_WIDE_FIELD = re.compile(r"\d{5}|%[^a-z%]*\*|:[^{}]*\{")


@dataclass
class _Allowance:
    deadline: float
    size: int = MAX_TOTAL_SIZE


_allowance: contextvars.ContextVar[_Allowance] = contextvars.ContextVar("allowance")


def _refuse(what: str) -> NoReturn:
    raise ModelError(f"the model's chat template {what}; give `load` another chat_template, or use raw mode")


def _check(size: int = 0, limit: int = MAX_VALUE_SIZE) -> None:
    if time.thread_time() > _allowance.get().deadline:
        _refuse(f"runs for more than {MAX_SECONDS:g} s")
    if size > limit or _allowance.get().size < 0:
        _refuse(f"builds too much text (the limit is {MAX_VALUE_SIZE:,} characters at once)")


def _size(value: object) -> int:
    """Counts a shared part each time that it occurs, as printing the value would."""
    _check()
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, int) and abs(value) > _MAX_INTEGER:
        _refuse("computes a huge number")
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return 8 + sum(map(_size, value)) if isinstance(value, list | tuple) else 8


def _charge(value: Any) -> Any:
    size = _size(value)
    _allowance.get().size -= size
    _check(size)
    return value


def _each(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _check()
        yield item


def _metered(name: str, function: Callable[..., Any], owner: tuple[Any, ...], /, *args: Any, **kwargs: Any) -> Any:
    """Calls an operator, a filter, or a method of `owner`."""
    # Lazy filters such as `map` would hide their size.
    args = tuple(
        _charge(list(_each(arg))) if isinstance(arg, Iterator) and not isinstance(arg, Sized) else arg for arg in args
    )
    if name in _MULTIPLYING:
        _foresee(name, *owner, *args, *(value for key, value in kwargs.items() if not key.startswith("_")))
    return _charge(function(*args, **kwargs))


def _foresee(name: str, subject: Any = None, *others: Any) -> None:
    texts = [argument for argument in (subject, *others) if isinstance(argument, str)]
    if name == "replace" and len(texts) == 3:  # Both texts may well be long, as when a message fills a slot.
        return _check(texts[0].count(texts[1]) * len(texts[2]))
    if name in _FORMATTING and texts and _WIDE_FIELD.search(texts[0]):
        _refuse("pads text to a width that cannot be checked")
    counts = [abs(other) for other in others if isinstance(other, int) and name not in _FORMATTING]
    sizes = sorted(max(size, 1) for size in (*map(_size, (subject, *others)), *counts))
    return _check(math.prod(sizes[-2:]), MAX_TOTAL_SIZE)  # About the most that one argument can make of another.


class _Namespace(utils.Namespace):
    def __repr__(self) -> str:
        return "<Namespace>"  # Namespaces inside each other could print at an exponential size.


class _Generation(ext.Extension):
    """Transformers' `{% generation %}` block, which marks text for training and prints it unchanged."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class _Meter(NodeTransformer):
    """Adds checks where the sandbox has no hook: loops, `~`, slices and literal containers."""

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = self.generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = self._filtered(node.iter, "_each")
        elif isinstance(node, nodes.Concat):
            node.nodes = [self._filtered(part, "_charge") for part in node.nodes]
        builds = isinstance(node, nodes.Concat | nodes.List | nodes.Dict | nodes.Tuple)
        builds |= isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)
        return self._filtered(node, "_charge") if builds and getattr(node, "ctx", "load") == "load" else node

    def _filtered(self, node: nodes.Node, name: str) -> nodes.Filter:
        return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno, environment=node.environment)


class _Sandbox(sandbox.ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True, lstrip_blocks=True, optimized=False, extensions=[ext.loopcontrols, _Generation]
        )
        del self.globals["lipsum"]
        self.globals.update(namespace=_Namespace, raise_exception=_raise_exception, strftime_now=_strftime_now)
        filters: dict[str, Callable[..., Any]] = {**self.filters, "tojson": _to_json}
        for name, function in filters.items():  # `wraps` carries Jinja's marks, such as pass_context.
            self.filters[name] = functools.wraps(function)(functools.partial(_metered, name, function, ()))
        self.filters.update(_charge=_charge, _each=_each)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Kimi K2 keeps a queue of calls. Each step of it is charged, and adds at most one item."""
        return (type(obj) is list and attr in ("append", "pop")) or super().is_safe_attribute(obj, attr, value)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(right, int) and right > 64:
            _refuse("computes a huge number")
        if operator == "*" and isinstance(left, int) != isinstance(right, int):
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            _check(count * _size(repeated) if isinstance(repeated, Sized) else 0)
        return _metered(operator, self.binop_table[operator], (), left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        owner = getattr(getattr(function, "__wrapped__", function), "__self__", None)
        call = functools.partial(super().call, context, function)
        return _metered(getattr(function, "__name__", ""), call, (owner,), *args, **kwargs)

    def concat(self, parts: Iterable[str]) -> str:
        kept, size = [], 0
        for part in parts:
            kept.append(part)
            _check(size := size + len(part))
        return "".join(kept)


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _strftime_now(pattern: str) -> str:
    return datetime.datetime.now().strftime(pattern[:256])


def _to_json(value: Any, ensure_ascii: bool = False, **layout: Any) -> str:
    """Jinja's own filter escapes HTML and sorts keys; templates are written for the one in Transformers."""
    return _ENVIRONMENT.concat(json.JSONEncoder(ensure_ascii=ensure_ascii, **layout).iterencode(value))


@contextlib.contextmanager
def _limited() -> Iterator[None]:
    reset = _allowance.set(_Allowance(time.thread_time() + MAX_SECONDS))
    try:
        yield
    except (RecursionError, MemoryError):
        _refuse("nests too deeply or needs too much memory")
    finally:
        _allowance.reset(reset)


_ENVIRONMENT = _Sandbox()


class ChatTemplate:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_TEMPLATE_CHARACTERS:
            _refuse(f"has {len(source):,} characters, and the limit is {MAX_TEMPLATE_CHARACTERS:,}")
        with _limited():
            try:
                self._template = _ENVIRONMENT.from_string(_Meter().visit(_ENVIRONMENT.parse(source)))  # type: ignore[arg-type]
            except (jinja2.TemplateSyntaxError, SyntaxError, ValueError) as error:
                _refuse(f"is not valid Jinja (line {getattr(error, 'lineno', 1)}: {error})")

    def render(self, /, **variables: Any) -> str:
        with _limited():
            try:
                return self._template.render(variables)
            except (LocalgenError, RecursionError, MemoryError):
                raise
            except Exception as error:
                raise GenerationError(f"the model's chat template refused the messages: {error!s:.300}") from error
