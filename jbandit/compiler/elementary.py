"""The functions that `jax.random` spends its time in, restated in plain arithmetic.

Mosaic GPU lacks `erf_inv`. On a CPU in float64, XLA's inverse error function is one long chain of dependent steps,
and before JAX 0.12 it takes logarithms one by one.
"""

import functools
import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.polynomial import Chebyshev, Polynomial, chebyshev

from jbandit.core.choice import once

Unary = Callable[[Array], Array]

_FRACTION_BITS, _ROOT_HALF = 52, np.sqrt(0.5).view(np.int64)
_ATANH_SERIES = [2 / power for power in range(3, 23, 2)]
_SHIFT, _DEGREES = 8.0, {"float32": 13, "float64": 35}


def log(x: Array) -> Array:
    """In float64. For x = 2ⁿ(1 + f) and s = f/(2 + f), it is n·ln 2 + 2·atanh(s), in which 2s = f − fs."""
    bits = lax.bitcast_convert_type(x, np.int64)
    power = (bits - _ROOT_HALF) >> _FRACTION_BITS
    f = lax.bitcast_convert_type(bits - (power << _FRACTION_BITS), np.float64) - 1
    s = f / (2 + f)
    value = power.astype(np.int32) * math.log(2) + (f - s * (f - s * s * _polynomial(_ATANH_SERIES, s * s)))
    return jnp.where(x > 0, jnp.where(x < np.inf, value, x), jnp.where(x == 0, -np.inf, np.nan))


def log1p(x: Array) -> Array:
    """The logarithm of the rounded sum, corrected for that rounding."""
    total = jnp.maximum(1 + x, -1)  # which keeps a compiler from cancelling the 1s below
    return log(total) + jnp.where(abs(x) < 1, (x - (total - 1)) / total, 0)


def erf_inv(x: Array, log: Unary = lax.log, rsqrt: Unary = lax.rsqrt, pause: Unary = lambda x: x) -> Array:
    """x times a polynomial in 1/√(8 − ln(1 − x²)). On a CPU, a `pause` halves its chain of dependent steps."""
    fitted = _fitted_erf_inv(x.dtype.name)
    offset, scale = map(float, fitted.mapparms())
    place = pause(offset + scale * rsqrt(_SHIFT - log((1 - x) * (1 + x))))
    return x * jnp.where(abs(x) == 1, np.inf, _polynomial(list(map(float, fitted.coef)), place))


@functools.cache
def _fitted_erf_inv(dtype: str) -> Polynomial:
    from scipy import special  # slow to import

    ends = np.array([_SHIFT - math.log(np.finfo(dtype).eps), _SHIFT]) ** -0.5
    nodes = ends.mean() + np.ptp(ends) / 2 * chebyshev.chebpts1(400)
    depth = nodes**-2 - _SHIFT
    x = np.sqrt(-np.expm1(-depth))
    ratios = np.where(x < 0.5, special.erfinv(x), special.erfcinv(np.exp(-depth) / (1 + x))) / x
    fitted = Polynomial([0], ends)
    for _ in range(2):  # the second fit mends the rounding of the first
        fitted += Chebyshev.fit(nodes, ratios - fitted(nodes), _DEGREES[dtype], ends).convert(ends, Polynomial)
    return fitted


def _polynomial(coefficients: Sequence[float | Array], x: Array) -> Array:
    """By Estrin's scheme, whose steps do not wait for each other."""
    pairs = [low + high * x for low, high in zip(coefficients[::2], coefficients[1::2], strict=False)]
    rest = pairs + list(coefficients[2 * len(pairs) :])
    return pairs[0] if len(rest) == 1 else _polynomial(rest, x * x)


def _root(x: Array) -> Array:
    """`sqrt`, in a form that XLA does not turn into `rsqrt` when it is divided by."""
    return lax.max(lax.sqrt(x), np.asarray(-1, x.dtype))


def _inverse_root(x: Array) -> Array:
    return jnp.where(x >= 0, 1 / _root(x), jnp.nan)  # XLA would merge a bare division with the next, and lose NaN


@functools.cache
def quicker_forms(dtype: np.dtype) -> dict[str, Unary]:
    """By the name of a primitive, on this CPU."""
    if dtype != np.float64:
        return {}
    has_estimates = any(
        name in ("AVX512F", "X86_V4") for name in np.show_config("dicts")["SIMD Extensions"].get("found", ())
    )
    # Without AVX-512's estimate, XLA's `rsqrt` keeps a whole loop from being vectorised.
    roots: dict[str, Unary] = {} if has_estimates else {"sqrt": _root, "rsqrt": _inverse_root}
    own: dict[str, Unary] = {} if jax.__version_info__ >= (0, 12) else {"log": log, "log1p": log1p}
    own["erf_inv"] = functools.partial(
        erf_inv, log=own.get("log", lax.log), rsqrt=roots.get("rsqrt", lax.rsqrt), pause=once
    )
    return roots | {name: lambda x, form=form: once(form(x)) for name, form in own.items()}  # type: ignore[misc]
