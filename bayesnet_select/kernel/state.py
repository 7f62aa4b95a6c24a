"""The arrays that the kernel reads and writes.

A connection runs from a *source* (the bias, the columns, then the units) to a *target* (the units, then the
outputs). It is *live* if its indicator is on. An array over the data has a *line* for each source or target,
so that loops run along the data's rows. Those are padded with rows of weight 0 to a multiple of
``ROW_BLOCK``.
"""

from typing import Any, NamedTuple

import numpy as np

HIDDEN_LAYER, SHORTCUT_LAYER, OUTPUT_LAYER, BIAS_LAYER = range(4)
COLLAPSED_MOVES = ("shortcut", "grow", "link", "swap", "step", "handover", "batch")
PAPER_MOVES = ("birth", "death", "metropolis")
MOVES = ("gradient", "flip", "unit", "exchange", "rescale", "fold", *COLLAPSED_MOVES, *PAPER_MOVES)
GRADIENT, FLIP, UNIT, EXCHANGE, RESCALE, FOLD = range(6)
SHORTCUT, GROW, LINK, SWAP, STEP, HANDOVER, BATCH, BIRTH, DEATH, METROPOLIS = range(6, len(MOVES))
ROW_BLOCK = 32
ROWS_IN_CACHE = 1024  # Sums in single precision also lose little over so many rows.
EFFECTS = 4  # A cluster has at most this many random effects: its intercept, and then its slopes.

# These scalars change while a replica is being moved. An input is "in" if it has a live connection.
STATUS = np.dtype(
    [(name, np.int64) for name in ("size", "units", "free_in", "forced_in", "columns_in", "leapfrogs")]
    + [(name, np.float64) for name in ("log_likelihood", "beta", "prior_beta", "step_size")]
    + [("tied", np.float64)]  # the share of a change in the output that the clusters' intercepts absorb
    + [("attention_out", np.float64)]  # the total attention of the columns whose input is out
    + [("log_odds", np.float64)]  # the total of ``Prior.by_input`` over the inputs that are in
    + [("is_tuning", np.int64), ("reaching", np.int64), ("basis_size", np.int64)]
    + [("standing_in", np.int64)]  # 1 + the output whose stand-in is taking the family's place, or 0
    + [("is_precise", np.int64)]  # whether the basis's products are summed in double precision
    + [("ridge", np.float64)]  # the share by which the Gram matrix's diagonal is raised
    + [("batch", np.float64)]  # the mean number of collapsed moves that the likelihood confirms at once
    # These describe the newcomer, a function that may join a basis.
    + [(f"new_{name}", np.float64) for name in ("pull", "square", "mean", "precision")]
)


class Table(NamedTuple):
    """The data, in single or double precision."""

    X: np.ndarray  # (1 + columns, rows), starting with a line of ones
    y: np.ndarray  # (lines, rows): the outcome, and any other row data of the family
    weight: np.ndarray  # (rows,)


class Forward(NamedTuple):
    """One evaluation of the network on the data."""

    table: Table
    pre: np.ndarray  # (units, rows): the units' weighted sums, or one line for all if no move rereads them
    activation: np.ndarray  # (units, rows)
    output: np.ndarray  # (outputs, rows)
    slope: np.ndarray  # (outputs, rows) float32: the derivative of the log-likelihood by each output
    curve: np.ndarray  # (outputs, rows) float32: an estimate of minus the second derivative, for proposals
    term: np.ndarray  # (rows,): each row's unweighted log-likelihood, up to a constant in the outputs
    spare: np.ndarray  # (outputs + 3, rows): scratch space
    shifted: np.ndarray  # (outputs, rows): the outputs plus any offset or clusters' effects; else empty


