"""Runs PTX in NumPy: each register is an array with an entry for every thread, and all memory is one array of bytes.

Threads at the earliest instruction go first, so that those which branched apart meet again. It refuses an access out
of bounds, threads that wait at different barriers, and any instruction that it does not know.
"""

import collections
import functools
import re
from typing import NamedTuple

import numpy as np

from accelerators import ptx_arithmetic
from accelerators.ptx_arithmetic import as_bits, as_type

BLOCK, WARP, SHARED_BYTES, GAP = 128, 32, 2**12, 256
ENDED = 2**30


class Instruction(NamedTuple):
    guard: str | None
    name: str
    options: list[str]  # the last is its type
    operands: list[str]


class Function(NamedTuple):
    parameters: list[str]
    instructions: list[Instruction]
    labels: dict[str, int]


def _listed(text):
    return [each.strip() for each in re.findall(r"\s*(\{.*?\}|\(.*?\)|[^,]+)", text, re.DOTALL)]


def _function(parameters, body):
    instructions, labels = [], {}
    for label, statement in re.findall(r"(\$\w+):|([@.a-z][^;]*);", body):
        if label:
            labels[label] = len(instructions)
        elif statement[0] != ".":
            guard, name, operands = re.match(r"(?:@(\S+)\s+)?(\S+)\s*(.*)", statement, re.DOTALL).groups()
            name, *options = re.sub(r"::\w+", "", name).split(".")
            instructions.append(Instruction(guard, name, options, _listed(operands)))
    return Function(re.findall(r"\w+_param_\d+", parameters), instructions, labels)


class Program:
    def __init__(self, ptx):
        self.text = re.sub(r"//.*|^\s*\.(loc|file|pragma)\b.*", "", ptx.split("\t.section")[0], flags=re.MULTILINE)
        found = re.findall(r"\.(entry|func)\s+(?:\([^)]*\) )?(\w+)\(([^)]*)\)[^;{]*\{(.*?)^\}", self.text, re.S | re.M)
        self.functions = {kind if kind == "entry" else name: _function(*rest) for kind, name, *rest in found}

    def launch(self, blocks, buffers):
        """Changes the buffers, which are arrays of bytes in the order of the parameters."""
        device = _Device(self, blocks)
        starts = [device.allocate(len(each), each) for each in buffers]
        given = zip(self.functions["entry"].parameters, starts, strict=True)
        with np.errstate(all="ignore"):
            _Frame(device, "entry", {(name, 0): np.uint64(start) for name, start in given}).run(device.threads >= 0)
        for start, each in zip(starts, buffers, strict=True):
            each[:] = device.memory[start : start + len(each)]


