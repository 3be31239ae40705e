//! Calls of Python functions and classes, which stay inside the machine.
//!
//! The callable is in `c`. The `n` arguments are a run that starts two registers after `b`; if the
//! instruction `OWNS_B`, the register between holds a receiver or a null. `y` is the tuple of
//! keyword names, or zero. The handler is chosen by the kind of callable last seen.

use krait_object::class::{Slot, flags};
use krait_object::memory::alloc::start_instance;
use krait_object::protocol::call::call_with_first;
use krait_object::types::BoundMethod;

use super::context::{exact, is_last_reference};
use super::native_call;
use super::prelude::*;
use crate::Function;
use crate::language::building;

/// After this many changes of handler, a site keeps the general one.
const MOST_MISSES: u8 = 12;

pub fn first_handler(instr: &Instr) -> Handler {
    let (as_method, owned) = (instr.has(OWNS_B), instr.has(OWNS_C));
    macro_rules! by_count {
        ($($count:literal)*) => {
            match instr.n {
                _ if instr.y != 0 => call_anything,
                $(
                    $count if as_method => call_function::<$count, true, true>,
                    $count => pick!(call_function[$count, false], owned),
                )*
                _ => call_anything,
            }
        };
    }
    by_count!(0 1 2 3 4 5 6)
}

/// The body of a Python function that takes exactly `count` arguments, if its frame can be
/// claimed here and now.
#[inline(always)]
pub(super) unsafe fn callable_at_once<'a>(callable: Word, count: usize) -> Option<&'a Body> {
    let body = &*exact::<Function>(callable).filter(|function| function.plain_parameters.get() == count)?.body.get();
    (stack::has_room(thread(), body.frame_size) && !poll::is_due()).then_some(body)
}

impl Cx {
    /// The register for the receiver, which the arguments follow.
    #[inline(always)]
    pub(super) unsafe fn receiver_register(self) -> *mut Word {
        self.register(self.instr().b).add(1)
    }

    /// Moves the arguments to the locals of a new frame.
    #[inline(always)]
    unsafe fn move_arguments(self, locals: *mut Word, count: usize) {
        (0..count).for_each(|index| locals.add(index).write_volatile(self.take_from_run(self.instr().b + 2, index)));
    }

    #[inline(always)]
    pub(super) unsafe fn has_receiver(self) -> bool {
        self.has(OWNS_B) && *self.receiver_register() != Word::EMPTY
    }

    /// Lays the arguments out in order, after the receiver if there is one, without changing owners.
    #[inline(always)]
    pub(super) unsafe fn gather<'a>(self, with_receiver: bool) -> Args<'a> {
        let (instr, first) = (self.instr(), self.receiver_register().add(1));
        let mut borrowed = instr.sources().borrowed;
        while borrowed != 0 {
            let index = borrowed.trailing_zeros() as usize;
            first.add(index).write(*self.register(*instr.sources().registers.get_unchecked(index)));
            borrowed &= borrowed - 1;
        }
        let values = std::slice::from_raw_parts(
            first.sub(with_receiver.into()).cast(),
            usize::from(instr.n) + usize::from(with_receiver),
        );
        Args::new(values, (instr.y != 0).then(|| &*Word(instr.y).pointer().add(1).cast()))
    }

    /// Releases what the call owns: its arguments, its receiver and its callable.
    #[inline(always)]
    pub(super) unsafe fn release_operands(self, callable: Word) {
        let (instr, first) = (self.instr(), self.receiver_register().add(1));
        let mut borrowed = u32::from(instr.sources().borrowed);
        for index in 0..usize::from(instr.n) {
            if borrowed & 1 == 0 {
                first.add(index).read().release();
            }
            borrowed >>= 1;
        }
        if instr.has(OWNS_B) {
            self.receiver_register().read().release();
        }
        if instr.has(OWNS_C) {
            callable.release();
        }
    }

