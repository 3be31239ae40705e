"""Says which classic instructions stand for each real one.

Every classic instruction belongs to one real instruction, and they keep their order.
"""

import dis
import inspect
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

BOOKKEEPING = {
    *"RESUME NOP NOT_TAKEN EXTENDED_ARG PUSH_NULL TO_BOOL MAKE_CELL COPY_FREE_VARS END_FOR".split(),
    *"RETURN_GENERATOR SEND END_SEND CLEANUP_THROW SET_FUNCTION_ATTRIBUTE CONVERT_VALUE".split(),
}
# The names that a class body has gained.
NEWER_NAMES = {"__firstlineno__", "__static_attributes__", "__classdictcell__", "__classdict__"}
RENAMED = {
    "JUMP_BACKWARD": "JUMP_ABSOLUTE",
    "JUMP_BACKWARD_NO_INTERRUPT": "JUMP_ABSOLUTE",
    "LOAD_FAST_BORROW": "LOAD_FAST",
    "LOAD_FAST_CHECK": "LOAD_FAST",
    "LOAD_SMALL_INT": "LOAD_CONST",
    "LOAD_FROM_DICT_OR_DEREF": "LOAD_CLASSDEREF",
    "POP_ITER": "POP_TOP",
}
# In the order of BINARY_OP's arguments, which go through them again for the operators in place.
OPERATORS = (
    "ADD AND FLOOR_DIVIDE LSHIFT MATRIX_MULTIPLY MULTIPLY MODULO OR POWER RSHIFT SUBTRACT TRUE_DIVIDE XOR"
).split()
INTRINSICS = {
    "INTRINSIC_PRINT": "PRINT_EXPR",
    "INTRINSIC_IMPORT_STAR": "IMPORT_STAR",
    "INTRINSIC_UNARY_POSITIVE": "UNARY_POSITIVE",
}
HALVES = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
NEVER_FALL_THROUGH = "JUMP", "RETURN_VALUE", "RAISE_VARARGS", "RERAISE"
PUSH_NOTHING = "POP_", "STORE_", "DELETE_", "JUMP", "NOP", "NOT_TAKEN", "RESUME", "EXTENDED_ARG", "END_FOR"
DEFAULTS, KEYWORD_DEFAULTS = 1, 2
CONSTANT_LOADS = "LOAD_CONST", "LOAD_SMALL_INT"

# For each position of the value stack, the instruction that put it there.
type Stack = tuple[int, ...]


@dataclass
class Classic:
    """An instruction, with what its argument stands for: a constant, a name, a real offset or a plain number."""

    name: str
    value: Any = None
    remark: str = ""
    # For a tuple of defaults, which was folded only after all other constants had their numbers.
    is_late: bool = False


def handlers(code: types.CodeType) -> list[Any]:
    entries: list[Any] = vars(dis.Bytecode(code))["exception_entries"]
    return entries


def stacks(code: types.CodeType, ops: list[dis.Instruction]) -> dict[int, Stack]:
    """The stack before each instruction, along the first path that reaches it."""
    places = {op.offset: index for index, op in enumerate(ops)}
    pending: list[tuple[int, Stack]] = [
        (places[entry.target], (0,) * (entry.depth + 1 + entry.lasti)) for entry in handlers(code)
    ]
    pending.append((0, ()))
    known: dict[int, Stack] = {}
    while pending:
        index, stack = pending.pop()
        if index in known or index >= len(ops):
            continue
        known[index], op = stack, ops[index]
        depth = max(0, len(stack) + dis.stack_effect(op.opcode, op.arg))
        after = [*stack[:depth], *[index] * (depth - len(stack))]
        if op.opname == "SWAP" and 0 < op.argval <= depth:
            after[-1], after[-op.argval] = after[-op.argval], after[-1]
        elif after and depth <= len(stack) and not op.opname.startswith(PUSH_NOTHING):
            after[-1] = index
        if op.jump_target in places and op.opname != "END_ASYNC_FOR":
            pending.append((places[op.jump_target], tuple(after)))
        if not op.opname.startswith(NEVER_FALL_THROUGH):
            pending.append((index + 1, tuple(after)))
    return known


