"""From a formula's text to its tree. The text is read as arithmetic, and never run."""

import math
import re
from collections.abc import Callable, Mapping
from typing import NoReturn

from fitgauge.errors import FitgaugeError, listed, quoted
from fitgauge.families.curves.formula import FUNCTIONS, Formula, Operation, Tree

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NAME = r"[^\W\d]\w*|`[^`]+`"
_TOKEN = re.compile(rf"{_NUMBER}|{_NAME}|\*\*|\S")
_SYNONYMS = {"ln": "log", "arctan": "atan"}
# These keep every walk of the tree within Python's limit on recursion.
_MOST_TOKENS, _MOST_NESTING = 400, 40


def parse(text: str, columns: Mapping[str, Tree]) -> Formula:
    """`columns` has what each column's name stands for. Any other name is a parameter."""
    parser = _Parser(text, columns)
    tree = parser.sum()
    if parser.tokens:
        parser.unexpected("an operator such as *")
    return Formula(tree)


class _Parser:
    """Recursive descent, with a method for each strength of binding."""

    def __init__(self, text: str, columns: Mapping[str, Tree]) -> None:
        self.text, self.columns, self.nesting = text, columns, 0
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]
        if len(self.tokens) > _MOST_TOKENS:
            self.fail(f"has over {_MOST_TOKENS} parts. Shorten it.")

    def sum(self) -> Tree:
        return self.chain(self.product, "+", "-")

    def product(self) -> Tree:
        return self.chain(self.signed, "*", "/")

    def chain(self, operand: Callable[[], Tree], *operators: str) -> Tree:
        tree = operand()
        while operator := self.take(*operators):
            tree = Operation(operator, (tree, operand()))
        return tree

    def signed(self) -> Tree:
        """As in print, -x^2 is -(x^2), and 2^-x needs no brackets."""
        self.nesting += 1
        if self.nesting > _MOST_NESTING:
            self.fail("nests too deeply. Simplify it.")
        if sign := self.take("+", "-"):
            tree = Operation("negate", (self.signed(),)) if sign == "-" else self.signed()
        else:
            tree = self.atom()
            if self.take("^", "**"):
                tree = Operation("^", (tree, self.signed()))
        self.nesting -= 1
        return tree

    def atom(self) -> Tree:
        if self.take("("):
            tree = self.sum()
            if not self.take(")"):
                self.unexpected("')'")
            return tree
        if not (self.tokens and re.fullmatch(f"{_NUMBER}|{_NAME}", self.tokens[-1])):
            self.unexpected("a number, a name or '('")
        token = self.tokens.pop()
        if re.fullmatch(_NUMBER, token):
            if math.isinf(float(token)):
                self.fail(f"has {quoted(token)}, which is too large a number.")
            return float(token)
        if self.tokens[-1:] == ["("]:
            if (function := _SYNONYMS.get(token, token)) not in FUNCTIONS:
                known = listed([*FUNCTIONS], len(FUNCTIONS))
                self.fail(f"has no function {quoted(token)}. Multiply with *, or use {known}.")
            return Operation(function, (self.atom(),))
        if (name := token.strip("`")) in self.columns:
            return self.columns[name]
        if name != token:
            self.fail(f"names no column with {token}. The columns are {listed([*self.columns])}.")
        return math.pi if name == "pi" else name

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None

    def unexpected(self, wanted: str) -> NoReturn:
        found = f"has {quoted(self.tokens[-1])}" if self.tokens else "ends"
        self.fail(
            f"{found} where {wanted} should be. Write only the right-hand side, as in "
            "'a*exp(-b*x) + c', and put a column's name in `backticks` if it has spaces or signs."
        )

    def fail(self, cause: str) -> NoReturn:
        raise FitgaugeError(f"The formula {quoted(self.text)} {cause}")