class Graph(NamedTuple):
    """All the possible connections, and the inputs to which their columns belong."""

    units: int
    outputs: int
    fan_in: int  # 1 + columns, which is also the first unit's number as a source
    first: np.ndarray  # each target's first connection, and then the total
    layer: np.ndarray  # each connection's layer
    input_of: np.ndarray  # each source's input; unused for the bias
    widths: np.ndarray  # the distinct numbers of columns in an input
    width_class: np.ndarray  # each input's place in ``widths``
    forced: np.ndarray  # whether each input must be in
    pinned: np.ndarray  # whether each connection must be on
    n_forced: int  # the number of those inputs and those connections together
    direction: np.ndarray  # for each source but the units, 1 if the main outputs must rise with it, -1 or 0
    monotone: np.ndarray  # the sources that have a direction
    main_outputs: int  # the number of outputs, from the first, that follow the directions
    neighbours: np.ndarray  # each source's most correlated other columns, as sources
    attention: np.ndarray  # each input's chance of being offered entry in a sweep
    all_attention: float  # the total attention of all columns
    columns: np.ndarray  # the columns as sources, sorted by their input
    first_column: np.ndarray  # each input's first place in ``columns``, and then the total


class Prior(NamedTuple):
    """The log prior of a structure as tables over its counts, and the weight variances' inverse gammas."""

    by_size: np.ndarray
    by_inputs: np.ndarray
    by_units: np.ndarray
    by_width: np.ndarray
    by_link: np.ndarray
    by_reach: np.ndarray
    column_density: np.ndarray
    biases_always_on: bool
    density: float
    by_input: np.ndarray
    min_size: int
    learn_variance: bool
    variance_shape: np.ndarray
    variance_scale: np.ndarray


class Effort(NamedTuple):
    """How often each move is tried in one turn of a replica."""

    collapsed_moves: int = 0  # in a sweep over one output
    collapsed_sweeps: int = 1
    # These are the shares of the moves on shortcuts, whole units and links, of swaps and of steps. Redraws
    # have the rest.
    collapsed_shares: tuple[float, float, float, float, float] = (0.2, 0.2, 0.2, 0.05, 0.3)
    handovers: int = 0
    least_step: float = 0.03  # of a unit's incoming weights, in their prior's standard deviations
    gradient_moves: int = 0
    gradient_share: float = 1.0  # the share of the turns in which those and the rescales are made
    flip_sweeps: int = 0
    flip_share: float = 1.0  # the share of the connections that a sweep considers
    unit_moves: int = 0
    birth_share: float = 0.5  # the share of the unit moves that are births
    exchanges: int = 0
    rescales: int = 0
    sharpenings: int = 0
    folds: int = 0
    paper_moves: int = 0
    block_size: int = 50
    rounds: int = 1  # the turns that every replica takes in one draw, each followed by swaps
    fills_weights: bool = True  # whether a draw's switched-off weights are drawn from their prior


class Counts(NamedTuple):
    """Tallies of the live connections, from which the prior of a change is found in constant time."""

    entering: np.ndarray  # the connections into each target
    leaving: np.ndarray  # the connections out of each unit
    by_input: np.ndarray  # the connections out of each input
    into_units: np.ndarray  # those of them that enter units
    reaching: (
        np.ndarray
    )  # a list of the inputs that have any of those, in its first ``status.reaching`` places
    inputs_by_width: np.ndarray  # the inputs that are in, for each width class
    links_by_width: np.ndarray  # the connections of those inputs


class LiveList(NamedTuple):
    """The live connections, listed by target, with room for a Hamiltonian move on their weights."""

    first: np.ndarray  # each target's first place in the list, and then the total
    source: np.ndarray
    connection: np.ndarray
    saved: np.ndarray  # the weights before the move
    momentum: np.ndarray
    gradient: np.ndarray  # the gradient of the log-likelihood
    position: np.ndarray
    precision: np.ndarray  # the precision of the tempered prior
    step_scale: np.ndarray  # the inverse square root of each weight's mass
    knee: np.ndarray  # the signed width of the softplus that keeps a weight from crossing 0, or else 0


class Candidate(NamedTuple):
    """A unit that is about to be born or to die. The last five fields have an entry for each output."""

    known: np.ndarray  # the columns whose input is in, as sources
    sources: np.ndarray  # the sources that enter the unit
    incoming: np.ndarray  # their weights
    feeds: np.ndarray  # whether the unit is connected to the output
    outgoing: np.ndarray  # that connection's weight
    shift: np.ndarray  # the unit's mean activation, if the output's bias absorbs it
    mean: np.ndarray  # the mean and the precision of the outgoing weight's proposal
    precision: np.ndarray


