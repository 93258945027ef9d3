"""Check and measure a polytope with linear programs, once, when it is built."""

import math
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection
from scipy.spatial.distance import pdist

from jbandit.errors import InputError

_MOST_VERTICES = 5000
_INFEASIBLE = 2
_FLAT = "Ax ≤ b is flat: it has no interior. Remove the equality by eliminating a variable, or use the simplex domain."


def survey(normals: np.ndarray, offsets: np.ndarray) -> dict[str, Any]:
    """The derived fields of the polytope normals @ x ≤ offsets, for unit normals."""
    dim = normals.shape[1]
    # The solver's tolerances are absolute, so every program is scaled to about unit size.
    scale = np.median(np.abs(offsets[offsets != 0])) if offsets.any() else 1.0
    if linprog(np.zeros(dim), normals, offsets / scale, bounds=(None, None)).status == _INFEASIBLE:
        raise InputError("no point satisfies Ax ≤ b. Check the signs in A and b.")
    corners = scale * np.array([_range(axis, normals, offsets / scale) for axis in range(dim)]).T
    middle, size = corners.mean(axis=0), np.ptp(corners, axis=0).max()
    if size <= 0:
        raise InputError(_FLAT)
    center = middle + size * _chebyshev_center(normals, (offsets - normals @ middle) / size)
    slacks, extent = offsets - normals @ center, corners - center
    hull = _vertices(normals, slacks)
    outer_radius = np.linalg.norm(np.abs(extent).max(axis=0, keepdims=True) if hull is None else hull, axis=1)
    return {
        "center": center,
        "normals": normals,
        "slacks": slacks,
        "hull": hull,
        "extent": extent,
        "inner_radius": float(slacks.min()),
        "outer_radius": float(outer_radius.max()),
        "diameter": float(pdist(extent if hull is None else hull).max()),
    }


def _range(axis: int, normals: np.ndarray, offsets: np.ndarray, bounds: Any = (None, None)) -> list[float]:
    ends = []
    for sign, side in ((1, "below"), (-1, "above")):
        solution = linprog(sign * np.eye(normals.shape[1])[axis], normals, offsets, bounds=bounds)
        if not solution.success:
            raise InputError(f"Ax ≤ b is unbounded. Add a face that limits x[{axis}] from {side}.")
        ends.append(solution.x[axis])
    return ends


def _chebyshev_center(normals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The centre of the largest inscribed ball. Where it can slide, each coordinate in turn is centred."""
    dim = normals.shape[1]
    with_radius = np.c_[normals, np.ones(len(normals))]
    radius = linprog(-np.eye(dim + 1)[dim], with_radius, offsets, bounds=(None, None)).x[dim]
    if radius < 1e-7:
        raise InputError(_FLAT)
    bounds: list[Any] = [(None, None)] * dim
    for axis in range(dim):
        bounds[axis] = (np.mean(_range(axis, normals, offsets - radius * (1 - 1e-9), bounds)),) * 2
    return np.array(bounds)[:, 0]


def _vertices(normals: np.ndarray, slacks: np.ndarray) -> np.ndarray | None:
    """The vertices, unless McMullen's upper bound says that there may be too many."""
    faces, dim = normals.shape
    most = math.comb(faces - (dim + 1) // 2, dim // 2) + math.comb(faces - dim // 2 - 1, (dim - 1) // 2)
    if dim == 1 or most > _MOST_VERTICES:
        return None
    return HalfspaceIntersection(np.c_[normals, -slacks], np.zeros(dim)).intersections
