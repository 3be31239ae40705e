//! The instruction set, as one table.
//!
//! Invariant: numbers, cache counts and stack effects are those of CPython 3.14. A row reads: variant, number,
//! name, cache units, flags, then items popped `=>` items pushed for the argument `n`. An item that an instruction
//! only looks at, or reaches across, counts as both popped and pushed.

const ARG: u8 = 1;
const CONST: u8 = 2;
const NAME: u8 = 4;
const JUMP: u8 = 8;
const FREE: u8 = 16;
const LOCAL: u8 = 32;
const EXC: u8 = 64;

/// What is asked of every instruction comes from tables, because a `match` of this size is too large to be inlined.
macro_rules! instruction_set {
    ($(#[$meta:meta])* $set:ident: $repr:ident, $decode:ident, |$n:ident|
     $($variant:ident = $number:literal, $name:literal, $caches:literal, $flags:expr, $pops:expr => $pushes:expr;)*) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr($repr)]
        pub enum $set {
            $($variant = $number,)*
        }

        impl $set {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            #[inline]
            pub const fn $decode(number: $repr) -> Option<Self> {
                const TABLE: [Option<$set>; 512] = {
                    let mut table = [None; 512];
                    $(table[$number] = Some($set::$variant);)*
                    table
                };
                if (number as usize) < TABLE.len() { TABLE[number as usize] } else { None }
            }

            /// The name that `dis` prints.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How many two-byte cache units follow the instruction.
            #[inline]
            pub const fn caches(self) -> u32 {
                const TABLE: [u8; 512] = {
                    let mut table = [0; 512];
                    $(table[$number] = $caches;)*
                    table
                };
                TABLE[self as usize] as u32
            }

            #[inline]
            const fn flags(self) -> u8 {
                const TABLE: [u8; 512] = {
                    let mut table = [0; 512];
                    $(table[$number] = $flags;)*
                    table
                };
                TABLE[self as usize]
            }

            /// Items popped and pushed, as `dis.stack_effect` counts them. To follow the real stack along an edge,
            /// use [`Opcode::stack_use`].
            #[inline]
            pub const fn nominal_stack_use(self, arg: u32) -> (u64, u64) {
                let $n = arg as u64;
                let _ = $n;
                match self { $(Self::$variant => ($pops, $pushes),)* }
            }

            #[inline]
            pub const fn has_arg(self) -> bool { self.flags() & ARG != 0 }
            #[inline]
            pub const fn has_const(self) -> bool { self.flags() & CONST != 0 }
            #[inline]
            pub const fn has_name(self) -> bool { self.flags() & NAME != 0 }
            #[inline]
            pub const fn has_jump(self) -> bool { self.flags() & JUMP != 0 }
            #[inline]
            pub const fn has_free(self) -> bool { self.flags() & FREE != 0 }
            #[inline]
            pub const fn has_local(self) -> bool { self.flags() & LOCAL != 0 }
            #[inline]
            pub const fn has_exc(self) -> bool { self.flags() & EXC != 0 }
        }
    };
}

