"""Prompt pairs that hold the same file are not independent, so they count as one unit."""

import numpy as np

from metrics.stats.arrays import Ints


def unit_of_each_pair(pairs: Ints, files: Ints, pair_count: int) -> Ints:
    """(pair_count,): the same number for pairs that a chain of files joins.

    `pairs` and `files` have shape (images,). A negative file is one that no other image has.
    """
    shared = (pairs >= 0) & (files >= 0)
    if not shared.any():
        return np.arange(pair_count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = pair_count + int(files.max()) + 1
    links = coo_array((np.ones(shared.sum()), (pairs[shared], pair_count + files[shared])), shape=(nodes, nodes))
    return np.asarray(connected_components(links, directed=False)[1][:pair_count], np.intp)


def unit_of_each_image(pairs: Ints, files: Ints, pair_count: int) -> Ints:
    """To use in place of `pairs`. An image with no pair stays negative."""
    units = np.append(unit_of_each_pair(pairs, files, pair_count), -1)
    return units[pairs]
