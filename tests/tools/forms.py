"""Small chat templates, one for each kind of call, and the text that a model trained on each would write."""

import json

import jinja2

from tests.tiny_models import CHATML

_JSON = '{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}'
_CALLS = {
    "json": "{{ '\n' if not loop.first }}<tool_call>\n" + _JSON + "\n</tool_call>",
    "bare": "{{ raise_exception('one call') if not loop.first }}" + _JSON,
    "list": "{{ '[CALLS][' if loop.first else ', ' }}" + _JSON + "{{ ']' if loop.last }}",
    "control": "[CALLS]{{ f.name }}[ARGS]{{ f.arguments | tojson }}",
    "keyed": "{{ '[CALLS][' if loop.first else ', ' }}"
    '{"{{ f.name }}": {{ f.arguments | tojson }}}{{ "]" if loop.last }}',
    "named": "<function={{ f.name }}>{{ f.arguments | tojson }}</function>",
    "numbered": "[CALLS]functions.{{ f.name }}:{{ loop.index0 }}[ARGS]{{ f.arguments | tojson }}",
    "channels": "{{ raise_exception('one call') if not loop.first }}"
    "to=functions.{{ f.name }}[CALLS]commentary[ARGS]{{ f.arguments | tojson }}",
    "tagged": "<tool_call>\n<function={{ f.name }}>\n{% for key, value in f.arguments.items() %}"
    "<parameter={{ key }}>\n{{ value if value is string else value | tojson }}\n</parameter>\n{% endfor %}"
    "</function>\n</tool_call>",
}
_EACH = "{%% for call in message.tool_calls or [] %%}{%% set f = call.function %%}%s{%% endfor %%}"
_TOOLS = "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"

TEMPLATES = {
    name: _TOOLS + CHATML.replace("{{ message.content }}", "{{ message.content }}" + _EACH % call)
    for name, call in _CALLS.items()
}
FINAL = "[CALLS]final[ARGS]"
TEMPLATES["channels"] = TEMPLATES["channels"].replace(
    "{{ message.content }}",
    f"{{{{ '{FINAL}' if message.role == 'assistant' and not message.tool_calls }}}}{{{{ message.content }}}}",
)
TEMPLATES["generic"] = CHATML
TEMPLATES["thinking"] = TEMPLATES["json"].replace("assistant\n{% endif %}", "assistant\n<think>\n{% endif %}")


def written(form, *calls):
    """By Jinja itself. Each call is a name and its arguments."""
    environment = jinja2.Environment()
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    message = {"tool_calls": [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]}
    return environment.from_string(_EACH % _CALLS.get(form, _CALLS["json"])).render(message=message)
