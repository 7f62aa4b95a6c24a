"""The user's options for a report: its title and notes, labels for names, its curves and its class."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from bayesnet_select.data.columns import level_name
from bayesnet_select.data.grouping import as_list
from bayesnet_select.data.messages import listed, quoted, suggestion
from bayesnet_select.data.reading.spelling import same_names
from bayesnet_select.report.formatting import name
from bayesnet_select.results.fit import Fit


@dataclass(frozen=True)
class ReportOptions:
    title: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    inputs: tuple[str, ...] | None = None
    positive: str | None = None  # This is the class that sentences speak of.

    @classmethod
    def checked(
        cls,
        fit: Fit,
        title: Any,
        labels: Any,
        notes: Any,
        inputs: Iterable[str] | None,
        positive: Any,
        others: Iterable[Fit] = (),
    ) -> "ReportOptions":
        if not isinstance(labels, Mapping | None):
            raise ValueError(
                f"labels must map a name to its words, like {{'bili': 'bilirubin'}}; got {labels!r}."
            )
        labels = {str(key): str(words) for key, words in (labels or {}).items()}
        known = [name for one in (fit, *others) for name in _names(one)]
        for key in labels.keys() - set(known):
            raise ValueError(
                f"labels names {quoted(key)}, which is no input or target. {suggestion(key, known)}"
            )
        chosen = None if inputs is None else tuple(fit.predictor.coding(one).name for one in as_list(inputs))
        if positive is not None:
            positive = class_named(
                positive, fit.predictor.outputs if fit.has_rows and fit.predictor.is_classifier else []
            )
        return cls(
            None if title is None else str(title), labels, tuple(map(str, as_list(notes))), chosen, positive
        )

    @classmethod
    def for_each(
        cls, fits: list[Fit], title: Any, labels: Any, notes: Any, inputs: Any, positive: Any
    ) -> list["ReportOptions"]:
        """Return the options of each part of a page. A name need only belong to one of the parts."""
        found, anywhere = [], {name for fit in fits for name in _names(fit)}
        for fit in fits:
            elsewhere = anywhere - set(_names(fit))
            own = None if inputs is None else [one for one in as_list(inputs) if str(one) not in elsewhere]
            found.append(cls.checked(fit, title, labels, notes, own, positive, fits))
        return found

    def label(self, key: str) -> str:
        return self.labels.get(key, key)

    def unit(self, key: str) -> str:
        """Return the unit at the end of a label such as "bilirubin (mg/dl)", or an empty string."""
        found = re.search(r"\(([^()]+)\)$", self.labels.get(key, ""))
        return f" {found[1]}" if found else ""

    def as_text(self, sentence: str) -> str:
        return Markup(self.applied_to(sentence)).striptags()

    def applied_to(self, page: str) -> str:
        """Replace names by their labels throughout a page, in which every name is inside a ``bdi`` tag."""
        marked = {str(name(key)): str(name(words)) for key, words in self.labels.items()}
        return re.sub("(?s)<bdi>.*?</bdi>", lambda found: marked.get(found[0], found[0]), page)


def _names(fit: Fit) -> list[Any]:
    """Return all that a label can stand for."""
    known = [*fit.table.index, *(fit.predictor.codings if fit.has_rows else ())]
    known += [fit.record.target, *fit.record.target_names, *fit.record.encoder.inputs] if fit.record else []
    return known + (fit.predictor.outputs if fit.has_rows and not fit.predictor.is_classifier else [])


def class_named(positive: Any, classes: list[str]) -> str:
    """Return the one class that the user means, or raise."""
    if not classes:
        raise ValueError("positive (--positive) names a class, but this target has no classes. Leave it out.")
    matches = same_names(str(positive), classes) or same_names(level_name(positive), classes)
    if len(matches) != 1:
        raise ValueError(
            f"positive (--positive) is {quoted(positive)}, but must be one of {listed(classes)}."
        )
    return matches[0]