    /// Makes a frame by moving the arguments to their parameters and adding defaults, if the call
    /// is a correct one of a function without `*args` or `**kwargs`. It takes over `first`, unless
    /// that is null, but leaves the callable to the caller.
    #[inline(always)]
    unsafe fn bind_in_place(self, function: &Ref<Function>, first: Word) -> Option<*mut Frame> {
        let (body, instr) = (function.body.get().as_ref()?, self.instr());
        let named = body.named.as_ref().filter(|_| stack::has_room(thread(), body.frame_size))?;
        let keywords: &[Obj] = if instr.y == 0 { &[] } else { &*Word(instr.y).pointer().add(1).cast::<Tuple>() };
        let (skipped, count) = (usize::from(first != Word::EMPTY), usize::from(instr.n));
        let given = Some(skipped + count - keywords.len()).filter(|&given| given <= named.positional)?;
        // The words go to the free memory above the stack first, so that giving up needs no undoing.
        let locals = thread().frames_top.get().cast::<Frame>().add(1).cast::<Word>();
        let argument = |index: usize| {
            instr
                .sources()
                .registers
                .get(index)
                .map_or_else(|| self.receiver_register().add(1 + index), |&register| self.register(register))
                .read()
        };
        locals.write(first);
        (skipped..given).for_each(|index| locals.add(index).write_volatile(argument(index - skipped)));
        if keywords.is_empty() && named.positional == named.all {
            let defaults = function.defaults.peek().as_ref().map_or(&[][..], |defaults| defaults);
            let used = &defaults[defaults.len().checked_sub(named.all - given)?..];
            used.iter()
                .zip(given..)
                .for_each(|(default, index)| locals.add(index).write_volatile(default.word().retain()));
            return Some(self.claim_bound(function, body, named.all));
        }
        let mut missing = ((1u128 << named.all) - (1 << given)) as u64;
        for (keyword, index) in keywords.iter().zip(given - skipped..) {
            let parameter = (given.max(named.positional_only)..named.all)
                .find(|&parameter| *named.names.add(parameter) == keyword.word())?;
            missing = Some(missing ^ 1 << parameter).filter(|&rest| rest < missing)?;
            locals.add(parameter).write(argument(index));
        }
        let defaulted = || {
            std::iter::successors(Some(missing), |bits| Some(bits & bits.wrapping_sub(1)))
                .take_while(|&bits| bits != 0)
                .map(|bits| bits.trailing_zeros() as usize)
        };
        for parameter in defaulted() {
            locals.add(parameter).write(if parameter < named.positional {
                let defaults = function.defaults.peek().as_ref()?;
                defaults.get((parameter + defaults.len()).wrapping_sub(named.positional))?.word()
            } else {
                *function
                    .keyword_defaults
                    .peek()
                    .as_ref()?
                    .value_address(Obj::borrow_word(&*named.names.add(parameter)).cast_unchecked())?
            });
        }
        defaulted().for_each(|parameter| _ = locals.add(parameter).read().retain());
        Some(self.claim_bound(function, body, named.all))
    }

    /// Claims the frame whose first `bound` locals `bind_in_place` has written.
    #[inline(always)]
    unsafe fn claim_bound(self, function: &Ref<Function>, body: &Body, bound: usize) -> *mut Frame {
        (0..Sources::MOST)
            .filter(|&index| !self.owns_argument(index))
            .for_each(|index| _ = self.argument(index).retain());
        stack::claim(thread(), function.clone(), body, bound)
    }

    /// Enters a frame that has its own references to the arguments.
    #[inline(always)]
    unsafe fn enter_bound(self, callable: Word, frame: PyResult<*mut Frame>) -> PyResult<Next> {
        self.release_operands(callable);
        Ok(self.enter(frame?))
    }
}

