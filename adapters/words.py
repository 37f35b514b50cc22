"""Splitting a sentence into words, for the encoders that have no tokenizer of their own."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

from bench.core.contracts import Sentence

Tokenize = Literal["treebank", "whitespace"]


def words_of(sentence: Sentence, tokenize: Tokenize) -> Sequence[str]:
    if sentence.tokens is not None:
        return sentence.tokens
    return sentence.text.split() if tokenize == "whitespace" else _treebank_rules()(sentence.text)


@cache
def _treebank_rules() -> Callable[[str], list[str]]:
    from nltk.tokenize import NLTKWordTokenizer

    rules: Callable[[str], list[str]] = NLTKWordTokenizer().tokenize
    return rules