instruction_set! {
    /// An instruction that may appear in `co_code`.
    Opcode: u8, from_u8, |n|
    Cache = 0, "CACHE", 0, 0, 0 => 0;
    BinarySlice = 1, "BINARY_SLICE", 0, 0, 3 => 1;
    BuildTemplate = 2, "BUILD_TEMPLATE", 0, 0, 2 => 1;
    CallFunctionEx = 4, "CALL_FUNCTION_EX", 0, 0, 4 => 1;
    CheckEgMatch = 5, "CHECK_EG_MATCH", 0, 0, 2 => 2;
    CheckExcMatch = 6, "CHECK_EXC_MATCH", 0, 0, 2 => 2;
    CleanupThrow = 7, "CLEANUP_THROW", 0, 0, 3 => 2;
    DeleteSubscr = 8, "DELETE_SUBSCR", 0, 0, 2 => 0;
    EndFor = 9, "END_FOR", 0, 0, 1 => 0;
    EndSend = 10, "END_SEND", 0, 0, 2 => 1;
    ExitInitCheck = 11, "EXIT_INIT_CHECK", 0, 0, 1 => 0;
    FormatSimple = 12, "FORMAT_SIMPLE", 0, 0, 1 => 1;
    FormatWithSpec = 13, "FORMAT_WITH_SPEC", 0, 0, 2 => 1;
    GetAiter = 14, "GET_AITER", 0, 0, 1 => 1;
    GetAnext = 15, "GET_ANEXT", 0, 0, 1 => 2;
    GetIter = 16, "GET_ITER", 0, 0, 1 => 1;
    Reserved = 17, "RESERVED", 0, 0, 0 => 0;
    GetLen = 18, "GET_LEN", 0, 0, 1 => 2;
    GetYieldFromIter = 19, "GET_YIELD_FROM_ITER", 0, 0, 1 => 1;
    InterpreterExit = 20, "INTERPRETER_EXIT", 0, 0, 1 => 0;
    LoadBuildClass = 21, "LOAD_BUILD_CLASS", 0, 0, 0 => 1;
    LoadLocals = 22, "LOAD_LOCALS", 0, 0, 0 => 1;
    MakeFunction = 23, "MAKE_FUNCTION", 0, 0, 1 => 1;
    MatchKeys = 24, "MATCH_KEYS", 0, 0, 2 => 3;
    MatchMapping = 25, "MATCH_MAPPING", 0, 0, 1 => 2;
    MatchSequence = 26, "MATCH_SEQUENCE", 0, 0, 1 => 2;
    Nop = 27, "NOP", 0, 0, 0 => 0;
    NotTaken = 28, "NOT_TAKEN", 0, 0, 0 => 0;
    PopExcept = 29, "POP_EXCEPT", 0, 0, 1 => 0;
    PopIter = 30, "POP_ITER", 0, 0, 1 => 0;
    PopTop = 31, "POP_TOP", 0, 0, 1 => 0;
    PushExcInfo = 32, "PUSH_EXC_INFO", 0, 0, 1 => 2;
    PushNull = 33, "PUSH_NULL", 0, 0, 0 => 1;
    ReturnGenerator = 34, "RETURN_GENERATOR", 0, 0, 0 => 1;
    ReturnValue = 35, "RETURN_VALUE", 0, 0, 1 => 1;
    SetupAnnotations = 36, "SETUP_ANNOTATIONS", 0, 0, 0 => 0;
    StoreSlice = 37, "STORE_SLICE", 0, 0, 4 => 0;
    StoreSubscr = 38, "STORE_SUBSCR", 1, 0, 3 => 0;
    ToBool = 39, "TO_BOOL", 3, 0, 1 => 1;
    UnaryInvert = 40, "UNARY_INVERT", 0, 0, 1 => 1;
    UnaryNegative = 41, "UNARY_NEGATIVE", 0, 0, 1 => 1;
    UnaryNot = 42, "UNARY_NOT", 0, 0, 1 => 1;
    WithExceptStart = 43, "WITH_EXCEPT_START", 0, 0, 5 => 6;
    BinaryOp = 44, "BINARY_OP", 5, ARG, 2 => 1;
    BuildInterpolation = 45, "BUILD_INTERPOLATION", 0, ARG, 2 + (n & 1) => 1;
    BuildList = 46, "BUILD_LIST", 0, ARG, n => 1;
    BuildMap = 47, "BUILD_MAP", 0, ARG, 2 * n => 1;
    BuildSet = 48, "BUILD_SET", 0, ARG, n => 1;
    BuildSlice = 49, "BUILD_SLICE", 0, ARG, n => 1;
    BuildString = 50, "BUILD_STRING", 0, ARG, n => 1;
    BuildTuple = 51, "BUILD_TUPLE", 0, ARG, n => 1;
    Call = 52, "CALL", 3, ARG, 2 + n => 1;
    CallIntrinsic1 = 53, "CALL_INTRINSIC_1", 0, ARG, 1 => 1;
    CallIntrinsic2 = 54, "CALL_INTRINSIC_2", 0, ARG, 2 => 1;
    CallKw = 55, "CALL_KW", 3, ARG, 3 + n => 1;
    CompareOp = 56, "COMPARE_OP", 1, ARG, 2 => 1;
    ContainsOp = 57, "CONTAINS_OP", 1, ARG, 2 => 1;
    ConvertValue = 58, "CONVERT_VALUE", 0, ARG, 1 => 1;
    Copy = 59, "COPY", 0, ARG, n => 1 + n;
    CopyFreeVars = 60, "COPY_FREE_VARS", 0, ARG, 0 => 0;
    DeleteAttr = 61, "DELETE_ATTR", 0, ARG | NAME, 1 => 0;
    DeleteDeref = 62, "DELETE_DEREF", 0, ARG | FREE, 0 => 0;
    DeleteFast = 63, "DELETE_FAST", 0, ARG | LOCAL, 0 => 0;
    DeleteGlobal = 64, "DELETE_GLOBAL", 0, ARG | NAME, 0 => 0;
    DeleteName = 65, "DELETE_NAME", 0, ARG | NAME, 0 => 0;
    DictMerge = 66, "DICT_MERGE", 0, ARG, 4 + n => 3 + n;
    DictUpdate = 67, "DICT_UPDATE", 0, ARG, 1 + n => n;
    EndAsyncFor = 68, "END_ASYNC_FOR", 0, ARG | JUMP, 2 => 0;
    ExtendedArg = 69, "EXTENDED_ARG", 0, ARG, 0 => 0;
    ForIter = 70, "FOR_ITER", 1, ARG | JUMP, 1 => 2;
    GetAwaitable = 71, "GET_AWAITABLE", 0, ARG, 1 => 1;
    ImportFrom = 72, "IMPORT_FROM", 0, ARG | NAME, 1 => 2;
    ImportName = 73, "IMPORT_NAME", 0, ARG | NAME, 2 => 1;
    IsOp = 74, "IS_OP", 0, ARG, 2 => 1;
    JumpBackward = 75, "JUMP_BACKWARD", 1, ARG | JUMP, 0 => 0;
    JumpBackwardNoInterrupt = 76, "JUMP_BACKWARD_NO_INTERRUPT", 0, ARG | JUMP, 0 => 0;
    JumpForward = 77, "JUMP_FORWARD", 0, ARG | JUMP, 0 => 0;
    ListAppend = 78, "LIST_APPEND", 0, ARG, 1 + n => n;
    ListExtend = 79, "LIST_EXTEND", 0, ARG, 1 + n => n;
    LoadAttr = 80, "LOAD_ATTR", 9, ARG | NAME, 1 => 1 + (n & 1);
    LoadCommonConstant = 81, "LOAD_COMMON_CONSTANT", 0, ARG, 0 => 1;
    LoadConst = 82, "LOAD_CONST", 0, ARG | CONST, 0 => 1;
    LoadDeref = 83, "LOAD_DEREF", 0, ARG | LOCAL, 0 => 1;
    LoadFast = 84, "LOAD_FAST", 0, ARG | LOCAL, 0 => 1;
    LoadFastAndClear = 85, "LOAD_FAST_AND_CLEAR", 0, ARG | LOCAL, 0 => 1;
    LoadFastBorrow = 86, "LOAD_FAST_BORROW", 0, ARG | LOCAL, 0 => 1;
    LoadFastBorrowLoadFastBorrow = 87, "LOAD_FAST_BORROW_LOAD_FAST_BORROW", 0, ARG | LOCAL, 0 => 2;
    LoadFastCheck = 88, "LOAD_FAST_CHECK", 0, ARG | LOCAL, 0 => 1;
    LoadFastLoadFast = 89, "LOAD_FAST_LOAD_FAST", 0, ARG | LOCAL, 0 => 2;
    LoadFromDictOrDeref = 90, "LOAD_FROM_DICT_OR_DEREF", 0, ARG | FREE, 1 => 1;
    LoadFromDictOrGlobals = 91, "LOAD_FROM_DICT_OR_GLOBALS", 0, ARG | NAME, 1 => 1;
    LoadGlobal = 92, "LOAD_GLOBAL", 4, ARG | NAME, 0 => 1 + (n & 1);
    LoadName = 93, "LOAD_NAME", 0, ARG | NAME, 0 => 1;
    LoadSmallInt = 94, "LOAD_SMALL_INT", 0, ARG, 0 => 1;
    LoadSpecial = 95, "LOAD_SPECIAL", 0, ARG, 1 => 2;
    LoadSuperAttr = 96, "LOAD_SUPER_ATTR", 1, ARG | NAME, 3 => 1 + (n & 1);
    MakeCell = 97, "MAKE_CELL", 0, ARG | FREE, 0 => 0;
    MapAdd = 98, "MAP_ADD", 0, ARG, 2 + n => n;
    MatchClass = 99, "MATCH_CLASS", 0, ARG, 3 => 1;
    PopJumpIfFalse = 100, "POP_JUMP_IF_FALSE", 1, ARG | JUMP, 1 => 0;
    PopJumpIfNone = 101, "POP_JUMP_IF_NONE", 1, ARG | JUMP, 1 => 0;
    PopJumpIfNotNone = 102, "POP_JUMP_IF_NOT_NONE", 1, ARG | JUMP, 1 => 0;
    PopJumpIfTrue = 103, "POP_JUMP_IF_TRUE", 1, ARG | JUMP, 1 => 0;
    RaiseVarargs = 104, "RAISE_VARARGS", 0, ARG, n => 0;
    Reraise = 105, "RERAISE", 0, ARG, 1 + n => n;
    Send = 106, "SEND", 1, ARG | JUMP, 2 => 2;
    SetAdd = 107, "SET_ADD", 0, ARG, 1 + n => n;
    SetFunctionAttribute = 108, "SET_FUNCTION_ATTRIBUTE", 0, ARG, 2 => 1;
    SetUpdate = 109, "SET_UPDATE", 0, ARG, 1 + n => n;
    StoreAttr = 110, "STORE_ATTR", 4, ARG | NAME, 2 => 0;
    StoreDeref = 111, "STORE_DEREF", 0, ARG | FREE, 1 => 0;
    StoreFast = 112, "STORE_FAST", 0, ARG | LOCAL, 1 => 0;
    StoreFastLoadFast = 113, "STORE_FAST_LOAD_FAST", 0, ARG | LOCAL, 1 => 1;
    StoreFastStoreFast = 114, "STORE_FAST_STORE_FAST", 0, ARG | LOCAL, 2 => 0;
    StoreGlobal = 115, "STORE_GLOBAL", 0, ARG | NAME, 1 => 0;
    StoreName = 116, "STORE_NAME", 0, ARG | NAME, 1 => 0;
    Swap = 117, "SWAP", 0, ARG, n => n;
    UnpackEx = 118, "UNPACK_EX", 0, ARG, 1 => 1 + (n & 0xFF) + (n >> 8);
    UnpackSequence = 119, "UNPACK_SEQUENCE", 1, ARG, 1 => n;
    YieldValue = 120, "YIELD_VALUE", 0, ARG, 1 => 1;
    Resume = 128, "RESUME", 0, ARG, 0 => 0;
}

