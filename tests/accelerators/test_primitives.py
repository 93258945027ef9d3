"""Every primitive that the kernel takes, as it is compiled, against XLA's on the CPU and on awkward values.

Whole numbers, flags, infinities and NaN must be equal. So must a whole float that whole numbers gave, since code tests
those for equality, and so must the sign of a zero. Other floats may differ by rounding.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas

from jbandit.compiler import arithmetic, splitting
from jbandit.compiler.exactness import made_exact
from jbandit.compiler.splitting import Splitter, shaped
from jbandit.core import compiling, jaxprs
from jbandit.engine.kernel import launch
from jbandit.engine.kernel.threads import THREADS

from accelerators.compiled import needs_a_compiler, threads

TYPES = sorted(each.name for each in arithmetic.TYPES)
ROUNDINGS = 8  # by which two floats may differ


def awkward(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if "int" in dtype:
        ends = np.iinfo(dtype)
        values = 0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 100, 2**24 + 1, ends.max // 2, ends.max - 1, ends.max, ends.min + 1
        return np.array(sorted({*values, *(-each for each in values if ends.min), ends.min}), dtype)
    ends = np.finfo(dtype)
    sizes = (
        0,
        ends.tiny,
        1e-9,
        0.3,
        0.5,
        1 - ends.epsneg,
        1,
        1.5,
        2,
        2.5,
        3,
        4,
        5,
        7,
        8,
        9,
        10,
        13,
        20,
        27,
        49,
        64,
        1000,
    )
    sizes += 2.0**24 + 2, 2.0**31, 2.0**32, 2.0**63, 2.0**64, ends.max, np.inf
    return np.array([*sizes, *(-float(each) for each in sizes), np.nan], dtype)


def in_kernel(function, own, shared=()):
    """`function(*own, *shared)` by the kernel's means. A thread has a row of each of `own`, and a block of `shared`."""
    types = [jax.ShapeDtypeStruct(each.shape[1:], each.dtype) for each in (*own, *shared)]
    jaxpr, like = jax.make_jaxpr(made_exact(function), return_shape=True)(*types)
    count, like = len(own[0]), jax.tree.leaves(like)

    def packed(array):
        return launch._packed(jnp.moveaxis(array, 0, -1)[None])

    def body(threads, block, *refs):
        splitter, lanes = Splitter(threads), pallas.ds(block * THREADS, THREADS)
        numbers = [launch._loaded_lanes(ref, lanes, each) for ref, each in zip(refs, types[: len(own)], strict=False)]
        numbers += [launch._loaded_lanes(refs[i], block, types[i]) for i in range(len(own), len(types))]
        found = splitter.evaluate(jaxpr, shaped([*itertools.chain(*numbers)], types))
        for ref, array in zip(refs[len(types) :], found, strict=True):
            for row, number in enumerate(splitter.vectors([array])):
                ref[row, lanes] = launch._stored(number)

    outputs = [jnp.zeros((count, *each.shape), each.dtype) for each in like]
    inputs, packed_outputs = list(map(packed, (*own, *shared))), list(map(packed, outputs))
    found = threads().launch(body, -(-count // THREADS), inputs, packed_outputs)
    return [
        np.asarray(rows)[:, :count].T.reshape(each.shape).astype(each.dtype)
        for rows, each in zip(found, outputs, strict=True)
    ]


def astray(found, expected, from_whole, zeros_have_signs=True):
    if expected.dtype.kind != "f":
        return found != expected
    ends = np.finfo(expected.dtype)
    with np.errstate(all="ignore"):
        is_close = np.isclose(found, expected, ROUNDINGS * ends.eps, 2 * ends.tiny, equal_nan=True)
        is_whole = from_whole & (expected == np.round(expected)) & (abs(expected) >= 1) & (abs(expected) < 2**20)
    is_flipped = (found == 0) & (expected == 0) & (np.signbit(found) != np.signbit(expected))
    return ~is_close | (is_whole & (found != expected)) | (is_flipped & zeros_have_signs)


def _sorting_order(side):
    return lambda x, y: jnp.searchsorted(x[None], y, side, method="compare_all")


def _bits(x):
    return [lax.bitcast_convert_type(x, each) for each in TYPES if each[-2:] == x.dtype.name[-2:] and "int" in each]


BINARY = [
    "add",
    "and",
    "atan2",
    "div",
    "eq",
    "ge",
    "gt",
    "le",
    "lt",
    "max",
    "min",
    "mul",
    "ne",
    "or",
    "pow",
    "rem",
    "shift_left",
    "shift_right_arithmetic",
    "shift_right_logical",
    "sub",
    "xor",
]
SPECIAL = {
    **{name: getattr(lax, f"bitwise_{name}") for name in ("and", "or", "xor")},
    "not": lambda x, y: ~x,
    "add_any": lambda x, y: jax.vjp(lambda own: (own, own), x)[1]((x, y)),
    "bitcast_convert_type": lambda x, y: [*_bits(x), *(lax.bitcast_convert_type(each, x.dtype) for each in _bits(x))],
    "clamp": lambda x, y: (lax.clamp(y, x, x.dtype.type(3)), lax.clamp(x.dtype.type(1), x, y)),
    "convert_element_type": lambda x, y: [x.astype(each) for each in TYPES],
    "div": lambda x, y: (lax.div(x, y), jnp.where(y != 0, lax.div(x, y), x.dtype.type(7))),
    "integer_pow": lambda x, y: [lax.integer_pow(x, n) for n in (-3, -1, 0, 2, 5)[2 * (x.dtype.kind != "f") :]],
    "le_to": _sorting_order("right"),
    "lt_to": _sorting_order("left"),
    "one_minus_square": lambda x, y: jax.grad(jnp.tanh)(x * 0) * x,
    "pow": lambda x, y: (lax.pow(x, y), lax.pow(x, jnp.clip(y, -30, 30).astype(jnp.int32))),
    "round": lambda x, y: [lax.round(x, method) for method in lax.RoundingMethod],
}


@functools.cache
def function_of(name):
    """Whole numbers go on to be converted, since Mosaic can lose track of whether they have signs."""

    def function(x, y):
        found = jax.tree.leaves(
            SPECIAL[name](x, y) if name in SPECIAL else getattr(lax, name)(*(x, y)[: 1 + (name in BINARY)])
        )
        return found + [each.astype(np.float32) for each in found if each.dtype.kind in "iu"]

    return function


def is_taken(name, dtype):
    """Whether JAX has it for this type, and the kernel does not refuse it."""
    try:
        jaxpr = jax.make_jaxpr(function_of(name))(*[np.zeros((), dtype)] * 2)
    except (AttributeError, TypeError, ValueError):
        return False
    return name in jaxprs.primitives(jaxpr) and not (name == "rem" and "float" in dtype)


def faults_of(names, dtype):
    """Mosaic treats a thread's own numbers, a block's shared ones and constants differently, so it gets all three."""
    values = awkward(dtype)
    x, y = np.repeat(values, THREADS), np.tile(np.resize(values, THREADS), len(values))
    other, constants = np.random.default_rng(0).permutation(values), np.array([0, 2, -1 if values.min() else 40])

    def cases(x, y, shared, other):
        own = [(x, y), (shared, y), (shared, other)]
        fixed = [pair for each in np.unique(constants.astype(dtype)) for pair in ((x, each), (each, y))]
        return [(name, *pair) for name in names for pair in own + fixed * (name in BINARY)]

    def apply(*operands):
        return [function_of(name)(a, b) for name, a, b in cases(*operands)]

    found, faults = iter(in_kernel(apply, (x, y), (values, other))), {}
    for name, *pair in cases(x, y, x, np.repeat(other, THREADS)):
        a, b = (np.broadcast_to(each, x.shape) for each in pair)
        from_whole = (
            (a == np.round(a)) & ((2 * b.clip(-99, 99) % 1 == 0) | (name not in BINARY)) if "float" in dtype else True
        )
        for expected, ours in zip(map(np.asarray, _by_xla(function_of(name))(a, b)), found, strict=False):
            is_exact = from_whole & (name != "tanh")  # which is only rounded to 1
            for i in np.flatnonzero(astray(ours, expected, is_exact, name not in ("clamp", "max", "min"))):
                faults[name, a[i].item(), b[i].item() * (name in BINARY)] = ours[i].item(), expected[i].item()
    return faults


@functools.cache
def _by_xla(function):
    return jax.default_device("cpu")(compiling.jit(jax.vmap(function)))


@needs_a_compiler
@pytest.mark.parametrize("dtype", TYPES)
def test_arithmetic(dtype, float64):
    assert not faults_of([name for name in sorted(arithmetic.ELEMENTWISE) if is_taken(name, dtype)], dtype)


def at_whole_numbers(n):
    """How code finds the ends of its epochs, for n from 1 to 4,096."""
    k, base = (n - 1).astype(jnp.int32) % 32, jnp.floor(n / 32) / 2
    powers = [2.0**k, base**k, base ** k.astype(n.dtype), base**-k, jnp.exp2(k.astype(n.dtype))]
    logarithms = [jnp.log2(2.0**k), jnp.log2(n), jnp.log10(n), jnp.log(n) / jnp.log(2.0), jnp.log(n) / jnp.log(base)]
    return [*powers, *logarithms, jnp.sqrt(n), n**0.5, jnp.cbrt(n), lax.rsqrt(n), n / base, n / 3, n * 0.1]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("way", [pytest.param("kernel", marks=needs_a_compiler), "loop"])
def test_what_is_whole_on_a_cpu_is_whole_on_a_card(way, dtype):
    n = np.arange(1, 4097).astype(dtype)
    with jax.enable_x64(dtype == "float64"):
        found = (
            in_kernel(at_whole_numbers, [n]) if way == "kernel" else jax.jit(jax.vmap(made_exact(at_whole_numbers)))(n)
        )
        pairs = enumerate(zip(found, _by_xla(at_whole_numbers)(n), strict=True))
        faults = {
            place: n[astray(np.asarray(ours), np.asarray(theirs), True)].tolist() for place, (ours, theirs) in pairs
        }
    assert not {place: own for place, own in faults.items() if own}


def _key(i):
    return jax.random.fold_in(jax.random.key(i), 3)


def _written(x, i, *ways):
    return [getattr(x.at[place], way)(x[0]) for way in ways for place in (i, np.array([1]))]


def _halved(x):
    return lax.while_loop(lambda each: (abs(each) > 1) & (abs(each) < 100), lambda each: each // 2, x)


# Each takes an array of 3 by 4 and an index, which may be far out of range.
OF_ANY_TYPE = {
    "moves": lambda x, i: (
        jnp.tile(x.T, 2)[::-1],
        jnp.pad(x, 1, constant_values=x[0, 0]),
        jnp.split(x, 2, 1),
        jnp.roll(x, 1),
        jnp.stack(jnp.unstack(x), 1).ravel(),
        x[np.array([2, 0])],
    ),
    "reads": lambda x, i: (
        x[i],
        x[i, i],
        x.at[i].get(mode="fill"),
        x[:, jnp.stack([i, -i])],
        lax.dynamic_slice(x, (i, i), (1, 1)),
    ),
    "writes": lambda x, i: (*_written(x, i, "set", "min", "max"), lax.dynamic_update_slice(x, x[:1, :1], (i, i))),
    "reductions": lambda x, i: (x.sum(0), x.max(), x.min(1), x.prod(1), x.argmin(1), x.argmax(0), x.any(0), x.all(1)),
    "running": lambda x, i: (x.cumsum(1), x.cumprod(0), lax.cummax(x + 0, 0, reverse=True), lax.cummin(x + 0, 1)),
    "branches": lambda x, i: (
        lax.switch(i, [jnp.flip, jnp.copy, jnp.zeros_like], x[0]),
        lax.select_n(jnp.clip(i, 0, 2), *x),
    ),
}
OF_NUMBERS = {
    "sorting": lambda x, i: (jnp.sort(x), jnp.argsort(x, axis=0), jnp.searchsorted(jnp.sort(x[0]), x[1, 0])),
    "sums": lambda x, i: _written(x, i, "add", "multiply"),
    "products": lambda x, i: x @ x.T,
    "loops": lambda x, i: lax.scan(lambda a, b: (a + b, a), x[0], x, reverse=True),
}
# These round in their own ways, and may spread NaN further than a library does.
ROUNDED = {
    "solves": lambda x, i: (
        jnp.linalg.solve(x[:, :3] + 9 * jnp.eye(3), x[:, 3]),
        jnp.linalg.cholesky(x @ x.T + jnp.eye(3)),
    ),
    "draws": lambda x, i: (
        jax.random.normal(jax.random.split(_key(i))[1], (2,)),
        jax.random.randint(jax.random.wrap_key_data(jax.random.key_data(_key(i))), (), -7, i),
        jax.random.gamma(_key(i), jnp.nan_to_num(abs(x[0, 0]), posinf=1e6)),
    ),
}
OF_WHOLE_NUMBERS = {"uneven loops": lambda x, i: jax.vmap(_halved)(abs(x[0]))}


def _arrays(dtype, count=4 * THREADS):
    """Floats whose sums are exact in any order."""
    rng, floats = np.random.default_rng(0), [0, -0.0, 1, -1, 2, -3, 0.5] * 4 + [np.inf, -np.inf, np.nan]
    indices = rng.choice([*range(-5, 6), -(2**31), 2**31 - 1], count).astype(np.int32)
    return rng.choice(np.array(floats, dtype) if "float" in dtype else awkward(dtype), (count, 3, 4)), indices


def functions_for(dtype):
    return OF_ANY_TYPE | (OF_NUMBERS if dtype != "bool" else {}) | (OF_WHOLE_NUMBERS if "int" in dtype else {})


@needs_a_compiler
@pytest.mark.parametrize("dtype", TYPES)
def test_arrays(dtype, float64):
    def everything(x, i):
        found = {name: jax.tree.leaves(function(x, i)) for name, function in functions_for(dtype).items()}
        return {
            name: own + [each.astype(float) for each in own if each.dtype.kind == "i"] for name, own in found.items()
        }

    expected = jax.tree.leaves_with_path(_by_xla(everything)(*_arrays(dtype)))
    pairs = zip(in_kernel(everything, _arrays(dtype)), expected, strict=True)
    assert not [path for ours, (path, theirs) in pairs if astray(ours, np.asarray(theirs), True, False).any()]


@needs_a_compiler
@pytest.mark.parametrize("name", ROUNDED)
def test_solves_and_draws(name, float64):
    x, i = _arrays("float64")
    for ours, theirs in zip(in_kernel(ROUNDED[name], (x, i)), _by_xla(ROUNDED[name])(x, i), strict=True):
        is_finite = np.isfinite(x).all(axis=(1, 2)) | (name == "draws")
        np.testing.assert_allclose(ours[is_finite], theirs[is_finite], rtol=1e-9, atol=1e-12)
        assert not np.isfinite(ours.reshape(len(x), -1)[np.isnan(theirs).reshape(len(x), -1).any(1)]).all(1).any()


def test_every_primitive_that_the_kernel_takes_is_compared(float64):
    functions, like = functions_for("int32") | ROUNDED, _arrays("float64", 1)
    compared = {name for name in arithmetic.ELEMENTWISE if any(is_taken(name, each) for each in TYPES)}
    compared = compared.union(
        *(jaxprs.primitives(jax.make_jaxpr(each)(like[0][0], like[1][0])) for each in functions.values())
    )
    reached_by_rewrites, lacked_by_some_jax = {"threefry2x32"}, {"le_to", "lt_to", "log2", "one_minus_square", "tile"}
    assert splitting.TAKEN - compared - lacked_by_some_jax == reached_by_rewrites
