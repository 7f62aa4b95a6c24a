"""Read the figures back out of a report's sentences, and compare them with what the fit's methods say.

Only the page's text is read, so a fault anywhere between the fit and the words shows.
"""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bayesnet_select as bns

_NUMBER = r"[-+]?[\d,]*\.?\d+"
_MEAN = rf"(?:under |over )?{_NUMBER}%?"
_VALUE = rf"“.*?”|{_NUMBER}"
_SENTENCE = re.compile(
    rf"(?:As (?P<name>.+?) goes from (?P<a>{_VALUE}) to (?P<b>{_VALUE})"
    rf"|Where (?P<absent>.+?) is missing \([\d,]+ rows\) rather than (?P<usual>{_VALUE})"
    r"|Among rows alike in .+?|As .+? goes from [-\d]{10} to [-\d]{10}|From \w+ to \w+)"
    rf"(?P<followed> \(with .+? in step\))?, the (?P<subject>[^.]+?) (?P<verb>rises|falls|goes) "
    rf"from (?P<before>{_MEAN}) to (?P<after>{_MEAN}), "
    rf"(?:by (?P<size>{_NUMBER})[a-z ]*|which is no clear change )"
    rf"\((?P<lower>{_NUMBER}) to (?P<upper>{_NUMBER})[a-z ]*\)\."
    rf"(?: The hazard ratio is (?P<hazard>{_NUMBER}) \((?P<least>{_NUMBER}) to (?P<most>{_NUMBER})\)(?! at))?"
)
_MOST_ROWS = 3000


class Claim(NamedTuple):
    """One comparison as the page tells it. Percentages have become shares."""

    text: str
    name: str | None  # This is None unless one input alone goes from one value to another.
    a: Any
    b: Any
    label: str | None  # This is the class, if there are classes.
    before: float
    after: float
    change: float
    lower: float
    upper: float
    digit: float  # This is the place of the last digit that is shown.
    is_sure: bool  # If not, ``predict`` averages in the draws without the input, and the sentence does not.
    hazard: tuple[float, ...]


class Check(NamedTuple):
    against: str
    text: str
    said: float
    expected: float
    tolerance: float

    @property
    def holds(self) -> bool:
        return bool(abs(self.said - self.expected) <= self.tolerance)


def text_of(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", "", markup)).split())


def claims(page: str) -> Iterator[Claim]:
    for card in re.findall(r'(?s)<p class="certainty">(.*?)</p>\s*<p>(.*?)</p>', page):
        certainty, text = map(text_of, card)
        found = list(_SENTENCE.finditer(text))
        if len(found) != len(
            re.findall(r"(rises|falls|goes) from \S+( \S+)? to \S+( \S+)?, (by|which)", text)
        ):
            raise ValueError(f"A sentence cannot be read: {text}")
        for one in found:
            yield _claim(one, not re.search(r": \d+%", certainty))


def _claim(found: re.Match[str], is_sure: bool) -> Claim:
    scale = 0.01 if "%" in found["before"] else 1.0
    before, after, lower, upper = (
        scale * _number(found[key]) for key in ("before", "after", "lower", "upper")
    )
    change = after - before
    if found["size"]:
        sign = 1 if found["verb"] == "rises" else -1
        change, (lower, upper) = sign * scale * _number(found["size"]), sorted([sign * lower, sign * upper])
    digit = scale * min(_digit(found[key]) for key in ("before", "after", "upper"))
    name = None if found["followed"] else found["name"] or found["absent"]
    label = re.fullmatch(r"chance that .* is “?(.*?)”?", found["subject"])
    values = _value(found["a"] or found["usual"]), _value(found["b"])
    hazard = tuple(_number(found[key]) for key in ("hazard", "least", "most") if found[key])
    figures = before, after, change, lower, upper, digit
    return Claim(found[0], name, *values, label and label[1], *figures, is_sure, hazard)


def _number(text: str) -> float:
    return float(re.sub(r"[^-\d.]", "", text))


def _digit(text: str) -> float:
    whole, _, decimals = re.sub(r"[^\d.]", "", text).partition(".")
    return (
        10.0 ** -len(decimals) if decimals or "%" in text else 10.0 ** (len(whole) - len(whole.rstrip("0")))
    )


def _value(text: str | None) -> Any:
    return text and (text[1:-1] if text.startswith("“") else _number(text))


def checks(fit: Any, X: pd.DataFrame, page: str) -> Iterator[Check]:
    """Compare each sentence with itself, ``contrast`` and ``predict``, and the score with ``loo``.

    The report uses fewer draws and rows than those, so a figure may be off by its last digit and a part of
    its interval.
    """
    some = X.sample(min(len(X), _MOST_ROWS), random_state=0)
    for one in claims(page):
        width = one.upper - one.lower
        yield Check(
            "itself",
            one.text,
            one.change,
            one.after - one.before,
            1.01 * one.digit * bool(re.search("under|over", one.text)) + 1e-9 * width,
        )
        yield Check(
            "itself", one.text, one.change, np.clip(one.change, one.lower, one.upper), 1.01 * one.digit
        )
        if one.name is None:
            continue
        slack = 1.01 * one.digit + 0.15 * width + 0.03 * abs(one.change)
        estimate, lower, upper = _contrast(fit, one)
        yield Check("contrast", one.text, one.change, estimate, slack)
        yield Check("contrast", one.text, one.lower, lower, slack + 0.15 * width)
        yield Check("contrast", one.text, one.upper, upper, slack + 0.15 * width)
        # With a drift, ``predict`` knows each row's time, and the sentence averages over the times.
        if one.is_sure and fit.time_ is None:
            for said, value in ((one.before, one.a), (one.after, one.b)):
                predicted = _predicted(fit, some, one, value)
                yield Check(
                    "predict",
                    one.text,
                    said,
                    predicted.mean(),
                    slack + 0.02 * abs(said) + 3 * predicted.std() * np.sqrt(1 / len(some) - 1 / len(X)),
                )
    if found := re.search(rf"not seen, the model (names the wrong class|is off by) ({_MEAN})", text_of(page)):
        scale, scores = (
            0.01 if "%" in found[2] else 1.0,
            bns.loo(fit, refit="short fits" in page).scores.iloc[-1],
        )
        tolerance = scale * _digit(found[2]) + scores["standard_error"]
        yield Check("loo", found[0], scale * _number(found[2]), scores["score"], tolerance)


def _contrast(fit: Any, claim: Claim) -> np.ndarray:
    table = bns.contrast(fit, claim.name, claim.a, claim.b, if_included=not claim.is_sure)
    if claim.label is None or claim.label in table.index:
        return table.loc[claim.label or table.index[0]].to_numpy()
    return -table.iloc[0][["estimate", "upper", "lower"]].to_numpy()


def _predicted(fit: Any, X: pd.DataFrame, claim: Claim, value: Any) -> np.ndarray:
    X = X.assign(**{str(claim.name): np.nan if value is None else value})
    if claim.label is not None:
        return fit.predict_proba(X)[:, list(map(str, fit.classes_)).index(claim.label)]
    return fit.predict(X)