instruction_set! {
    /// An instruction that `opcode.opmap` lists but `co_code` never holds: instrumented forms and pseudo-ops.
    PseudoOpcode: u16, from_u16, |n|
    InstrumentedEndFor = 234, "INSTRUMENTED_END_FOR", 0, 0, 2 => 1;
    InstrumentedPopIter = 235, "INSTRUMENTED_POP_ITER", 0, 0, 1 => 0;
    InstrumentedEndSend = 236, "INSTRUMENTED_END_SEND", 0, 0, 2 => 1;
    InstrumentedForIter = 237, "INSTRUMENTED_FOR_ITER", 0, ARG | JUMP, 1 => 2;
    InstrumentedInstruction = 238, "INSTRUMENTED_INSTRUCTION", 0, 0, 0 => 0;
    InstrumentedJumpForward = 239, "INSTRUMENTED_JUMP_FORWARD", 0, ARG, 0 => 0;
    InstrumentedNotTaken = 240, "INSTRUMENTED_NOT_TAKEN", 0, 0, 0 => 0;
    InstrumentedPopJumpIfTrue = 241, "INSTRUMENTED_POP_JUMP_IF_TRUE", 0, ARG, 1 => 0;
    InstrumentedPopJumpIfFalse = 242, "INSTRUMENTED_POP_JUMP_IF_FALSE", 0, ARG, 1 => 0;
    InstrumentedPopJumpIfNone = 243, "INSTRUMENTED_POP_JUMP_IF_NONE", 0, ARG, 1 => 0;
    InstrumentedPopJumpIfNotNone = 244, "INSTRUMENTED_POP_JUMP_IF_NOT_NONE", 0, ARG, 1 => 0;
    InstrumentedResume = 245, "INSTRUMENTED_RESUME", 0, ARG, 0 => 0;
    InstrumentedReturnValue = 246, "INSTRUMENTED_RETURN_VALUE", 0, 0, 1 => 1;
    InstrumentedYieldValue = 247, "INSTRUMENTED_YIELD_VALUE", 0, ARG, 1 => 1;
    InstrumentedEndAsyncFor = 248, "INSTRUMENTED_END_ASYNC_FOR", 0, ARG | JUMP, 2 => 0;
    InstrumentedLoadSuperAttr = 249, "INSTRUMENTED_LOAD_SUPER_ATTR", 0, ARG | NAME, 3 => 1 + (n & 1);
    InstrumentedCall = 250, "INSTRUMENTED_CALL", 0, ARG, 2 + n => 1;
    InstrumentedCallKw = 251, "INSTRUMENTED_CALL_KW", 0, ARG, 3 + n => 1;
    InstrumentedCallFunctionEx = 252, "INSTRUMENTED_CALL_FUNCTION_EX", 0, 0, 4 => 1;
    InstrumentedJumpBackward = 253, "INSTRUMENTED_JUMP_BACKWARD", 0, ARG, 0 => 0;
    InstrumentedLine = 254, "INSTRUMENTED_LINE", 0, 0, 0 => 0;
    EnterExecutor = 255, "ENTER_EXECUTOR", 0, ARG, 0 => 0;
    AnnotationsPlaceholder = 256, "ANNOTATIONS_PLACEHOLDER", 0, 0, 0 => 0;
    Jump = 257, "JUMP", 0, ARG | JUMP, 0 => 0;
    JumpIfFalse = 258, "JUMP_IF_FALSE", 0, ARG | JUMP, 1 => 1;
    JumpIfTrue = 259, "JUMP_IF_TRUE", 0, ARG | JUMP, 1 => 1;
    JumpNoInterrupt = 260, "JUMP_NO_INTERRUPT", 0, ARG | JUMP, 0 => 0;
    LoadClosure = 261, "LOAD_CLOSURE", 0, ARG | LOCAL, 0 => 1;
    PopBlock = 262, "POP_BLOCK", 0, 0, 0 => 0;
    SetupCleanup = 263, "SETUP_CLEANUP", 0, ARG | EXC, 0 => 2;
    SetupFinally = 264, "SETUP_FINALLY", 0, ARG | EXC, 0 => 1;
    SetupWith = 265, "SETUP_WITH", 0, ARG | EXC, 0 => 1;
    StoreFastMaybeNull = 266, "STORE_FAST_MAYBE_NULL", 0, ARG | LOCAL, 1 => 0;
}