fast! {
    fn call_function<const COUNT: usize, const METHOD: bool, const OWNED: bool>(cx) {
        let callable = cx.c();
        let receiver = if METHOD { *cx.receiver_register() } else { Word::EMPTY };
        if METHOD && receiver == Word::EMPTY {
            return cx.defer(call_function::<COUNT, false, true>);
        }
        let Some(body) = callable_at_once(callable, COUNT + usize::from(METHOD)) else {
            std::hint::cold_path();
            return cx.defer(call_anything);
        };
        if !OWNED {
            callable.retain_pointer();
        }
        let frame = stack::claim(thread(), Ref::from_pointer(callable.pointer()), body, COUNT + usize::from(METHOD));
        if METHOD {
            (*frame).register(0).write(receiver);
        }
        cx.move_arguments((*frame).register(METHOD.into()), COUNT);
        dispatch(cx.enter(frame))
    }

    /// A function that needs its arguments bound: keywords, defaults, `*args` or `**kwargs`.
    fn call_with_binding(cx) {
        cx.defer(if exact::<Function>(cx.c()).is_some() && !poll::is_due() { bind_and_call } else { call_anything })
    }

    /// A bound method whose function takes exactly these arguments.
    fn call_bound(cx) {
        let (word, count) = (cx.c(), usize::from(cx.instr().n));
        let method = exact::<BoundMethod>(word).filter(|_| !(cx.has_receiver() || (cx.has(OWNS_C) && is_last_reference(word))));
        let Some((method, body)) = method.and_then(|method| Some((method, callable_at_once(method.function.word(), count + 1)?))) else {
            return cx.defer(call_unusual);
        };
        let frame = stack::claim(thread(), Ref::from_pointer(method.function.word().retain().pointer()), body, count + 1);
        (*frame).register(0).write(method.receiver.word().retain());
        cx.move_arguments((*frame).register(1), count);
        if cx.has(OWNS_C) {
            word.release_pointer();
        }
        dispatch(cx.enter(frame))
    }

    fn call_class(cx) {
        cx.defer(if cx.has_receiver() || poll::is_due() { call_anything } else { instantiate })
    }
}

/// The `__init__` of a class whose instances `object.__new__` makes, if it is a Python function.
#[inline(always)]
pub fn plain_initializer(callable: &Obj) -> Option<(&Type, Ref<Function>)> {
    let class = callable.cast::<Type>().filter(|class| class.has(flags::HEAP_TYPE))?;
    let usual = class.slots().same(Object::class().slots(), Slot::New)
        && callable.class().slots().same(Type::class().slots(), Slot::Call);
    let initializer =
        (usual && !class.has(flags::ABSTRACT | flags::FOREIGN) && class.layout_owner().is(Object::class()))
            .then(|| class.lookup(Slot::Init.python_name()))??;
    Some((class, initializer.downcast().ok()?))
}

/// Calls a Python function that the callable is, or stands for, with `first` before the arguments.
#[inline(never)]
unsafe fn call_through(cx: Cx, function: &Ref<Function>, first: &Obj) -> PyResult<Next> {
    let word = cx.c();
    let Some(frame) = (!cx.has_receiver()).then(|| cx.bind_in_place(function, first.word())).flatten() else {
        return cx.enter_bound(word, Function::push_frame(function, Some(first), cx.gather(cx.has_receiver())));
    };
    first.word().retain();
    if cx.has(OWNS_C) {
        // The frame holds all that the callable did.
        word.release();
    }
    Ok(cx.enter(frame))
}

#[inline(always)]
unsafe fn bind_function(cx: Cx) -> PyResult<Next> {
    let callable = cx.c();
    let function = Obj::borrow_word(&callable).cast_unchecked();
    let Some(frame) = cx.bind_in_place(function, if cx.has(OWNS_B) { *cx.receiver_register() } else { Word::EMPTY })
    else {
        return cx.enter_bound(callable, Function::push_frame(function, None, cx.gather(cx.has_receiver())));
    };
    if cx.has(OWNS_C) {
        // The frame keeps the function alive.
        callable.release_pointer();
    }
    Ok(cx.enter(frame))
}

#[inline(never)]
pub unsafe fn call_in_general(cx: Cx) -> PyResult<Next> {
    let word = cx.c();
    let callable = Obj::borrow_word(&word);
    if callable.exact::<Function>().is_some() {
        return bind_function(cx);
    }
    if let Some(method) = callable.exact::<BoundMethod>()
        && let Some(function) = method.function.exact::<Function>()
    {
        return call_through(cx, function, &method.receiver);
    }
    if callable.class().has(flags::HEAP_TYPE)
        && let Some(method) = callable.class().lookup(Slot::Call.python_name())
        && let Some(function) = method.exact::<Function>()
    {
        return call_through(cx, function, callable);
    }
    if let Some((class, initializer)) = plain_initializer(callable).filter(|_| !cx.has_receiver()) {
        return initialize(cx, class, &initializer);
    }
    let args = cx.gather(cx.has_receiver());
    let result = native_call::then_signals(word, callable.call_args(args));
    cx.release_operands(word);
    Ok(cx.store(result?))
}

