"""Writing traced formulas as loops, in LLVM's assembly language.

A function takes a block's agents several at a time, one to each lane of a vector, and the last
few one by one. Every agent meets the same operations in the same order either way, so a result
does not depend on the width of a block. Arrays are [route, column] or [link, column], or else
[route, link, column] or [other route, route, column].
"""

import itertools
import operator
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import binding as llvm

from congestion_env.compiled import maths, random
from congestion_env.compiled.expressions import (
    AXES,
    BOOL,
    CENTRED,
    FLOAT,
    INT,
    LINK,
    OTHER,
    ROUND,
    ROUTE,
    UNSIGNED,
    Expr,
    node,
    parts,
    where,
)
from congestion_env.compiled.expressions import as_kind as constant

# The most fill several registers, so that one's steps need not wait for each other. Only AVX-512
# has registers enough for more than 8.
LANES = (32, 8, 4, 2, 1)[0 if llvm.get_host_cpu_features().get("avx512f") else 1 :]
# A block's row of the table starts with these. The arrays' addresses follow.
HEADER = ("columns", ROUTE, LINK, "scratch")
_MOST_RISES = 1000
_LAST_DRAW = 1 - 2.0**-36  # below any rounded sum of shares
_SCALARS = {FLOAT: "double", INT: "i64", UNSIGNED: "i64", BOOL: "i1"}
_EXPANDED: dict[str, Callable[..., Any]] = {
    "exp": maths.exp,
    "log": maths.log,
    "uniform": random.uniform,
}
# What is worked out once along an axis and kept, where a cheaper thing is worked out again.
_KEPT = {"div", "sqrt", "sum", *_EXPANDED}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "fma": "fmuladd"}
_FLOAT_OPS = {op: f"f{op}" for op in ("add", "sub", "mul", "div", "neg")}
_FLOAT_OPS |= {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq", "ne": "fcmp une"}
_INT_OPS = {"lt": "icmp slt", "le": "icmp sle", "eq": "icmp eq", "ne": "icmp ne", "shr": "ashr"}


def _of_round(roots: Sequence[Expr]) -> list[Expr]:
    """The parts of their draws that depend on the round and on nothing else."""
    draws = [random.uniform(*part.args) for part in parts(roots) if part.op == "uniform"]
    found = {ROUND: None}
    for part in parts(draws):
        if part.args and all(each in found or each.op == "constant" for each in part.args):
            found[part] = None
    return [*found]


class Assembly:
    """The function ``name`` of (table, round, block), which stores ``outputs`` in named arrays.

    It returns 0, or else the number, from 1, of one of the ``faults`` that held for some agent.
    With ``sizes``, the entries of `HEADER` that are named there are taken to have those values,
    and "lanes" is the most to use.

    Attributes:
        arrays: The names of the arrays, in the order that the table must give them.
        scratch_rows: How many rows of max(`LANES`) numbers it needs for each route or link.
    """

    def __init__(
        self,
        name: str,
        outputs: Mapping[Hashable, Expr],
        faults: Sequence[Expr],
        sizes: Mapping[str, int],
    ) -> None:
        self.arrays: list[Hashable] = []
        self.scratch_rows = 0
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._declared: set[str] = set()
        self._names = 0
        self._of_round: dict[Expr, str] = {}
        self._header = {
            key: str(sizes.get(key) or self._word(place, "ptr" if key == "scratch" else "i64"))
            for place, key in enumerate(HEADER)
        }
        self._header[OTHER] = self._header[ROUTE]
        self._addresses: dict[Hashable, str] = {}
        status, column = self._variable("i64", "0"), self._variable("i64", "0")
        # What follows from the round alone, such as a draw's hash of it, is worked out once.
        self._lanes, self._known = 1, ChainMap[Any, str]()
        self._of_round = {part: self._value(part) for part in _of_round([*outputs.values()])}
        for self._lanes in (n for n in LANES if n <= sizes.get("columns", sizes.get("lanes", n))):
            # In each scope: expressions' values, where kept ones are, and the axes' positions.
            self._known = ChainMap()
            self._used_rows = 0
            last = self._let(f"sub i64 {self._header['columns']}, {self._lanes - 1}")
            with self._counting(column, last, self._lanes) as self._column:
                self._agents(outputs, faults, status)
        result = self._let(f"load i64, ptr {status}")
        self.text = "\n".join(
            [
                f"define i64 @{name}(ptr %table, i64 %round, i64 %block) nounwind {{",
                f"%row = getelementptr [{len(HEADER) + len(self.arrays)} x i64], "
                "ptr %table, i64 %block",
                *self._entry,
                *self._lines,
                f"ret i64 {result}\n}}",
                *sorted(self._declared),
            ]
        )

    def _agents(
        self, outputs: Mapping[Hashable, Expr], faults: Sequence[Expr], status: str
    ) -> None:
        """Every value is found before any is stored, so an output may replace an input."""
        for number, fault in enumerate(faults, 1):
            held, before = self._any(self._value(fault)), self._let(f"load i64, ptr {status}")
            after = self._let(f"select i1 {held}, i64 {number}, i64 {before}")
            self._lines.append(f"store i64 {after}, ptr {status}")
        self._prepare(list(outputs.values()))
        by_switch = {name: each for name, each in outputs.items() if OTHER in each.axes}
        if by_switch:
            with self._along(OTHER, []), self._along(ROUTE, list(by_switch.values())):
                self._store(by_switch)
        by_route = {name: each for name, each in outputs.items() if each.axes == {ROUTE}}
        if by_route:
            with self._along(ROUTE, []):
                self._store(by_route)
        self._store({name: each for name, each in outputs.items() if not each.axes})

    def _store(self, outputs: Mapping[Hashable, Expr]) -> None:
        values = [self._typed(each) for each in outputs.values()]
        for (name, each), value in zip(outputs.items(), values, strict=True):
            self._lines.append(f"store {value}, ptr {self._entry_of(name, each)}, align 8")

    def _prepare(self, roots: Sequence[Expr]) -> None:
        """Work out here all that the loops to come would otherwise repeat."""
        waiting, seen = list(roots), set()
        while waiting:
            part = waiting.pop()
            if part in seen or part in self._known or ("kept", part) in self._known:
                continue
            seen.add(part)
            free = [axis for axis in part.axes if axis not in self._known]
            if not free:
                self._value(part)
            elif part.op in _KEPT and free in ([ROUTE], [LINK]):
                self._keep(part, free[0])
            elif part.op == "turned" and free == [part.detail]:
                self._prepare(part.args)
                if ("kept", part.args[0]) not in self._known:
                    self._keep(part.args[0], ROUTE if part.detail == OTHER else OTHER)
            else:
                waiting += part.args

    def _keep(self, part: Expr, axis: str) -> None:
        self._prepare(part.args)
        self._used_rows += 1
        self.scratch_rows = max(self.scratch_rows, self._used_rows)
        longest = self._let(f"add i64 {self._header[ROUTE]}, {self._header[LINK]}")
        first = self._let(f"mul i64 {longest}, {self._used_rows - 1}")
        rows = self._element(self._type(FLOAT), self._header["scratch"], first)
        if part.op == "exp" and part.detail == CENTRED and self._header[ROUTE] in ("2", "3", "4"):
            values = self._all_but_one_exp(part.args[0], int(self._header[ROUTE]))
            for route, value in enumerate(values):
                self._put(value, rows, str(route))
        else:
            with self._along(axis, []) as index:
                self._put(part, rows, index)
        self._known["kept", part], self._known["axis", part] = rows, axis

    def _put(self, part: Expr, rows: str, index: str) -> None:
        value, place = self._typed(part), self._element(self._type(FLOAT), rows, index)
        self._lines.append(f"store {value}, ptr {place}, align 8")

    def _all_but_one_exp(self, powers: Expr, routes: int) -> list[Any]:
        """The exponentials of powers of which one is 0, which saves working that one out."""
        x: list[Any] = [node("variable", FLOAT, detail=(powers, r)) for r in range(routes)]
        for route, variable in enumerate(x):
            self._known = self._known.new_child({ROUTE: str(route)})
            self._known.parents[variable.detail] = self._value(powers)
            self._known = self._known.parents
        passed = list(itertools.accumulate((each == 0 for each in x[:-1]), operator.or_))
        rest = [
            node("exp", FLOAT, where(p, b, a)) for p, a, b in zip(passed, x, x[1:], strict=False)
        ]
        own = [*(where(p, 1.0, e) for p, e in zip(passed, rest, strict=True)), constant(1.0)]
        return [own[0], *map(where, passed, rest, own[1:], strict=False)]

    def _value(self, part: Expr) -> str:
        if part not in self._known:
            self._known[part] = self._computed(part)
        return self._known[part]

    def _computed(self, part: Expr) -> str:
        op, args, own = part.op, part.args, self._type(part.kind)
        if ("kept", part) in self._known:
            return self._kept(part, self._known["axis", part])
        if part in self._of_round:
            return self._splat(part.kind, self._of_round[part])
        if special := getattr(self, f"_op_{op}", None):
            return str(special(part))
        if op in _EXPANDED:
            return self._value(_EXPANDED[op](*args))
        typed = [self._typed(each) for each in args]
        if op in _INTRINSICS:
            function = f"@llvm.{_INTRINSICS[op]}.{f'v{self._lanes}' * (self._lanes > 1)}f64"
            self._declared.add(f"declare {own} {function}({', '.join([own] * len(args))})")
            return self._let(f"call {own} {function}({', '.join(typed)})")
        if op == "where":
            return self._let(f"select {', '.join(typed)}")
        if op in ("bits", "cast"):
            cast = "uitofp" if args[0].kind == BOOL else "sitofp"
            return self._let(f"{'bitcast' if op == 'bits' else cast} {typed[0]} to {own}")
        table = _FLOAT_OPS if args[0].kind == FLOAT else _INT_OPS
        instruction = "lshr" if (op, part.kind) == ("shr", UNSIGNED) else table.get(op, op)
        return self._let(f"{instruction} {', '.join([typed[0], *map(self._value, args[1:])])}")

    def _kept(self, part: Expr, axis: str) -> str:
        """What was kept of ``part`` for the position that an axis is at."""
        own = self._type(part.kind)
        place = self._element(own, self._known["kept", part], self._known[axis])
        return self._let(f"load {own}, ptr {place}, align 8")

    def _op_turned(self, part: Expr) -> str:
        return self._kept(part.args[0], part.detail)

    def _op_constant(self, part: Expr) -> str:
        text = f"0x{part.detail % 2**64:016X}" if part.kind == FLOAT else str(part.detail)
        return text if self._lanes == 1 else f"splat ({_SCALARS[part.kind]} {text})"

    def _op_spread(self, part: Expr) -> str:
        return self._value(part.args[0])

    def _op_round(self, part: Expr) -> str:
        return self._splat(INT, "%round")

    def _op_routes(self, part: Expr) -> str:
        return self._splat(INT, self._header[ROUTE])

    def _op_index(self, part: Expr) -> str:
        return self._splat(INT, self._known[part.detail])

    def _op_variable(self, part: Expr) -> str:
        return self._known[part.detail]

    def _op_shared(self, part: Expr) -> str:
        return self._splat(FLOAT, self._let(f"load double, ptr {self._address(part.detail)}", True))

    def _op_input(self, part: Expr) -> str:
        own = self._type(part.kind)
        stored = own.replace("i1", "i8")
        place = self._entry_of(part.detail, part)
        value = self._let(f"load {stored}, ptr {place}, align {8 if stored == own else 1}")
        return value if stored == own else self._let(f"icmp ne {stored} {value}, zeroinitializer")

    def _op_sum(self, part: Expr) -> str:
        own = self._type(FLOAT)
        total = self._variable(own, self._value(constant(-0.0)))
        with self._along(part.detail, part.args):
            so_far = node("variable", FLOAT, detail=part)
            self._known[so_far] = self._let(f"load {own}, ptr {total}")
            added = node("fma" if part.op == "dot" else "add", FLOAT, *part.args, so_far)
            self._lines.append(f"store {self._typed(added)}, ptr {total}")
        return self._let(f"load {own}, ptr {total}")

    _op_dot = _op_sum

    def _op_max(self, part: Expr) -> str:
        own, flags = self._type(FLOAT), self._type(BOOL)
        top = self._variable(own, self._value(constant(float("-inf"))))
        with self._along(part.detail, part.args):
            value = self._value(part.args[0])
            higher = self._let(f"fcmp ogt {own} {value}, {self._let(f'load {own}, ptr {top}')}")
            self._change(
                top, own, lambda old: f"select {flags} {higher}, {own} {value}, {own} {old}"
            )
        return self._let(f"load {own}, ptr {top}")

    def _op_pick(self, part: Expr) -> str:
        """How many shares can be taken off the draw in turn, which rounding never lets all be."""
        shares, draw = part.args
        own, ints = self._type(FLOAT), self._type(INT)
        left = self._variable(own, self._value(where(draw < _LAST_DRAW, draw, _LAST_DRAW)))
        count = self._variable(ints, "zeroinitializer")
        self._prepare([shares])
        last = self._let(f"sub i64 {self._header[ROUTE]}, 1")
        with self._counting(self._variable("i64", "0"), last, 1) as self._known[ROUTE]:
            share = self._value(shares)
            self._change(left, own, lambda old: f"fsub {own} {old}, {share}")
            rest = self._let(f"load {own}, ptr {left}")
            passed = self._let(f"fcmp oge {own} {rest}, zeroinitializer")
            one = self._let(f"zext {self._type(BOOL)} {passed} to {ints}")
            self._change(count, ints, lambda old: f"add {ints} {old}, {one}")
        return self._let(f"load {ints}, ptr {count}")

    def _op_rise(self, part: Expr) -> str:
        """A variable takes its next value for as long as some lane's is ``higher``."""
        first, following, higher = part.args
        own, flags = self._type(FLOAT), self._type(BOOL)
        self._prepare([following, higher])
        level, passes = self._variable(own, self._value(first)), self._variable("i64", "0")
        with self._counting(passes, str(_MOST_RISES), 1):
            self._known[part.detail] = self._let(f"load {own}, ptr {level}")
            rising, value = self._value(higher), self._value(following)
            self._change(
                level, own, lambda old: f"select {flags} {rising}, {own} {value}, {own} {old}"
            )
            going = self._any(rising)
            self._change(
                passes, "i64", lambda old: f"select i1 {going}, i64 {old}, i64 {_MOST_RISES}"
            )
        return self._let(f"load {own}, ptr {level}")

    @contextmanager
    def _along(self, axis: str, needed: Sequence[Expr]) -> Iterator[str]:
        self._prepare(needed)
        with self._counting(self._variable("i64", "0"), self._header[axis], 1) as index:
            self._known[axis] = index
            yield index

    @contextmanager
    def _counting(self, counter: str, stop: str, step: int) -> Iterator[str]:
        """A loop, and a scope, for as long as ``counter`` is below ``stop``."""
        test, body, end = (self._name()[1:] for _ in range(3))
        self._lines.append(f"br label %{test}\n{test}:")
        index = self._let(f"load i64, ptr {counter}")
        going = self._let(f"icmp slt i64 {index}, {stop}")
        self._lines.append(f"br i1 {going}, label %{body}, label %{end}\n{body}:")
        self._known = self._known.new_child()
        yield index
        self._known = self._known.parents
        self._change(counter, "i64", lambda old: f"add nsw i64 {old}, {step}")
        self._lines.append(f"br label %{test}\n{end}:")

    def _entry_of(self, array: Hashable, part: Expr) -> str:
        """The address of these agents' entries at the axes' positions."""
        index = "0"
        for axis in (each for each in AXES if each in part.axes):
            rows = self._let(f"mul nsw i64 {index}, {self._header[axis]}")
            index = self._let(f"add nsw i64 {rows}, {self._known[axis]}")
        index = self._let(f"mul nsw i64 {index}, {self._header['columns']}")
        index = self._let(f"add nsw i64 {index}, {self._column}")
        return self._element("i8" if part.kind == BOOL else "i64", self._address(array), index)

    def _element(self, kind: str, base: str, index: str) -> str:
        return self._let(f"getelementptr inbounds {kind}, ptr {base}, i64 {index}")

    def _address(self, array: Hashable) -> str:
        if array not in self._addresses:
            self._addresses[array] = self._word(len(HEADER) + len(self.arrays), "ptr")
            self.arrays.append(array)
        return self._addresses[array]

    def _word(self, place: int, kind: str) -> str:
        entry = self._let(f"getelementptr i64, ptr %row, i64 {place}", True)
        return self._let(f"load {kind}, ptr {entry}", True)

    def _variable(self, kind: str, value: str) -> str:
        variable = self._let(f"alloca {kind}", True)
        self._lines.append(f"store {kind} {value}, ptr {variable}")
        return variable

    def _change(self, variable: str, kind: str, instruction: Callable[[str], str]) -> str:
        """Replace a variable by an instruction's result. Returns its old value."""
        old = self._let(f"load {kind}, ptr {variable}")
        self._lines.append(f"store {kind} {self._let(instruction(old))}, ptr {variable}")
        return old

    def _splat(self, kind: str, scalar: str) -> str:
        if self._lanes == 1:
            return scalar
        own = self._type(kind)
        first = self._let(f"insertelement {own} poison, {_SCALARS[kind]} {scalar}, i64 0")
        order = f"<{self._lanes} x i32> zeroinitializer"
        return self._let(f"shufflevector {own} {first}, {own} poison, {order}")

    def _any(self, flags: str) -> str:
        bits = self._let(f"bitcast {self._type(BOOL)} {flags} to i{self._lanes}")
        return self._let(f"icmp ne i{self._lanes} {bits}, 0")

    def _type(self, kind: str) -> str:
        return _SCALARS[kind] if self._lanes == 1 else f"<{self._lanes} x {_SCALARS[kind]}>"

    def _typed(self, part: Expr) -> str:
        return f"{self._type(part.kind)} {self._value(part)}"

    def _let(self, instruction: str, at_entry: bool = False) -> str:
        name = self._name()
        (self._entry if at_entry else self._lines).append(f"{name} = {instruction}")
        return name

    def _name(self) -> str:
        self._names += 1
        return f"%v{self._names}"
