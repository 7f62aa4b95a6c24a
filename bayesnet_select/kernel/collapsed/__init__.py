"""Moves under which an output's weights all adjust to make up for a change in the structure.

An output is linear in its *basis*: the bias, the shortcuts and the units that feed it. ``stand_in.py``
replaces the likelihood by a Gaussian, under which those weights can be integrated out (``basis.py``). The
proposals in ``moves.py`` are judged under that alone, which is cheap. After a batch of them, ``sweep.py``
lets the true likelihood accept or reject them all. This is the surrogate transition method, a form of delayed
acceptance. It is exact however poor the stand-in is.
"""
