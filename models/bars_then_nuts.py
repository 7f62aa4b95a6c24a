"""Search the models by BIC, then sample the weights of the best with NUTS."""

import argparse

import numpy as np

import bayesnet_select as bns
from bayesnet_select.data.examples import pima

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="a short run, to see that it works")
units, models, draws = (0, 1, 100) if parser.parse_args().quick else (3, 5, 1000)

(X, y), (X_test, y_test) = pima()
search = bns.BARSClassifier(max_hidden_units=units, random_state=0).fit(X, y)
print(search.models_.head().round(2))

lower, upper = search.predict_interval(X_test)
print(f"Mean width of a 90% interval, from the Laplace approximation: {np.mean(upper - lower):.2f}")

search.sample_best(
    models, draws=draws, tune=draws
)  # search.build_model(rank) gives any of them as a pm.Model
lower, upper = search.predict_interval(X_test)
print(f"With the uncertainty of the weights: {np.mean(upper - lower):.2f}")
print(f"Test errors: {(search.predict(X_test) != y_test).sum()} of {len(y_test)}")
