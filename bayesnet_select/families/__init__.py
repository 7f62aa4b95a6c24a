"""The families of outcomes, one to a file, and the registry from which every list of them comes."""

from typing import Any, TypeVar

from bayesnet_select.families.base import Family, Task
from bayesnet_select.families.categorical import Categorical
from bayesnet_select.families.gamma import Gamma
from bayesnet_select.families.gaussian import Gaussian
from bayesnet_select.families.negative_binomial import NegativeBinomial
from bayesnet_select.families.ordinal import Ordinal
from bayesnet_select.families.poisson import Poisson
from bayesnet_select.families.quantile import Quantile
from bayesnet_select.families.ranks import Ranks
from bayesnet_select.families.squared import Squared
from bayesnet_select.families.student import Student
from bayesnet_select.families.survival import Survival
from bayesnet_select.families.two_part import TwoPart

Kind = TypeVar("Kind", bound=type[Family])

# The first family of each task is its default, which "auto" keeps unless another does better.
_AMOUNTS = (Gaussian, Student, Gamma, Poisson, NegativeBinomial, Ranks, TwoPart)
_BUILT_IN = (Categorical, Squared, Ordinal, *_AMOUNTS, Survival)
FAMILIES: dict[Any, Family] = {kind.name: kind() for kind in _BUILT_IN}
_TERMS_ONLY: dict[Any, Family] = {
    Quantile.name: Quantile()
}  # These predict no y, so no estimator takes them.


def register(kind: Kind) -> Kind:
    """Offer a subclass of ``Family`` to the estimators, to "auto" and to the command line."""
    if kind.name is None or kind.name == "auto" or kind.name in FAMILIES | _TERMS_ONLY:
        raise ValueError(f"A family needs a name of its own, and {kind.name!r} is taken. Choose another.")
    FAMILIES[kind.name] = kind()
    return kind


def families_for(task: Task) -> list[Family]:
    """The registered families for one kind of target, with the default first."""
    return [family for family in FAMILIES.values() if family.task == task]


def family_named(name: str, **fields: Any) -> Family:
    if name not in (known := FAMILIES | _TERMS_ONLY):
        raise ValueError(
            f"There is no likelihood {name!r}. Upgrade, or import the module that registers it, "
            f"or use one of {list(FAMILIES)}."
        )
    return type(known[name])(**fields)