class Rewriter:
    """A method named after an opcode gives its classic form, and may replace those of the instructions around it."""

    def __init__(self, code: types.CodeType) -> None:
        self.code = code
        self.ops = list(dis.get_instructions(code))
        self.stacks = stacks(code, self.ops)
        self.forms: dict[int, list[Classic]] = {}
        for index, op in enumerate(self.ops):
            self.index = index
            if index not in self.forms:
                self.forms[index] = self.rewrite(op)
        self.restore_swaps()
        self.restore_unpacking()

    def rewrite(self, op: dis.Instruction) -> list[Classic]:
        name = RENAMED.get(op.opname, op.opname)
        special: Callable[[dis.Instruction], list[Classic] | None] | None = getattr(self, name, None)
        if special and (form := special(op)) is not None:
            return form
        if name in BOOKKEEPING:
            return []
        if name in HALVES:
            return [self.variable(*half) for half in zip(HALVES[name], op.argval, strict=True)]
        if op.opcode in dis.haslocal:
            return [self.variable(name, op.argval)]
        if op.opcode in dis.hasconst + dis.hasname + dis.hasfree + dis.hasjump or name == "LOAD_CONST":
            return [Classic(name, op.argval)]
        return [Classic(name, op.arg, op.argrepr)]

    def variable(self, name: str, variable: str) -> Classic:
        is_cell = name == "LOAD_FAST" and variable in self.code.co_cellvars + self.code.co_freevars
        return Classic("LOAD_CLOSURE" if is_cell else name, variable)

    def name(self, distance: int) -> str:
        """The opcode that lies some way ahead or back."""
        return self.ops[self.index + distance].opname if 0 <= self.index + distance < len(self.ops) else ""

    def followed_by(self, *names: str) -> bool:
        return all(
            self.name(ahead) == name and not self.ops[self.index + ahead].is_jump_target
            for ahead, name in enumerate(names, 1)
        )

    def hide(self, *distances: int) -> None:
        self.forms |= {self.index + distance: [] for distance in distances}

    def source(self, depth: int) -> int:
        """The index of the instruction that pushed an operand; the top one has depth 1."""
        stack = self.stacks.get(self.index, ())
        return stack[-depth] if depth <= len(stack) else 0

    def is_constant(self, index: int) -> bool:
        """Whether an instruction loads a constant, and is no branch of a conditional expression."""
        return self.ops[index].opname in CONSTANT_LOADS and not self.ops[index + 1].is_jump_target

    def RETURN_GENERATOR(self, op: dis.Instruction) -> None:
        self.hide(1)

    def POP_TOP(self, op: dis.Instruction) -> list[Classic] | None:
        return [] if self.name(-1) == "END_FOR" else [Classic("POP_TOP")]

    def LOAD_CONST(self, op: dis.Instruction) -> list[Classic] | None:
        if not isinstance(op.argval, slice):
            return None
        parts = [op.argval.start, op.argval.stop] + [op.argval.step] * (op.argval.step is not None)
        return [*(Classic("LOAD_CONST", part) for part in parts), Classic("BUILD_SLICE", len(parts))]

    def LOAD_COMMON_CONSTANT(self, op: dis.Instruction) -> list[Classic] | None:
        return [Classic("LOAD_GLOBAL", op.argrepr)] if op.argrepr.endswith("Error") else None

    def STORE_NAME(self, op: dis.Instruction) -> list[Classic] | None:
        if op.argval not in NEWER_NAMES or self.code.co_name == "<module>":
            return None
        self.forms[self.source(1)] = []
        return []

    STORE_DEREF = STORE_NAME

    def BINARY_OP(self, op: dis.Instruction) -> list[Classic]:
        round_, operator = divmod(op.argval, len(OPERATORS))
        return [Classic((f"BINARY_{OPERATORS[operator]}", f"INPLACE_{OPERATORS[operator]}", "BINARY_SUBSCR")[round_])]

    def BINARY_SLICE(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("BUILD_SLICE", 2), Classic(op.opname.replace("SLICE", "SUBSCR"))]

    STORE_SLICE = BINARY_SLICE

    def COMPARE_OP(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("COMPARE_OP", op.argval)]

    def IS_OP(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("COMPARE_OP", "is not" if op.arg else "is")]

    def CONTAINS_OP(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("COMPARE_OP", "not in" if op.arg else "in")]

    def CHECK_EXC_MATCH(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("COMPARE_OP", "exception match")]

    def POP_JUMP_IF_NONE(self, op: dis.Instruction) -> list[Classic]:
        test = "is not" if op.opname == "POP_JUMP_IF_NONE" else "is"
        return [Classic("LOAD_CONST", None), Classic("COMPARE_OP", test), Classic("POP_JUMP_IF_FALSE", op.argval)]

    POP_JUMP_IF_NOT_NONE = POP_JUMP_IF_NONE

    def COPY(self, op: dis.Instruction) -> list[Classic] | None:
        if op.arg == 2 and self.followed_by("COPY") and self.ops[self.index + 1].arg == 2:
            self.hide(1)
            return [Classic("DUP_TOP_TWO")]
        for truth in "TRUE", "FALSE":
            if op.arg == 1 and self.followed_by("TO_BOOL", f"POP_JUMP_IF_{truth}", "NOT_TAKEN", "POP_TOP"):
                self.forms[self.index + 2] = [Classic(f"JUMP_IF_{truth}_OR_POP", self.ops[self.index + 2].argval)]
                self.hide(4)
                return []
        return [Classic("DUP_TOP")] if op.arg == 1 else None

    def SWAP(self, op: dis.Instruction) -> list[Classic] | None:
        if op.arg == 3 and self.followed_by("SWAP") and self.ops[self.index + 1].arg == 2:
            self.hide(1)
            return [Classic("ROT_THREE")]
        return {2: [Classic("ROT_TWO")], 3: [Classic("ROT_THREE"), Classic("ROT_TWO")]}.get(op.argval)

    def BUILD_LIST(self, op: dis.Instruction) -> list[Classic] | None:
        fills = "LIST_EXTEND" if op.opname == "BUILD_LIST" else "SET_UPDATE"
        if op.arg or not self.followed_by("LOAD_CONST", fills):
            return None
        items = self.ops[self.index + 1].argval
        if not isinstance(items, tuple | frozenset):
            return None
        self.forms[self.index + 1] = [Classic("LOAD_CONST", item) for item in items]
        self.forms[self.index + 2] = [Classic(op.opname, len(items))]
        return []

    BUILD_SET = BUILD_LIST

    def BUILD_MAP(self, op: dis.Instruction) -> list[Classic] | None:
        return self.constant_keys(self.index) if op.argval > 1 else None

    def constant_keys(self, index: int) -> list[Classic] | None:
        """Takes the keys of a BUILD_MAP off the stack, if they are all constants."""
        keys = self.stacks.get(index, ())[-2 * self.ops[index].argval :: 2]
        if not keys or not all(map(self.is_constant, keys)):
            return None
        self.forms |= {key: [] for key in keys}
        names = tuple(self.ops[key].argval for key in keys)
        return [Classic("LOAD_CONST", names), Classic("BUILD_CONST_KEY_MAP", len(keys))]

    def DICT_MERGE(self, op: dis.Instruction) -> list[Classic] | None:
        mapping = self.ops[self.source(2)]
        if (mapping.opname, mapping.arg) != ("BUILD_MAP", 0) or not self.followed_by("CALL_FUNCTION_EX"):
            return [Classic("BUILD_MAP_UNPACK_WITH_CALL", 2)]
        self.forms[self.source(2)] = []
        return []

    def FORMAT_SIMPLE(self, op: dis.Instruction) -> list[Classic]:
        has_spec = op.opname == "FORMAT_WITH_SPEC"
        value = self.ops[self.source(1 + has_spec)]
        converts = value.opname == "CONVERT_VALUE"
        remark = ", ".join([value.argrepr] * converts + ["with format"] * has_spec)
        return [Classic("FORMAT_VALUE", (value.arg or 0) * converts + 4 * has_spec, remark)]

    FORMAT_WITH_SPEC = FORMAT_SIMPLE

    def LOAD_SUPER_ATTR(self, op: dis.Instruction) -> list[Classic]:
        count = (op.arg or 0) & 2
        if not count:
            self.hide(-2, -1)
        return [Classic("CALL_FUNCTION", count), Classic("LOAD_ATTR", op.argval)]

    def CALL(self, op: dis.Instruction) -> list[Classic]:
        index = self.source(op.argval + 1)
        second = self.ops[index].opname
        if second == "LOAD_SPECIAL":
            return [Classic("CALL_METHOD", op.argval)]
        is_null = second == "PUSH_NULL" or "NULL" in self.ops[index].argrepr and self.ops[index].opcode in dis.hasname
        if not is_null:
            # A decorator or a comprehension finds its first argument where the null would be.
            return [Classic("CALL_FUNCTION", op.argval + 1)]
        loads = self.forms.get(index - (second == "PUSH_NULL"), [])
        if not loads or loads[-1].name not in ("LOAD_ATTR", "LOAD_METHOD") or self.ops[index].is_jump_target:
            return [Classic("CALL_FUNCTION", op.argval)]
        loads[-1].name = "LOAD_METHOD"
        return [Classic("CALL_METHOD", op.argval)]

    def CALL_KW(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("CALL_FUNCTION_KW", op.arg)]

    def CALL_FUNCTION_EX(self, op: dis.Instruction) -> list[Classic]:
        positional = self.source(2)
        if self.is_constant(positional) and self.ops[positional].argval == ():
            self.forms[positional] = [Classic("BUILD_TUPLE", 0)]
        return [Classic("CALL_FUNCTION_EX", int(self.name(-1) != "PUSH_NULL"))]

    def MAKE_FUNCTION(self, op: dis.Instruction) -> list[Classic]:
        flags, ahead = 0, 1
        while self.name(ahead) == "SET_FUNCTION_ATTRIBUTE":
            flags |= self.ops[self.index + ahead].arg or 0
            ahead += 1
        if flags & KEYWORD_DEFAULTS:
            mapping = self.source(1 + (flags & -KEYWORD_DEFAULTS).bit_count())
            if (self.ops[mapping].opname, self.ops[mapping].arg) == ("BUILD_MAP", 1):
                self.forms[mapping] = self.constant_keys(mapping) or self.forms[mapping]
        if flags & DEFAULTS and self.is_constant(defaults := self.source(1 + flags.bit_count())):
            self.forms[defaults] = [Classic("LOAD_CONST", self.ops[defaults].argval, is_late=True)]
        qualname = getattr(self.ops[self.source(1)].argval, "co_qualname", "")
        # Annotations are now a function, and have another bit.
        return [Classic("LOAD_CONST", qualname), Classic("MAKE_FUNCTION", flags & 15 | (flags & 16) >> 2)]

    def CALL_INTRINSIC_1(self, op: dis.Instruction) -> list[Classic] | None:
        if op.argrepr in ("INTRINSIC_STOPITERATION_ERROR", "INTRINSIC_IMPORT_STAR", "INTRINSIC_PRINT"):
            self.hide(1)
        if op.argrepr in ("INTRINSIC_STOPITERATION_ERROR", "INTRINSIC_ASYNC_GEN_WRAP"):
            return []
        return [Classic(INTRINSICS[op.argrepr])] if op.argrepr in INTRINSICS else None

    def GET_AWAITABLE(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("GET_AWAITABLE")]

    def YIELD_VALUE(self, op: dis.Instruction) -> list[Classic]:
        return [] if self.name(-1) == "SEND" else [Classic("YIELD_VALUE")]

    def SEND(self, op: dis.Instruction) -> list[Classic]:
        self.hide(3)
        return [Classic("YIELD_FROM")]

    def CLEANUP_THROW(self, op: dis.Instruction) -> None:
        self.hide(*[1] * self.name(1).startswith("JUMP"))

    def END_ASYNC_FOR(self, op: dis.Instruction) -> list[Classic]:
        return [Classic("END_ASYNC_FOR")]

    def restore_swaps(self) -> None:
        """`a, b = b, a` now stores its locals from right to left, where it used to rotate the stack."""
        if not self.code.co_flags & inspect.CO_OPTIMIZED:
            return
        previous, run = "", list[tuple[int, Classic]]()
        for index, op in enumerate(self.ops):
            for classic in self.forms[index] or [Classic(op.opname)]:
                if classic.name == "STORE_FAST" and (not run or self.ops[run[0][0]].line_number == op.line_number):
                    run.append((index, classic))
                    continue
                if len(run) in (2, 3) and not previous.startswith(("UNPACK", "DUP", "ROT", "SWAP", "POP", "FOR")):
                    for (_, store), variable in zip(run, [store.value for _, store in reversed(run)], strict=True):
                        store.value = variable
                    self.forms[run[0][0]][:0] = [Classic("ROT_THREE"), Classic("ROT_TWO")][3 - len(run) :]
                previous, run = classic.name, []

    def restore_unpacking(self) -> None:
        """`a, b = 1, 2` used to unpack a constant tuple."""
        flat = [(index, classic) for index in range(len(self.ops)) for classic in self.forms[index]]
        names = [classic.name for _, classic in flat]
        for start in range(len(flat)):
            for rotations in ["ROT_THREE", "ROT_TWO"], ["ROT_TWO"]:
                count = len(rotations) + 1
                end = start + count + len(rotations)
                if names[start:end] == ["LOAD_CONST"] * count + rotations and all(
                    self.is_constant(index) for index, _ in flat[start : start + count]
                ):
                    *replaced, (_, unpack) = flat[start:end]
                    values = tuple(classic.value for _, classic in replaced[:count])
                    for index, classic in replaced:
                        self.forms[index].remove(classic)
                    self.forms[flat[start][0]].append(Classic("LOAD_CONST", values))
                    unpack.name, unpack.value = "UNPACK_SEQUENCE", count
