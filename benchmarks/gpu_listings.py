"""Count what a round costs, from the listings that XLA and Mosaic write as they compile for a GPU."""

import itertools
import math
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_ROUND_DEPTH = 4  # the ordinary loop nests as block, segment, stretch, round. The kernel is launched in the first.
_HOLDERS = "kWhile", "kCommandBuffer"
_BYTES = {"pred": 1, "f64": 8, "s64": 8, "u64": 8}


class Counts(NamedTuple):
    """Each list is for the round, and then for the loops inside it."""

    launches: list[int]
    waits: list[int]
    traffic: list[float]  # bytes for each lane
    registers: int | None = None
    spilled: int | None = None
    instructions: list[int] | None = None

    def as_text(self) -> list[str]:
        cells = (each if isinstance(each, list) else [] if each is None else [each] for each in self)
        return [" + ".join(f"{number:.0f}" for number in cell) for cell in cells]


class _Thunk(NamedTuple):
    kind: str
    name: str
    loops: int  # that it is inside


def of_round(path: str, hlo: str, folder: Path, lanes: int) -> Counts:
    thunks = list(_thunks(next(folder.glob("*thunk_sequence_after_thunk_passes.txt")).read_text()))
    if path == "kernel":
        # Rounds are all inside the kernel if its launch is in the loop over checkpoints, and nothing lies deeper.
        (launch,) = [each for each in thunks if each.kind == "kCustomCall"]
        deeper = [each for each in thunks if each.loops > 1]
        waits = sum(each.kind in ("kWhile", "kConditional") and each.loops >= 1 for each in thunks) + (launch.loops > 1)
        return Counts([len(deeper)], [waits], *_of_kernel(folder))
    counted = next(place for place, each in enumerate(thunks) if each.loops == _ROUND_DEPTH)
    thunks = list(itertools.takewhile(lambda each: each.loops >= _ROUND_DEPTH, thunks[counted:]))
    levels = range(_ROUND_DEPTH, max(each.loops for each in thunks) + 1)
    launched = [[each for each in thunks if each.loops == n and each.kind not in _HOLDERS] for n in levels]
    waits = [int(n > _ROUND_DEPTH) for n in levels]  # XLA counts the rounds, but not the turns of a loop inside one
    moved = _bytes_by_instruction(hlo)
    return Counts(
        list(map(len, launched)), waits, [sum(moved.get(each.name, 0) for each in own) / lanes for own in launched]
    )


def _thunks(listing: str) -> Iterator[_Thunk]:
    around: list[tuple[int, str]] = []
    for indent, kind, name in re.findall(r"^( *)\d+: (\w+) +\[.*?\] *(?:kernel=)?(\w*)", listing, re.MULTILINE):
        around = [each for each in around if each[0] < len(indent)]
        kinds = [each[1] for each in around]
        yield _Thunk(kind, name, kinds.count("kWhile"))
        around.append((len(indent), kind))


def _bytes_by_instruction(hlo: str) -> dict[str, int]:
    """What each fusion reads and writes. Of a block of draws, the largest array of all, it reads one round."""
    instructions = re.findall(r"%(\S+) = (\(.*?\)|\S+) ([\w-]+)\((.*?)\)", re.sub(r"/\*.*?\*/", "", hlo))
    shapes = {name: re.findall(r"(\w+)\[([\d,]*)\]", shape) for name, shape, *_ in instructions}
    bodies = dict(re.findall(r"^%(\S+) \(.*?\{\n(.*?)^\}", hlo, re.MULTILINE | re.DOTALL))
    called = dict(re.findall(r"%(\S+) = .* fusion\(.*calls=%([\w.-]+)", hlo))

    def size(name: str) -> int:
        whole, _, element = name.partition("#")
        arrays = [shapes[whole][int(element)]] if element else shapes[whole]
        return sum(_BYTES.get(kind, 4) * math.prod(int(n) for n in dims.split(",") if n) for kind, dims in arrays)

    def read(fusion: str, place: int, operand: str) -> int:
        body = bodies[called[fusion]]
        inner = re.search(rf"%(\S+) = \S+ parameter\({place}\)", body)
        sliced = inner and re.search(rf"%(\S+) = \S+ dynamic-slice\(%{re.escape(inner[1])},", body)
        return size(sliced[1] if sliced else operand)

    return {
        name.replace(".", "_"): size(name)
        + sum(read(name, *each) for each in enumerate(re.findall(r"%([\w.#-]+)", operands)))
        for name, _, kind, operands in instructions
        if kind == "fusion" and name in called
    }


def _of_kernel(folder: Path) -> tuple[list[float], int, int, list[int]]:
    """The bytes that a thread moves in a round, its registers, its spills, and the length of its loops."""
    (ptx,), binary = folder.glob("rounds*.ptx"), folder / "rounds.cubin"
    said = subprocess.run(
        ["ptxas", "-arch=sm_90a", "-v", ptx, "-o", binary], capture_output=True, text=True, check=True
    )
    registers, spilled = (
        int(re.findall(pattern, said.stderr)[0]) for pattern in (r"(\d+) registers", r"(\d+) bytes spill stores")
    )
    operations, labels, ends = [], {}, {}
    for listing in folder.glob("rounds*.sass*"):  # Mosaic writes one where it finds nvdisasm
        for label, operation in re.findall(
            r"^(\.L_x_\d+):|/\*[0-9a-f]{4,}\*/ +(.*)", listing.read_text(), re.MULTILINE
        ):
            if label:
                labels[label] = len(operations)
                continue
            operations.append(operation)
            if (target := re.search(r"BRA.*(\.L_x_\d+)", operation)) and labels.get(target[1], math.inf) < len(
                operations
            ) - 1:
                ends[labels[target[1]]] = len(operations)
    loops = [operations[start:end] for start, end in sorted(ends.items())]
    lengths = [len(loop) for loop in loops]
    lengths[:1] = [outer - sum(lengths[1:]) for outer in lengths[:1]]
    traffic = [4.0 * sum(bool(re.search(r"\b(LDG|STG|LDL|STL)\b", each)) for each in loop) for loop in loops[:1]]
    return traffic, registers, spilled, lengths