class Basis(NamedTuple):
    """The functions in which one output is linear, and their weights' posterior under the stand-in."""

    source: np.ndarray
    weight: np.ndarray  # the current weights
    pull: np.ndarray  # each function's product with the stand-in's pull
    gram: np.ndarray  # the functions' products with each other, under the stand-in's precision
    mean: np.ndarray
    covariance: np.ndarray


class StandIn(NamedTuple):
    """The Gaussian stand-in for one output's likelihood, and room to work with it. Lines are float32."""

    centre: np.ndarray  # (2, outputs, rows): the mean and the variance of the outputs in the warm-up
    pull: np.ndarray  # (rows,)
    line: np.ndarray  # (rows,): the activation of the candidate unit
    boost: np.ndarray  # how many rows each sampled row stands for in the precision
    picked: np.ndarray  # (2, sampled rows): those rows and their clusters, if sketches have clusters' means
    curve: np.ndarray  # for the sampled rows, or for all if they depend on each other
    sketch: np.ndarray  # the line as the precision sees it, which the next five are too; see ``stand_in.py``
    columns: np.ndarray
    units: np.ndarray  # each unit's activation
    kept_units: np.ndarray  # the same before the batch
    weighted: np.ndarray  # the precision times a sketch
    lean: np.ndarray  # the precision times the centre
    base: np.ndarray  # the slope at an output of 0, where rows depend on each other
    origin: np.ndarray  # float64: what is added to the output there; empty if the rows are independent
    products: np.ndarray  # a newcomer's products with the basis
    direction: np.ndarray  # its regression on the basis
    leaving: np.ndarray  # the covariances of a function that leaves it
    changed: np.ndarray  # whether the batch has changed each target
    kept_weights: np.ndarray
    kept_on: np.ndarray


class External(NamedTuple):
    """A likelihood outside the kernel, as a C function that reads ``output`` and writes ``slope``."""

    address: int
    output: np.ndarray
    slope: np.ndarray


class Linear(NamedTuple):
    """The coefficients that ``linear.py`` ties to the network. Their design has a few slots in each row."""

    output: np.ndarray  # (slots,): the output to which each slot is added
    place: np.ndarray  # (slots, rows): the coefficient in the slot
    factor: np.ndarray  # (slots, rows): what it is multiplied by
    weighted: np.ndarray  # (slots, rows): that factor times the row's curvature
    covariance: np.ndarray  # the coefficients' covariance, if the rows were Gaussian
    anchor: np.ndarray  # (coefficients,), as are the rest
    pull: np.ndarray  # the slope of their Normal log prior before they change
    precision: np.ndarray  # that prior's precision
    change: np.ndarray  # their change at the last evaluation
    sums: np.ndarray  # scratch space
    moved: np.ndarray  # scratch space


class Drift(NamedTuple):
    """The effects of clusters that are blocks of time. Without a drift, there are no blocks here."""

    gaps: np.ndarray  # the time from each block to the next, which is infinite for the last
    log_memory: tuple[float, float]  # the mean and the standard deviation of the log memory's Normal prior
    weighted: np.ndarray  # each row's curvature, as the tie takes it
    information: np.ndarray  # the sum of that in each block
    diagonal: np.ndarray  # the diagonal of the prior's precision matrix
    link: np.ndarray  # minus its entry between each block and the next
    inverse: np.ndarray  # the inverse of D, where L D L' is the posterior's precision matrix
    carry: np.ndarray  # minus the entries below L's diagonal
    pull: np.ndarray  # a solve's right-hand side, after the forward pass
    sums: np.ndarray  # scratch space
    curve: np.ndarray  # each block's curvature at the current or the proposed drift
    anchor: np.ndarray  # (outputs, blocks), as are the rest: what is held fixed while the network moves
    effects: np.ndarray  # the drift at the last evaluation
    proposed: np.ndarray
    surrogate: np.ndarray  # the surrogate data of ``drift_moves.py``, times their precision
    residuals: np.ndarray