impl Opcode {
    /// Items popped and pushed when control leaves by the jump (`jump`) or by falling through.
    ///
    /// The two edges agree: an exhausted `FOR_ITER` reaches its `END_FOR` with a placeholder above the iterator, and
    /// a finished `SEND` reaches its `END_SEND` with the result above the receiver.
    #[inline(always)]
    pub const fn stack_use(self, arg: u32, _jump: bool) -> (u64, u64) {
        /// For the instructions whose use does not depend on their argument.
        const FIXED: [Option<(u8, u8)>; 256] = {
            let (mut table, mut index) = ([None; 256], 0);
            while index < Opcode::ALL.len() {
                let opcode = Opcode::ALL[index];
                let (least, most) = (opcode.nominal_stack_use(0), opcode.nominal_stack_use(u32::MAX));
                if least.0 == most.0 && least.1 == most.1 {
                    table[opcode as usize] = Some((least.0 as u8, least.1 as u8));
                }
                index += 1;
            }
            table[Opcode::ReturnValue as usize] = Some((1, 0));
            table
        };
        match FIXED[self as usize] {
            Some((popped, pushed)) => (popped as u64, pushed as u64),
            None => self.nominal_stack_use(arg),
        }
    }

    /// Whether the argument counts backwards from the next instruction.
    #[inline(always)]
    pub const fn jumps_backward(self) -> bool {
        matches!(self, Self::JumpBackward | Self::JumpBackwardNoInterrupt | Self::EndAsyncFor)
    }

    /// Whether control can move to the jump target. The target of `END_ASYNC_FOR` only informs monitoring.
    #[inline(always)]
    pub const fn branches(self) -> bool {
        self.has_jump() && !matches!(self, Self::EndAsyncFor)
    }

    /// Whether control can go on to the next instruction.
    #[inline(always)]
    pub const fn falls_through(self) -> bool {
        !matches!(
            self,
            Self::JumpForward
                | Self::JumpBackward
                | Self::JumpBackwardNoInterrupt
                | Self::ReturnValue
                | Self::RaiseVarargs
                | Self::Reraise
        )
    }
}
