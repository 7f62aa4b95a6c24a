"""Classes, with the outputs as logits."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.scalar.math import Sigmoid
from pytensor.tensor.special import Softmax
from scipy.special import expit

from bayesnet_select.families.base import Family, Parameters, Task, Twin, Twins
from bayesnet_select.families.links import LOGIT


def categorical_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """The Bernoulli or categorical likelihood of class numbers ``y``, with ``net.output`` as logits.

    It is an observed variable; with ``row_weights`` it has to be a Potential.
    """
    return Categorical().add_to(
        name, net, y, row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


class Categorical(Family):
    name = kernel = "categorical"
    task: ClassVar[Task] = "classification"
    link = LOGIT
    shape_words = "boundary between the classes"
    accuracy_words = (
        "names the wrong class {score} of the time {interval}. "
        "Always naming the commonest class would be wrong {baseline} of the time."
    )

    def typed_target(self, y: np.ndarray, outputs: int) -> np.ndarray:
        classes = max(outputs, 2)
        if len(strange := y[~np.isin(y, np.arange(classes))]):
            raise ValueError(
                f"y holds {strange[0]:g}, but a network with outputs={outputs} takes the class numbers "
                f"0 to {classes - 1}. Renumber the classes, or set outputs to their number."
            )
        return y.astype(np.int64)

    def output_count(self, classes: int) -> int:
        return classes if classes > 2 else 1

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        return y[None] if outputs == 1 else y == np.arange(outputs)[:, None]

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        return pm.Bernoulli if output.ndim == 1 else pm.Categorical, {"logit_p": output}

    def twins(self) -> Twins:
        def of_softmax(form: Any, p: Any) -> Twin | None:
            is_by_row = getattr(form.parts(p)[0], "axis", None) in (-1, 1, (-1,), (1,))
            return Twin(Categorical(), form.offset_inside(p, Softmax)) if is_by_row else None

        return {
            pm.Bernoulli: lambda form, p: Twin(Categorical(), form.offset_inside(p, Sigmoid)),
            pm.Binomial: lambda form, n, p: Twin(Categorical(), form.offset_inside(p, Sigmoid), trials=n),
            pm.Categorical: of_softmax,
        }

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        if output.ndim == 1:
            return y * output - pt.softplus(output)
        chosen = pt.eq(pt.arange(output.shape[1])[:, None], y[None, :])
        return (chosen * pt.special.log_softmax(output.T, axis=0)).sum(axis=0)

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        if len(outputs) == 1:
            return expit(outputs[0] if column else -outputs[0])
        others = (np.exp(one - outputs[column]) for at, one in enumerate(outputs) if at != column)
        return 1.0 / sum(others, 1.0)

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        return np.log(np.maximum(self.mean(outputs, parameters)[np.arange(len(y)), :, y], 1e-12))

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        return (self.mean(outputs, parameters).cumsum(axis=-1)[..., :-1] < levels[:, None]).sum(axis=-1)

    def losses(
        self, y: np.ndarray, predictions: np.ndarray, plain: np.ndarray, shares: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {"error_rate": (predictions.argmax(axis=1) != y, plain.argmax(axis=1) != y)}