class Clusters(NamedTuple):
    """The random effects. A cluster's rows lie side by side, and ``clusters/tie.py`` explains the anchor."""

    first: np.ndarray  # each cluster's first row, and then the total
    design: np.ndarray  # (rows, EFFECTS): what each effect multiplies, which is 0 for unused effects
    between: np.ndarray  # the share of each source's sum of squares that lies between clusters
    used: int  # the number of effects in use
    outputs: int  # the number of outputs, from the first, to which effects are added
    prior_scale: float  # the scale of the half-normal prior on the effects' standard deviations
    parameters: np.ndarray  # those standard deviations, and then the effects as (effect, cluster, output)
    precision: np.ndarray  # (EFFECTS,): the precision of the effects' prior
    weighted: np.ndarray  # the design, times each row's curvature
    inverse: np.ndarray  # (clusters, EFFECTS, EFFECTS): the effects' covariance, if the rows were Gaussian
    anchor: np.ndarray  # (outputs, clusters, EFFECTS): what is held fixed while the network moves
    effects: np.ndarray  # (outputs, clusters, EFFECTS): the effects at the last evaluation
    step: np.ndarray  # each cluster's proposed change
    drift: Drift  # with a drift, ``parameters`` holds its scale, its memory, and then it as (output, block)


class Hooks(NamedTuple):
    """The addresses of functions that are compiled apart from the kernel, or 0 where there is none."""

    rows: tuple[int, int] = (0, 0)  # the row function with any offset or clusters, for float32 and float64
    family_rows: tuple[int, int] = (0, 0)  # the family's bare row function
    derive: int = 0
    draw_parameters: int = 0
    tie: int = 0
    release: int = 0
    paper_move: int = 0


class Workspace(NamedTuple):
    """One replica, unpacked to be moved. Nothing in it outlives the replica's turn."""

    hooks: Hooks
    parameters: np.ndarray  # the family's sampled parameters, its given ones, and its priors' constants
    derived: np.ndarray  # what the family computes from its parameters once, and not in every evaluation
    clusters: Clusters
    graph: Graph
    prior: Prior
    effort: Effort
    status: Any  # a record of dtype STATUS
    weights: np.ndarray  # every connection's weight, which is zero where it is off
    on: np.ndarray  # every connection's indicator
    variance: np.ndarray  # the prior variance of each layer's weights
    stream: np.ndarray  # the state of the random number generator
    counts: Counts
    live: LiveList
    candidate: Candidate
    stand_in: StandIn
    basis: Basis
    kept: Basis  # the basis before the batch
    now: Forward  # the current weights' evaluation, in float64
    trial: Forward  # a proposal's evaluation, in float64
    rough: Forward  # an evaluation in float32, which shapes proposals and never decides them
    slabs: Table  # the float32 data in blocks of rows, so that a gradient's work stays in the CPU's cache
    slab: Forward  # room to evaluate one such block
    pull: np.ndarray  # (2, 2, rows) float32: the slope and the curvature at one target, now and in a trial
    external: External
    linear: Linear
    tried: np.ndarray  # the number of proposals of each move
    accepted: np.ndarray


class Replicas(NamedTuple):
    """The state that persists between draws, with one line for each replica."""

    weights: np.ndarray
    on: np.ndarray
    variance: np.ndarray
    parameters: np.ndarray  # the family's sampled parameters, and then the clusters'
    stream: np.ndarray
    log_likelihood: np.ndarray
    tempered: np.ndarray  # the part of the log density that beta multiplies


class Tuning(NamedTuple):
    """What the warm-up adapts on each rung, and the tallies from which it does so."""

    step_size: np.ndarray
    leapfrogs: np.ndarray
    batch: np.ndarray
    centre: np.ndarray  # the stand-in's
    averaged: np.ndarray  # the number of draws that the centre has averaged
    tried: np.ndarray  # (rung, move)
    accepted: np.ndarray


class Draws(NamedTuple):
    """The record of the cold replica, with one line for each draw."""

    weights: np.ndarray
    on: np.ndarray
    variance: np.ndarray
    parameters: np.ndarray
    energy: np.ndarray  # minus the log density of the data, the structure and the live weights
    acceptance: np.ndarray  # (draw, move)
    ladder: np.ndarray  # the numbers that ``ladder.describe`` writes
