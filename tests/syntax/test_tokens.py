"""The memory management of tokens, which differs in the compiled wheel."""

from rbuild.compiler.syntax.tokens import IDENT, ROOT_CONTEXTS, Token


def test_freeing_deeply_nested_tokens_leaves_their_neighbors_intact():
    tokens = [Token(IDENT, "name", 0, ROOT_CONTEXTS[2021]) for _ in range(2000)]
    nested = None
    while len(tokens) > 1000:
        nested = [nested, tokens.pop(2000 - len(tokens))]
    del nested
    assert [(token.text, token.word) for token in tokens] == [("name", "")] * 1000
