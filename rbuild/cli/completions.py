"""Shell completion scripts, generated from the argument parsers so that they stay consistent with them."""

from __future__ import annotations

import argparse

from rbuild.cli.application import Invocation
from rbuild.cli.arguments import CARGO_COMMANDS, COMMANDS, get_parser

_BASH_TEMPLATE = """\
_rbuild() {{
    local word command= words=
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case $word in {names}) [[ -z $command || $command == watch ]] && command=$word ;; esac
    done
    case $command in
        "") words="{commands}" ;;
{cases}    esac
    case ${{COMP_WORDS[COMP_CWORD-1]}} in
{values}    esac
    COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _rbuild rbuild
"""


def run_completions(invocation: Invocation) -> None:
    shell = invocation.options.action
    prologue = "autoload -U +X bashcompinit && bashcompinit\n" if shell == "zsh" else ""
    invocation.terminal.write_stdout(_generate_fish_script() if shell == "fish" else prologue + _generate_bash_script())


def _list_actions(command: str) -> list[argparse.Action]:
    return [action for action in get_parser(command)._actions if action.help != argparse.SUPPRESS]


def _generate_bash_script() -> str:
    cases = ""
    values: dict[str, str] = {}
    for command in COMMANDS:
        actions = _list_actions(command)
        words = [word for action in actions for word in action.option_strings or action.choices or ()]
        cases += f'        {command}) words="{" ".join(words)}" ;;\n'
        values |= {a.option_strings[-1]: " ".join(a.choices) for a in actions if a.option_strings and a.choices}
    choices = "".join(f'        {option}) words="{words}" ;;\n' for option, words in values.items())
    return _BASH_TEMPLATE.format(
        names="|".join(COMMANDS), commands=" ".join([*COMMANDS, *CARGO_COMMANDS]), cases=cases, values=choices
    )


def _generate_fish_script() -> str:
    lines = []
    for name, command in COMMANDS.items():
        lines.append(f"-n __fish_use_subcommand -f -a {name} -d {_quote_for_fish(command.summary)}")
        for action in _list_actions(name):
            words = [f"-l {o[2:]}" if o.startswith("--") else f"-s {o[1:]}" for o in action.option_strings]
            words += [f"-x -a '{' '.join(action.choices)}'"] if action.choices else []
            if words:
                lines.append(
                    f"-n '__fish_seen_subcommand_from {name}' {' '.join(words)} -d {_quote_for_fish(action.help or '')}"
                )
    return "".join(f"complete -c rbuild {line}\n" for line in lines)


def _quote_for_fish(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"
