"""Generated JAX expressions on awkward values give, in the loop's lanes, what plain JAX gives for each run."""

import functools

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jbandit.compiler.lanes import Layout, over_lanes
from jbandit.core import compiling

from laws.parts import each, seeded

LANES, STEPS = 96, 8
FLOATS = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -3.5, 100.0, 1e-30, -1e30, np.inf, -np.inf, np.nan]
WHOLE_TYPES = [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64]
MODES = ["clip", "fill"]


def awkward_whole(rng, dtype, shape):
    ends = np.iinfo(dtype)
    return np.array(
        [ends.min, ends.max, *np.array([-200, -7, -2, -1, 0, 0, 1, 1, 2, 3, 5, 127, 130]).astype(dtype)], dtype
    )[rng.integers(15, size=shape)]


def moves(rng):
    """Functions of a matrix, another, an index that differs between runs and one that does not. None rounds."""
    mode, axis, wraps = rng.choice(MODES), int(rng.integers(2)), bool(rng.integers(2))
    options = {"mode": mode, "wrap_negative_indices": wraps}
    sliced = {"allow_negative_indices": wraps}
    return [
        lambda a, b, i, k: a.at[i].get(**options)[None],
        lambda a, b, i, k: a.at[:, i].get(**options)[:, None],
        lambda a, b, i, k: a.at[i, k].get(**options)[None, None],
        lambda a, b, i, k: a.at[jnp.stack([i, k, i])].get(**options),
        lambda a, b, i, k: jnp.take_along_axis(a, jnp.broadcast_to(i, (1, a.shape[1])), 0),
        lambda a, b, i, k: lax.dynamic_slice(a, (i, k), (1, a.shape[1] - 1), **sliced),
        lambda a, b, i, k: lax.dynamic_slice(a, (k, i), (a.shape[0] - 1, 1), **sliced),
        lambda a, b, i, k: lax.dynamic_slice(a, (i, i), (2, 2), **sliced),
        # XLA itself writes out of bounds along an axis that is longer than its index can count.
        lambda a, b, i, k: lax.dynamic_update_slice(a[:120], b[:1], (i, k), **sliced),
        lambda a, b, i, k: lax.dynamic_update_slice(a[:120], b[:1, :1], (k, i), **sliced),
        lambda a, b, i, k: lax.dynamic_update_slice(a[:120], b[:2], (k, k), **sliced),
        lambda a, b, i, k: a.at[i].set(b[0], **options),
        lambda a, b, i, k: a.at[k, i].set(b[0, 0], **options),
        lambda a, b, i, k: a.at[:, i].add(b[:, 0], **options),
        lambda a, b, i, k: a.at[i].mul(b[1], **options),
        lambda a, b, i, k: jnp.where(a > b, a, -b),
        lambda a, b, i, k: lax.cond(a[0, 0] > 0, lambda: a, lambda: b),
        lambda a, b, i, k: lax.switch(i, [lambda: a, lambda: -a, lambda: b]),
        lambda a, b, i, k: jnp.roll(a, i.astype(jnp.int32) % 5, axis),
        lambda a, b, i, k: jnp.sort(a, axis),
        lambda a, b, i, k: lax.fori_loop(0, i.astype(jnp.int32) % 3, lambda _, own: -own[::-1], a),
        lambda a, b, i, k: jnp.argmax(a, axis, keepdims=True).astype(a.dtype),
        lambda a, b, i, k: jnp.argmin(a, axis, keepdims=True).astype(a.dtype),
        lambda a, b, i, k: jnp.floor(a) * jnp.sign(b),
    ]


def sums(rng):
    """Functions that round, so that only the last step of an expression is one."""
    axis = int(rng.integers(2))
    return [
        *(lambda a, own=own: own(a) for own in (jnp.log, jnp.log1p, lax.erf_inv, jnp.exp, jnp.sqrt, jnp.tanh)),
        *(lambda a, own=own: own(a, axis) for own in (jnp.cumsum, jnp.sum, jnp.max, jnp.min)),
        lambda a: jnp.clip(a, -100, 100) @ jnp.clip(a, -100, 100)[0],
    ]


