"""Coefficients of the user's own linear terms, such as random intercepts, that follow the network.

They are tied to it as ``clusters/tie.py`` ties the effects of a built-in term. With A their design and W the
rows' weights, ``change + covariance @ A' W output`` is held at ``anchor`` while the network moves.
"""

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.vectors import dot, fill


@inner
def follow(w: Workspace, f: Forward) -> float:
    """Add the coefficients' change to ``f.shifted``, and return the change in their log prior."""
    linear, sums, change, log_prior = w.linear, w.linear.sums, w.linear.change, 0.0
    fill(sums, 0.0)
    for slot in range(len(linear.output)):
        output, place, weighted = f.shifted[linear.output[slot]], linear.place[slot], linear.weighted[slot]
        for i in range(len(place)):
            sums[place[i]] += weighted[i] * output[i]
    for j in range(len(change)):
        change[j] = linear.anchor[j] - dot(linear.covariance[j], sums)
        log_prior += change[j] * (linear.pull[j] - 0.5 * linear.precision[j] * change[j])
    for slot in range(len(linear.output)):
        output, place, factor = f.shifted[linear.output[slot]], linear.place[slot], linear.factor[slot]
        for i in range(len(place)):
            output[i] += factor[i] * change[place[i]]
    return log_prior


@inner
def pull_back(w: Workspace, f: Forward) -> None:
    """Add to ``f.slope`` the part that acts through the coefficients. It must come after ``follow``."""
    linear, sums, moved = w.linear, w.linear.sums, w.linear.moved
    for j in range(len(sums)):
        sums[j] = linear.pull[j] - linear.precision[j] * linear.change[j]
    for slot in range(len(linear.output)):
        slope, place, factor = f.slope[linear.output[slot]], linear.place[slot], linear.factor[slot]
        for i in range(len(place)):
            sums[place[i]] += factor[i] * slope[i]
    for j in range(len(sums)):
        moved[j] = dot(linear.covariance[j], sums)
    for slot in range(len(linear.output)):
        slope, place, weighted = f.slope[linear.output[slot]], linear.place[slot], linear.weighted[slot]
        for i in range(len(place)):
            slope[i] -= weighted[i] * moved[place[i]]
