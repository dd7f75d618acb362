"""Numbers as people write them: either decimal mark, thousands marks, currencies and units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.errors import option, quoted
from fitgauge.tables.cells import Texts, capture, flags, matches
from fitgauge.tables.column import CellError

# Given the mark in numbers that read either way, and whether they look like thousands, the decimal
# mark that the rest of the table suggests.
GuessMark: TypeAlias = Callable[[str, bool], str | None]

_CURRENCY = r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|kr\.?|zł)"
_NUMBER = (
    rf"(?P<open>\()?(?P<sign>[-+−–])? ?(?P<currency>{_CURRENCY})? ?(?P<late_sign>[-+−–(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?\.?)(?P<exponent>[ed][-+−]?\d+)? ?"
    r"(?P<unit>[\p{L}\p{Sc}%‰°℃℉][^\d\s()\-]{0,7})?(?P<minus>-)?(?P<close>\))?"
)
# Both a number with three decimals and one with a thousands mark.
EITHER_WAY = r"[1-9]\d{0,2}[.,]\d{3}"


def _digits_pattern(decimal: str) -> str:
    group = "[,'’ ]" if decimal == "." else "[.'’ ]"
    # Groups of two before the last three are India's.
    return rf"(?:\d*|[1-9]\d{{0,2}}(?:{group}\d\d\d?)*{group}\d{{3}})(?:[{decimal}]\d*)?"


@dataclass(frozen=True, eq=False)
class Numbers:
    """Lower-case texts taken apart. Which of them are numbers is known before their values."""

    texts: Texts
    parts: dict[str, Texts]
    found: Flags
    scientific: Flags
    with_point: Flags
    with_comma: Flags
    unit: str

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark that most of the texts which can be read only one way have."""
        points = np.count_nonzero(self.found & ~self.with_comma)
        commas = np.count_nonzero(self.found & ~self.with_point)
        return None if points == commas == 0 else "." if points >= commas else ","

    def decimal_mark(self, guess: GuessMark) -> str | None:
        """None if these numbers are the same under either mark."""
        if evident := self.evident_mark:
            return evident
        digits, plain = self.parts["digits"], self.found & ~self.scientific
        unclear = plain & matches(digits, EITHER_WAY)
        if not unclear.any():
            return None
        example = digits[int(unclear.argmax())].as_py()
        # A program that writes 1.200 for its decimals would not also write 950.
        like_thousands = (unclear & matches(digits, ".*0")).any() and (plain & ~unclear).any()
        if mark := guess(example[-4], bool(like_thousands)):
            return mark
        raise CellError(
            int(unclear.argmax()),
            f"has {quoted(example)}, where the mark may be a decimal mark or separate thousands. "
            f"Name the decimal mark: {option('decimal', ',')} or '.'.",
        )

    def values(self, mark: str) -> Floats:
        digits, scientific = self.parts["digits"], self.scientific
        wrong = np.flatnonzero(self.found & ~(self.with_point if mark == "." else self.with_comma))
        if len(wrong):
            raise CellError(
                wrong[0],
                f"has {quoted(self.texts[wrong[0]].as_py())}, which does not fit the decimal mark "
                f"{quoted(mark)}. Use one mark throughout, or name it with {option('decimal')}.",
            )
        bare = digits
        for grouping in ("," if mark == "." else ".", " ", "'", "’"):
            bare = pc.replace_substring(bare, grouping, "")
        bare = pc.replace_substring(pc.if_else(scientific, digits, bare), ",", ".")
        if scientific.any():
            exponent = pc.replace_substring(self.parts["exponent"], "d", "e")
            bare = pc.binary_join_element_wise(bare, pc.replace_substring(exponent, "−", "-"), "")
        sizes = np.asarray(pc.if_else(self.found, bare, "nan").cast(pa.float64()))
        signs = [self.parts[name] for name in ("open", "sign", "late_sign", "minus")]
        negative = ~matches(pc.binary_join_element_wise(*signs, ""), r"\+?")
        return np.where(negative, -sizes, sizes)


def find_numbers(texts: Texts, counts: Integers) -> Numbers:
    """A text counts only if it has the column's usual unit: 5 kg and 300 g are not one scale."""
    # Accountants write zero as a dash beside the currency.
    zero = pc.replace_substring_regex(texts, rf"^(?:{_CURRENCY} ?-|- ?{_CURRENCY})$", "0")
    found, parts = capture(zero, _NUMBER)
    signs = (parts[name] for name in ("open", "sign", "late_sign", "minus", "close"))
    found = found & (counts > 0) & matches(pc.binary_join_element_wise(*signs, ""), r"[-+−–]?|\(\)")
    # A number with an exponent has no thousands marks, so it reads one way under either mark.
    scientific = flags(pc.not_equal(parts["exponent"], ""))
    simple = scientific & matches(parts["digits"], r"\d*[.,]?\d*") if scientific.any() else False
    with_point, with_comma = (
        np.where(scientific, simple, matches(parts["digits"], _digits_pattern(mark)))
        for mark in ".,"
    )
    found &= with_point | with_comma

    units = pc.binary_join_element_wise(parts["currency"], parts["unit"], "").dictionary_encode()
    codes, names = np.asarray(units.indices), units.dictionary.to_pylist()
    weights = np.bincount(codes, counts * found, len(names))
    money = matches(units.dictionary, _CURRENCY)
    # Prices often carry their currency in some cells only.
    bare = names.index("") if "" in names else None
    usual = int((weights * money).argmax() if (weights * money).any() else weights.argmax())
    found &= (codes == usual) | ((codes == bare) & money[usual])
    return Numbers(
        texts,
        parts,
        found,
        scientific,
        with_point,
        with_comma,
        "" if money[usual] else names[usual],
    )
