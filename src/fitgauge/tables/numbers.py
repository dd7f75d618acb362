"""Numbers as people write them: either decimal mark, thousands marks, currencies and units."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitgauge.arrays import Flags, Floats, Integers
from fitgauge.errors import option, quoted
from fitgauge.tables.cells import Texts, capture, flags, matches, strings
from fitgauge.tables.column import CellError, DoubtError
from fitgauge.tables.style import Style

# Given the mark in numbers that read either way, and whether they look like thousands, the decimal
# mark that the rest of the table suggests, and whether that is only a guess.
GuessMark: TypeAlias = Callable[[str, bool], tuple[str | None, bool]]

_CURRENCY = (
    r"(?:[a-z]{0,2}[$¢-¥֏৳฿៛₠-₿]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|kr\.?|zł)"
)
_UNIT = r"(?:[a-z$%]|[^\x00-\x7f²³¹¼-¾⁰-₉⅐-⅟−–—’…†‡])[^\d\s()\-,;|]{0,7}?"
_FLAG = r"[*#†‡]{1,3}|\([a-z]{1,3}\)|\[(?:[a-z]{1,3}|\d\d?)\]"
_NUMBER = (
    rf"(?P<open>\()?(?P<sign>[-+−–])? ?(?P<currency>{_CURRENCY})? ?(?P<late_sign>[-+−–(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?\.?)(?P<exponent>[ed][-+−]?\d+)? ?"
    rf"(?P<unit>{_UNIT})?(?P<minus>-)?(?P<close>\))? ?(?P<flag>{_FLAG})?"
)
# The letters that statistics offices put after provisional or estimated figures.
_LETTER_FLAG = r".*\d(?: [befpru]{1,2}|E)"
POWERS = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "t": 12}
# Both a number with three decimals and one with a thousands mark.
EITHER_WAY = r"[1-9]\d{0,2}[.,]\d{3}"
PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIGNS = ("open", "sign", "late_sign", "minus", "close")


def _digits_pattern(decimal: str) -> str:
    group = "[,'’ ]" if decimal == "." else "[.'’ ]"
    # Groups of two before the last three are India's.
    return rf"(?:\d*|[1-9]\d{{0,2}}(?:{group}\d\d\d?)*{group}\d{{3}})(?:[{decimal}]\d*)?"


_ONE_NUMBER = re.compile(_NUMBER)
_ANY_DIGITS = re.compile("|".join(map(_digits_pattern, ".,")))


def is_number(text: str) -> bool:
    """For one lower-case text."""
    found = _ONE_NUMBER.fullmatch(text)
    return bool(found and _ANY_DIGITS.fullmatch(found["digits"]))


@dataclass(frozen=True, eq=False)
class Numbers:
    """Lower-case texts taken apart. Which of them are numbers is known before their values."""

    texts: Texts
    parts: dict[str, Texts]
    found: Flags
    scientific: Flags
    with_point: Flags
    with_comma: Flags
    # The power of ten that each one's suffix stands for.
    powers: Integers
    # As far as the texts show it.
    style: Style

    def guessed(self, guess: GuessMark) -> Style:
        """With the decimal mark of numbers such as 1,234, if there are any."""
        digits, plain = self.parts["digits"], self.found & ~self.scientific
        unclear = plain & matches(digits, EITHER_WAY)
        if not unclear.any():
            return self.style
        example = digits[int(unclear.argmax())].as_py()
        # A program that writes 1.200 for its decimals would not also write 950.
        like_thousands = (unclear & matches(digits, ".*0")).any() and (plain & ~unclear).any()
        mark, is_guess = guess(example[-4], bool(like_thousands))
        if mark:
            return replace(self.style, decimal=mark, is_guess=is_guess)
        raise DoubtError(
            int(unclear.argmax()),
            f"has {quoted(example)}, where the mark may be a decimal mark or separate thousands. "
            f"Name the decimal mark: {option('decimal', ',')} or '.'.",
        )

    def values(self, mark: str, power: int) -> Floats:
        """Times ten to the `power`, which goes into the text so that nothing is rounded twice."""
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
        powers = self.powers + power
        if scientific.any():
            written = pc.utf8_slice_codeunits(self.parts["exponent"], 1)
            written = pc.if_else(scientific, pc.replace_substring(written, "−", "-"), "0")
            powers = powers + np.asarray(written.cast(pa.float64())).clip(-9999, 9999).astype(int)
        if powers.any():
            bare = pc.binary_join_element_wise(bare, pa.array(powers).cast(pa.string()), "e")
        sizes = np.asarray(pc.if_else(self.found, bare, "nan").cast(pa.float64()))
        signs = pc.binary_join_element_wise(*(self.parts[name] for name in _SIGNS), "")
        return np.where(matches(signs, r"\+?"), sizes, -sizes)


def find_numbers(cased: Texts, counts: Integers, known: Style, usual: Style) -> Numbers:
    """A text counts only if it has the column's unit: 5 kg and 300 g are not one scale."""
    texts = pc.utf8_lower(cased)
    # Accountants write zero as a dash beside the currency.
    zero = pc.replace_substring_regex(texts, rf"^(?:{_CURRENCY} ?-|- ?{_CURRENCY})$", "0")
    found, parts = capture(zero, _NUMBER)
    signs = pc.binary_join_element_wise(*(parts[name] for name in _SIGNS), "")
    found = found & (counts > 0) & matches(signs, r"[-+−–]?|\(\)")
    # A number with an exponent has no thousands marks, so it reads one way under either mark.
    scientific = flags(pc.not_equal(parts["exponent"], ""))
    simple = scientific & matches(parts["digits"], r"\d*[.,]?\d*") if scientific.any() else False
    with_point, with_comma = (
        np.where(scientific, simple, matches(parts["digits"], _digits_pattern(mark)))
        for mark in ".,"
    )
    found &= with_point | with_comma

    has_bare = (found & flags(pc.equal(parts["unit"], ""))).any()
    lettered = found & matches(cased, _LETTER_FLAG) & (not known.unit if known.form else has_bare)
    powers, is_scaled = _powers(cased, parts, found & ~lettered, known, usual)
    units = pc.if_else(lettered | (powers > 0), "", parts["unit"])
    encoded = pc.binary_join_element_wise(parts["currency"], units, "").dictionary_encode()
    codes, names = np.asarray(encoded.indices), encoded.dictionary.to_pylist()
    weights = np.bincount(codes, counts * found, len(names))
    money = weights * matches(encoded.dictionary, _CURRENCY)
    currency = known.currency or (names[money.argmax()] if money.any() else "")
    unit = known.unit if known.form else "" if currency else names[weights.argmax()]
    # Prices often carry their currency in some cells only.
    found &= np.isin(names, [unit, currency or unit])[codes]

    points, commas = (np.count_nonzero(found & ~other) for other in (with_comma, with_point))
    traits = {
        "formatted": (found & ~matches(texts, PLAIN)).any(),
        "flag": (found & (lettered | flags(pc.not_equal(parts["flag"], "")))).any(),
        "suffix": is_scaled,
    }
    style = Style(
        form="number",
        unit=unit,
        currency=currency,
        decimal=known.decimal or ("," if commas > points else "." if points else None),
        traits=frozenset(filter(traits.get, traits)),
    )
    return Numbers(texts, parts, found, scientific, with_point, with_comma, powers, style)


def _powers(
    cased: Texts, parts: dict[str, Texts], found: Flags, known: Style, usual: Style
) -> tuple[Integers, bool]:
    """K, M and B multiply where the column shows it. Alone they may be kelvins, moles or a flat."""
    places = pc.fill_null(pc.index_in(parts["unit"], strings(list(POWERS))), -1)
    powers = np.array([*POWERS.values(), 0])[np.asarray(places)] * found
    priced = flags(pc.not_equal(parts["currency"], ""))
    if powers.any():
        powers *= priced | ~matches(cased, r".*[\d ][mbt]\W*")  # 800m and 5k are races.
    if known.form or usual.is_legacy or "suffix" in usual.traits:
        is_scaled = "suffix" in known.traits | usual.traits
    else:
        telling = (powers == 3) | matches(parts["digits"], r".*[.,].*")
        has_bare = (found & flags(pc.equal(parts["unit"], ""))).any()
        is_mixed = len(np.unique(powers[powers > 0])) > 1
        is_scaled = bool(is_mixed or ((powers > 0) & (priced | (telling & has_bare))).any())
    return powers * is_scaled, is_scaled
