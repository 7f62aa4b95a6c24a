"""The user's options for a report: its title and notes, labels for names, and the curves to draw."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayesnet_select.data.grouping import as_list
from bayesnet_select.data.messages import quoted, suggestion
from bayesnet_select.report.formatting import name
from bayesnet_select.results.fit import Fit


@dataclass(frozen=True)
class ReportOptions:
    title: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    inputs: tuple[str, ...] | None = None

    @classmethod
    def checked(
        cls, fit: Fit, title: Any, labels: Any, notes: Any, inputs: Iterable[str] | None
    ) -> "ReportOptions":
        if not isinstance(labels, Mapping | None):
            raise ValueError(
                f"labels must map a name to its words, like {{'bili': 'bilirubin'}}; got {labels!r}."
            )
        labels = {str(key): str(words) for key, words in (labels or {}).items()}
        known = [*fit.table.index, *(fit.predictor.codings if fit.has_rows else ())]
        known += (
            [fit.record.target, *fit.record.target_names, *fit.record.encoder.inputs] if fit.record else []
        )
        known += fit.predictor.outputs if fit.has_rows and not fit.predictor.is_classifier else []
        for key in labels.keys() - set(known):
            raise ValueError(
                f"labels names {quoted(key)}, which is no input or target. {suggestion(key, known)}"
            )
        chosen = None if inputs is None else tuple(fit.predictor.coding(one).name for one in as_list(inputs))
        return cls(None if title is None else str(title), labels, tuple(map(str, as_list(notes))), chosen)

    def label(self, key: str) -> str:
        return self.labels.get(key, key)

    def unit(self, key: str) -> str:
        """Return the unit at the end of a label such as "bilirubin (mg/dl)", or an empty string."""
        found = re.search(r"\(([^()]+)\)$", self.labels.get(key, ""))
        return f" {found[1]}" if found else ""

    def applied_to(self, page: str) -> str:
        """Replace names by their labels throughout a page, in which every name is inside a ``bdi`` tag."""
        marked = {str(name(key)): str(name(words)) for key, words in self.labels.items()}
        return re.sub("(?s)<bdi>.*?</bdi>", lambda found: marked.get(found[0], found[0]), page)