/// The handler for a site that has just seen this callable.
unsafe fn choose_handler(cx: Cx, callable: &Obj) -> Handler {
    let count = usize::from(cx.instr().n) + usize::from(cx.has_receiver());
    match callable.exact::<Function>() {
        Some(function) if function.body().is_ok_and(|body| body.plain_parameters == count) && cx.instr().y == 0 => {
            first_handler(cx.instr())
        }
        Some(_) => call_with_binding,
        None if plain_initializer(callable).is_some() => call_class,
        None if cx.instr().y == 0
            && callable.exact::<BoundMethod>().is_some_and(|method| method.function.exact::<Function>().is_some()) =>
        {
            call_bound
        }
        None => native_call::choose_handler(cx, callable).unwrap_or(call_unusual),
    }
}

slow! {
    /// Every miss, and every call at which a poll is waiting.
    pub(super) fn call_anything(cx) {
        let callable = cx.c();
        if poll::is_due() {
            super::answer_requests().inspect_err(|_| cx.release_operands(callable))?;
        } else if cx.instr().sources().misses < MOST_MISSES && stack::has_room(thread(), 1024) {
            cx.instr().sources_mut().misses += 1;
            cx.learn(choose_handler(cx, Obj::borrow_word(&callable)));
        } else if cx.instr().sources().misses == MOST_MISSES {
            cx.instr().sources_mut().misses += 1;
            cx.learn(first_handler(cx.instr()));
        }
        call_in_general(cx)
    }

    fn call_unusual(cx) {
        let callable = cx.c();
        if poll::is_due() {
            super::answer_requests().inspect_err(|_| cx.release_operands(callable))?;
        }
        if exact::<Function>(callable).is_some() && cx.instr().sources().misses < MOST_MISSES {
            cx.learn(first_handler(cx.instr()));
        }
        call_in_general(cx)
    }

    fn bind_and_call(cx) {
        bind_function(cx)
    }

    fn instantiate(cx) {
        match plain_initializer(Obj::borrow_word(&*cx.register(cx.instr().c))) {
            Some((class, initializer)) => initialize(cx, class, &initializer),
            None => call_in_general(cx),
        }
    }

    /// `callable(*positional, **keywords)`, from four registers at `b`.
    pub fn call_unpacked(cx) {
        call_with_unpacking(cx)
    }
}

#[inline(always)]
pub(super) unsafe fn call_with_unpacking(cx: Cx) -> PyResult<Next> {
    let [callable, _, positional, keywords] = cx.register(cx.instr().b).cast::<[Obj; 4]>().read();
    let keywords = building::keyword_arguments(&callable, &positional, keywords)?;
    let positional = building::positional_arguments(&callable, positional)?;
    let next = Args::with_dict(&positional, keywords.cast::<Dict>().map(|keywords| &**keywords), |args| {
        let method = callable.exact::<BoundMethod>();
        let (target, first) = method.map_or((&callable, None), |method| (&method.function, Some(&method.receiver)));
        match (target.exact::<Function>(), first) {
            (Some(function), _) => Function::push_frame(function, first, args).map(Err),
            (None, Some(first)) => {
                native_call::then_signals(target.word(), call_with_first(target, first, args)).map(Ok)
            }
            (None, None) => native_call::then_signals(target.word(), target.call_args(args)).map(Ok),
        }
    })?;
    drop((positional, keywords, callable));
    Ok(next.map_or_else(|frame| cx.enter(frame), |result| cx.store(result)))
}

/// Makes an instance, and enters its `__init__`.
#[inline(always)]
unsafe fn initialize(cx: Cx, class: &Type, initializer: &Ref<Function>) -> PyResult<Next> {
    let word = cx.c();
    let instance = Obj::from_pointer(start_instance(class, 0).inspect_err(|_| cx.release_operands(word))?);
    let frame = match cx.bind_in_place(initializer, instance.word()) {
        Some(frame) => {
            instance.word().retain_pointer();
            if cx.has(OWNS_C) {
                // The instance keeps its class alive.
                word.release_pointer();
            }
            frame
        }
        None => {
            let frame = Function::push_frame(initializer, Some(&instance), cx.gather(false));
            cx.release_operands(word);
            frame?
        }
    };
    ((*frame).status.link, (*frame).extra) = (Link::Init, instance.into_word());
    Ok(cx.enter(frame))
}
