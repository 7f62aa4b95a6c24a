"""Why a row gets its prediction: Shapley values against the training rows."""