def require_plain(function, *args, exactly, bulky=0):
    """Plain JAX compiles each step alone, since XLA miscompiles some chains of `jnp.roll`."""
    layout, whole = Layout(LANES, bulky), functools.partial(function, lambda step: step)
    given = [np.moveaxis(each, -1, layout.axis_in(each)) for each in args]
    found = compiling.jit(lambda *own: over_lanes(lambda _, *rest: whole(*rest), np.zeros(LANES), *own, bulky=bulky))(
        *given
    )
    alone = functools.cache(compiling.jit)
    runs = [function(alone, *(jnp.asarray(each[..., lane]) for each in args)) for lane in range(LANES)]
    wanted = zip(*runs, strict=True)
    for place, (one, other) in enumerate(zip(found, wanted, strict=True)):
        one, other = np.moveaxis(np.asarray(one), layout.axis_in(one), 0), np.asarray(other)
        if exactly(place):
            np.testing.assert_array_equal(one, other, f"step {place}")
            assert (np.signbit(one) == np.signbit(other))[one == 0].all(), f"step {place} lost the sign of a zero"
        else:
            np.testing.assert_allclose(
                one, other, 2e-5 if one.dtype == np.float32 else 1e-9, 1e-12, err_msg=f"step {place}"
            )


@each("seed", range(84), quick=3)
def test_an_expression(seed, float64):
    rng = seeded("expression", seed)
    shape, whole = [(3, 4), (5, 2), (150, 3), (2, 20)][seed % 4], WHOLE_TYPES[seed % 7]
    a, b = rng.choice(FLOATS, (2, *shape, LANES)).astype([np.float64, np.float32][seed % 3 == 0])
    shared_table, k = seed % 5 == 0, awkward_whole(rng, whole, ())
    chosen = [rng.choice(moves(rng)) for _ in range(STEPS)], [rng.choice(sums(rng)) for _ in range(2)]

    def expression(compiled, own, b, i):
        values, found = jnp.asarray(a[..., 0]) if shared_table else own, []
        for place, move in enumerate(chosen[0]):
            try:
                found.append(compiled(move)(values, b, i, jnp.asarray(k)))
            except OverflowError:  # JAX itself refuses this index for so long an axis
                found.append(values)
            if place % 2 and found[-1].shape == shape:
                values = found[-1]
        return [*found, *(compiled(function)(jnp.where(abs(values) == 1e30, 0.25, values)) for function in chosen[1])]

    require_plain(
        expression,
        a,
        b,
        awkward_whole(rng, whole, LANES),
        exactly=lambda place: place < STEPS,
        bulky=[0, 8, 0, 100, 2][seed % 5],
    )


@pytest.mark.parametrize(
    "size", [1, 2, pytest.param(5, marks=pytest.mark.slow), pytest.param(12, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("bulky", [0, 4])
def test_factorisations_that_fail(size, bulky, float64):
    """Of matrices that are definite, indefinite, or zero in a row and column."""
    rng = seeded("matrices", size)
    roots = rng.normal(size=(LANES, size, size))
    matrices = roots @ roots.mT + np.eye(size)
    for lane, place in enumerate(rng.integers(size, size=LANES)):
        matrices[lane, place] *= lane % 4 != 2
        matrices[lane, :, place] *= lane % 4 != 2
        matrices[lane, place, place] *= [1, -1, 0, -0.01][lane % 4]

    def factored(compiled, matrix):
        solved = [jnp.linalg.solve(matrix, jnp.ones(size)), jnp.linalg.inv(matrix), jnp.linalg.det(matrix)]
        factors = jnp.linalg.cholesky(matrix), lax.linalg.cholesky(matrix, symmetrize_input=False)
        # Where a solve fails, JAX's own mix of NaN and infinity depends on its LAPACK.
        return [*factors, *(jnp.where(jnp.isfinite(each).all(), each, jnp.nan) for each in solved)]

    require_plain(factored, np.moveaxis(matrices, 0, -1), exactly=lambda place: False, bulky=bulky)