class _Device:
    def __init__(self, program, blocks):
        self.functions, self.threads = program.functions, np.arange(blocks * BLOCK)
        self.memory, self.allowed = np.zeros(GAP, np.uint8), np.zeros(GAP, bool)
        block, own = np.divmod(self.threads, BLOCK)
        self.names = {"%tid.x": own, "%ctaid.x": block, "%laneid": own % WARP, "%ntid.x": BLOCK}
        for name in re.findall(r"\.shared .*\.b8 (\w+)", program.text):
            self.names[name] = self.allocate(blocks * SHARED_BYTES) + block * SHARED_BYTES
        for name, size in re.findall(r"\.local .*\.b8\s+(\w+)\[(\d+)\]", program.text):
            stride = -(-int(size) // 16) * 16
            self.names[name] = self.allocate(len(self.threads) * stride) + self.threads * stride
        for name, size, values in re.findall(r"\.b8 (\w+)\[(\d+)\] = \{(.*?)\}", program.text):
            given = np.array(values.split(","), np.uint8)
            self.names[name] = self.allocate(int(size), np.pad(given, (0, int(size) - len(given))))

    def allocate(self, size, contents=0xFF):
        start, room = len(self.memory), size + GAP + -size % GAP
        self.memory = np.append(self.memory, np.zeros(room, np.uint8))
        self.allowed = np.append(self.allowed, np.arange(room) < size)
        self.memory[start : start + size] = contents
        return start

    def cells(self, addresses, size):
        assert not (addresses % size).any() and self.allowed[addresses].all(), "an access is out of bounds"
        return self.memory.view(f"u{size}"), addresses // size


@functools.cache
def _literal(text):
    if text[:2].lower() in ("0f", "0d"):
        return np.uint64(int(text[2:], 16))
    return np.uint64(int(text.rstrip("U"), 0) % 2**64)


class _Frame:
    """One call of a function."""

    def __init__(self, device, name, parameters):
        self._device, self._function, self.parameters = device, device.functions[name], parameters
        garbage = np.full(len(device.threads), 0xBAD0BAD0BAD0BAD0, np.uint64)
        known = {key: np.broadcast_to(value, garbage.shape).astype(np.uint64) for key, value in device.names.items()}
        self._registers = collections.defaultdict(lambda: garbage, known)

    def run(self, active):
        places, waiting = np.where(active, 0, ENDED), np.zeros(len(active), bool)
        while (places < ENDED).any():
            if is_released := (waiting == (places < ENDED)).all():
                by_block = places.reshape(-1, BLOCK)
                assert (by_block == by_block[:, :1]).all(), "threads wait at different barriers"
            first = places.min() if is_released else places[~waiting].min()
            group = (places == first) & (is_released | ~waiting)
            later, waits = self._stretch(first, group, is_released)
            places, waiting = np.where(group, later, places), np.where(group, waits, waiting)

    def _stretch(self, first, group, is_released):
        """Up to a branch or a barrier. It gives where each thread goes on, and whether it waits there."""
        everyone = group.all()
        for place in range(first, len(self._function.instructions)):
            instruction = self._function.instructions[place]
            acting = group & self._flags(instruction.guard) if instruction.guard else group
            if instruction.name in ("bra", "ret", "exit"):
                target = self._function.labels[instruction.operands[0]] if instruction.name == "bra" else ENDED
                return np.where(acting, target, place + 1), False
            if instruction.name in ("bar", "barrier", "shfl") and not (everyone or (is_released and place == first)):
                return place, True
            self._acting = acting
            self._execute(*instruction[1:])
        return ENDED, False

    def _flags(self, name):
        return (self._read(name.lstrip("!")) & 1) != name.startswith("!")

    def _read(self, operand):
        if operand[0] == "!":
            return self._flags(operand).astype(np.uint64)
        if operand[0] in "-0123456789":
            return np.full(len(self._device.threads), _literal(operand))
        return self._registers[operand]

    def _write(self, name, bits):
        self._registers[name] = np.where(self._acting, bits, self._registers[name])

    def _execute(self, name, options, operands):
        threads = self._device.threads
        match name:
            case "bar" | "barrier" | "fence" | "griddepcontrol":
                pass
            case "ld" | "st":
                self._access(name == "ld", options, *(operands if name == "ld" else operands[::-1]))
            case "elect":
                self._write(operands[0].split("|")[1], as_bits(threads % WARP == 0))
            case "shfl":
                lane = (self._read(operands[2]) % WARP).astype(int)
                source = {"idx": threads - threads % WARP + lane, "bfly": threads ^ lane}[options[1]]
                self._write(operands[0].split("|")[0], self._read(operands[1])[source])
            case "call":
                self._call(*operands)
            case "mov" | "cvta":
                targets, sources = (_listed(each.strip("{}")) for each in operands)
                width = 64 if options[-1] == "pred" else int(options[-1][1:])
                step = width // len(sources)
                whole = sum((self._read(each) & (2**step - 1)) << i * step for i, each in enumerate(sources))
                for i, each in enumerate(targets):
                    self._write(each, whole >> i * (width // len(targets)))
            case _:
                sources = [self._read(each) for each in operands[1:]]
                value, carry = ptx_arithmetic.result(name, options, sources, self._registers["carry"])
                self._write(operands[0], as_bits(value))
                if carry is not None:
                    self._write("carry", as_bits(carry))

    def _access(self, loads, options, values, address):
        (base, _, offset), size = address.strip("[]").partition("+"), int(options[-1][1:]) // 8
        for place, name in enumerate(_listed(values.strip("{}"))):
            moved = int(offset or 0) + place * size
            if options[0] == "param" and loads:
                self._write(name, self.parameters[base, moved])
            elif options[0] == "param":
                self.parameters[base, moved] = np.where(
                    self._acting, self._read(name), self.parameters.get((base, moved), 0)
                )
            else:
                start = as_type(self._read(base), "u32" if options[0] == "shared" else "u64").astype(int)
                memory, cells = self._device.cells(start[self._acting] + moved, size)
                if loads:
                    found = np.zeros(len(start), np.uint64)
                    found[self._acting] = memory[cells]
                    self._write(name, as_bits(as_type(found, options[-1])))
                else:
                    memory[cells] = self._read(name)[self._acting]

    def _call(self, returned, name, arguments):
        renamed = dict(zip(_listed(arguments.strip("()")), self._device.functions[name].parameters, strict=True))
        given = {(renamed[key], offset): bits for (key, offset), bits in self.parameters.items() if key in renamed}
        frame = _Frame(self._device, name, given)
        frame.run(self._acting)
        for (key, offset), bits in frame.parameters.items():
            if key == "func_retval0":
                self.parameters[returned.strip("()"), offset] = bits
