"""PTX's arithmetic, as its manual defines it. What a card approximates is exact here, apart from quotients."""

import functools
import operator

import numpy as np

_KINDS = {"b": "u", "u": "u", "s": "i", "f": "f"}
_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_RELATIONS |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
_LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "not": operator.inv}
_TO_WHOLE = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}


@functools.cache
def _dtype(kind):
    return np.dtype(f"{_KINDS[kind[0]]}{int(kind[1:]) // 8}")


def as_type(bits, kind):
    return (bits & 1).astype(bool) if kind == "pred" else bits.astype(f"u{_dtype(kind).itemsize}").view(_dtype(kind))


def as_bits(value):
    return (value.view(f"u{value.itemsize}") if value.dtype.kind == "f" else value).astype(np.uint64)


def result(name, options, sources, carry):
    """The value, and the new carry of a long sum or None."""
    kind, typed = options[-1], [as_type(each, options[-1]) for each in sources]
    if name == "selp":
        return np.where(sources[2] & 1, *typed[:2]), None
    if name == "setp":
        holds = _compared(options[0], *typed[:2])
        return _LOGIC[options[1]](holds, as_type(sources[2], "pred")) if len(sources) == 3 else holds, None
    if name == "cvt":
        return _converted(typed[0], _dtype(options[-2]), options), None
    if kind[0] == "f":
        return _of_floats(name, options, *typed), None
    if "cc" in options or name in ("addc", "subc", "madc"):
        return _carried(name, options, typed, carry & 1 if name.endswith("c") else 0)
    return _of_whole_numbers(name, options, typed, sources), None


def _compared(relation, a, b):
    unordered = (a != a) | (b != b)
    if relation in ("nan", "num"):
        return unordered == (relation == "nan")
    return np.where(unordered, len(relation) == 3, _RELATIONS[relation[:2]](a, b))


def _rounded(exact, dtype, options):
    nearest = exact.astype(dtype)
    if "rm" in options:
        return np.where(nearest > exact, np.nextafter(nearest, dtype.type(-np.inf)), nearest)
    if "rp" in options:
        return np.where(nearest < exact, np.nextafter(nearest, dtype.type(np.inf)), nearest)
    if "rz" in options:
        return np.where(abs(nearest) > abs(exact), np.nextafter(nearest, dtype.type(0)), nearest)
    return np.fmin(np.fmax(nearest, 0), 1) if "sat" in options else nearest


def _converted(value, dtype, options):
    if options[0] in _TO_WHOLE:
        value = _TO_WHOLE[options[0]](value)
    if dtype.kind == "f":
        return _rounded(value.astype(np.longdouble), dtype, options)
    if value.dtype.kind != "f":
        return value.astype(dtype)
    within = np.clip(value.astype(np.longdouble), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    return np.where(value == value, within, np.uint64(2**63).astype(dtype))


def _fused(a, b, c):
    """a·b + c. The halves of the factors multiply exactly in long doubles."""
    (a, b, c), highs = (each.astype(np.longdouble) for each in (a, b, c)), (a.astype(float), b.astype(float))
    a_high, b_high = ((each.view(np.int64) & -(2**27)).view(float).astype(np.longdouble) for each in highs)
    a_low, b_low = a - a_high, b - b_high
    total = (a_high * b_high + c) + (a_high * b_low + a_low * b_high) + a_low * b_low
    return np.where(np.isfinite(total) & (a * b != 0), total, a * b + c)


def _of_floats(name, options, a, *others):
    if name in ("min", "max"):
        return getattr(np, f"{name}imum" if "NaN" in options else f"f{name}")(a, *others)
    if name in ("abs", "neg", "copysign"):
        return abs(a) if name == "abs" else -a if name == "neg" else np.copysign(others[0], a)
    if name == "fma":
        return _rounded(_fused(a, *others), a.dtype, options)
    if name == "div" and "rn" not in options:  # a product with the rounded reciprocal
        fraction, power = np.frexp(others[0])
        return np.ldexp(a.astype(float) * (1 / fraction), -power).astype(a.dtype)
    function = {
        **{key: getattr(operator, key) for key in ("add", "sub", "mul")},
        "div": np.divide,
        "ex2": np.exp2,
        "lg2": np.log2,
        "rcp": np.reciprocal,
        "rsqrt": lambda x: 1 / np.sqrt(x),
        "sqrt": np.sqrt,
        "tanh": np.tanh,
    }[name]
    is_wide = {"rm", "rp", "rz", "approx"}.intersection(options)
    return _rounded(function(a.astype(np.longdouble if is_wide else a.dtype), *others), a.dtype, options)


def _product(a, b, options):
    width = 8 * a.itemsize
    if "lo" in options:
        return a * b
    whole = a.astype(object) * b.astype(object) if width == 64 else a.astype(f"{a.dtype.kind}8") * b
    return whole if "wide" in options else (whole >> width).astype(a.dtype)


def _carried(name, options, typed, carry):
    assert typed[0].itemsize == 4
    a, b = (_product(*typed[:2], options), typed[2]) if name.startswith("mad") else typed
    a, b, carry = (np.asarray(each).astype(np.uint32).astype(np.int64) for each in (a, b, carry))
    total = a - b - carry if name.startswith("sub") else a + b + carry
    return total.astype(np.uint32), total >> 32 != 0 if "cc" in options else None


def _of_whole_numbers(name, options, typed, sources):
    (a, *others), counts = typed, [as_type(each, "u32").astype(int) for each in sources]
    width = 8 * a.itemsize
    match name:
        case "mul" | "mad":
            product = _product(a, others[0], options)
            return product if name == "mul" else product + sources[2].astype(product.dtype)
        case "div" | "rem":
            rest = np.fmod(a, others[0])
            return np.where(others[0] == 0, ~np.zeros_like(a), rest if name == "rem" else (a - rest) // others[0])
        case "shl" | "shr":
            return (np.left_shift if name == "shl" else np.right_shift)(a, counts[1].clip(0, width).astype(a.dtype))
        case "shf":
            joined = others[0].astype(np.uint64) << 32 | a
            by = (counts[2] % 32 if "wrap" in options else counts[2].clip(0, 32)).astype(np.uint64)
            return (joined << by >> 32 if options[0] == "l" else joined >> by).astype(a.dtype)
        case "bfe":
            return a << (width - counts[1] - counts[2]).astype(a.dtype) >> (width - counts[2]).astype(a.dtype)
        case "prmt" if len(options) == 1:
            joined, picks = others[0].astype(np.uint64) << 32 | a, [sources[2] >> 4 * i & 15 for i in range(4)]
            found = [joined >> 8 * (pick & 7) & 255 for pick in picks]
            return sum(np.where(picks[i] & 8, (found[i] >> 7) * 255, found[i]) << 8 * i for i in range(4))
        case "clz":
            return sum((a >> place == 0).astype(np.uint32) for place in range(width))
    plain = {"add": np.add, "sub": np.subtract, "neg": np.negative, "abs": np.abs, "min": np.minimum, "max": np.maximum}
    return (plain | _LOGIC)[name](*typed)
