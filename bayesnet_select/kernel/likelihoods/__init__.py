"""A module for each family, which gives the log-likelihood and its derivatives by the network's outputs.

A family's ``kernel`` names one of these modules, or with a dotted name any other. It has these functions,
each decorated with ``kernel.compile.inner``:

- ``rows(w, f, exact)`` reads ``f.output`` and ``f.table``, and sets ``f.slope`` for every output. If
  ``exact``, it also sets ``f.curve`` and ``f.term``, and returns the log-likelihood. All but ``f.term``
  include the rows' weights. The padding rows have y = 0 and weight 0, and their results must be finite.
- ``derive(w)`` is optional. It fills ``w.derived`` whenever ``w.parameters`` change, and returns any float.
- ``draw_parameters(w)`` is optional. It moves the sampled ``w.parameters``, as a rule with ``slice_sample``,
  and returns the log-likelihood.
"""
