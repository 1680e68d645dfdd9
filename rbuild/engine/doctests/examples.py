"""Finds the Rust code blocks in Markdown, and reads their attributes as rustdoc does."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from rbuild.project.model import EDITIONS

_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("inline")
_FOOTNOTE_LABEL = re.compile(r"(?m)^\[\^[^\]\n]+\]:[ \t]*")
_COMMENT_OR_CSS_CLASSES = re.compile(r"\([^)]*\)|\{[^}]*\}")
_TAG = re.compile(r'"([^"]*)"|([^\s,"]+)')


@dataclass
class Example:
    line_offset: int  # of the opening fence, from the first line of the Markdown
    code: str
    tags: list[str] = field(default_factory=list)

    @property
    def edition(self) -> str:
        editions = [tag.removeprefix("edition") for tag in self.tags if tag.startswith("edition")]
        return editions[-1] if editions and editions[-1] in EDITIONS else ""

    def is_ignored(self, triple: str) -> bool:
        """Return whether the example is ignored on `triple`. Any `ignore-TARGET` tag overrides a plain `ignore`."""
        targets = [tag.removeprefix("ignore-") for tag in self.tags if tag.startswith("ignore-")]
        return any(target in triple for target in targets) if targets else "ignore" in self.tags


def find_examples(markdown: str) -> list[Example]:
    # CommonMark has no footnotes. A definition contains its indented lines just as this list item does.
    tokens = _MARKDOWN.parse(_FOOTNOTE_LABEL.sub("-   ", markdown))
    examples = []
    for token in tokens:
        if token.type in ("fence", "code_block") and token.map:
            tags = [quoted or word for quoted, word in _TAG.findall(_COMMENT_OR_CSS_CLASSES.sub(" ", token.info))]
            if _is_rust(tags):
                lines = token.content.removesuffix("\n").split("\n")
                examples.append(Example(token.map[0], "\n".join(map(_reveal_hidden_line, lines)), tags))
    return examples


def _is_rust(tags: list[str]) -> bool:
    """Return whether `tags` mark Rust code. An unknown tag names another language, unless `rust` is given or a test
    attribute precedes it.
    """
    has_rust_tag = has_unknown_tag = False
    for tag in tags:
        if tag == "rust":
            has_rust_tag = True
        elif tag in ("should_panic", "no_run", "ignore") or tag.startswith("ignore-"):
            has_rust_tag = not has_unknown_tag
        elif tag in ("compile_fail", "test_harness", "standalone_crate"):
            has_rust_tag = has_rust_tag or not has_unknown_tag
        elif not tag.startswith("edition"):
            has_unknown_tag = True
    return "custom" not in tags and (has_rust_tag or not has_unknown_tag)


def _reveal_hidden_line(line: str) -> str:
    text = line.strip()
    if text.startswith("##"):
        return line.replace("##", "#", 1)
    return text[2:] if text == "#" or text.startswith("# ") else line
