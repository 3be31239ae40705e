//! Works out, from the values that a statement is about to use, what would make it fast.
//!
//! Invariant: a case owns nothing of the program's but code objects. Its `detail` may point at a class
//! attribute, which only code that has just checked the guard may follow.

use krait_builtins_containers::Map;
use krait_bytecode::Opcode;
use krait_object::class::attributes::Attributes;
use krait_object::class::shape::Shape;
use krait_object::class::{Slot, flags};
use krait_object::prelude::*;
use krait_object::types::{BoundMethod, ClassMethod, MethodDescriptor, Property, StaticMethod};
use krait_object::value::Word;
use krait_vm::frame::{Frame, State};
use krait_vm::language::Super;
use krait_vm::language::handling::context_method_name;
use krait_vm::language::quick::{self, lend};
use krait_vm::run::attribute_cache::{Access, Plan, plan_class_load, plan_load, plan_store};
use krait_vm::{Code, Function, generator};

use super::{Feedback, Op, Program, REPLACED, Seen, Source, Statement};

const MOST_CASES: usize = 6;
const MOST_PARAMETERS: usize = 64;
const MOST_RENEWALS: u8 = 8;
/// The most instructions in a callee that is recorded along with its caller.
const LARGEST_CALLEE: usize = 250;

/// What an object must be. Zero stands for any version.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Guard {
    /// A builtin class, whose attributes are taken never to change.
    pub class: Option<*const Type>,
    pub version: u32,
    pub shape: Option<u32>,
    /// The version of something else: the class that the object is, a module's dict, the builtins, or the class after which `super` looks.
    pub other: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum How {
    /// As a plan for an instance says.
    Instance(Access),
    /// As a plan for a class says.
    Class(Access),
    /// The detail is the address of a value in a module's dict, the globals or the builtins.
    Name,
    /// The detail is the address that the function had, as a hint.
    Function,
    Bound,
    /// The detail is `__init__`.
    Instantiate,
    /// What is kept is the callable.
    Known,
    /// A builtin method that is bound to its object. The detail is its member.
    BoundNative,
    /// The detail is the special method, a Python function; or for a store, the property.
    Special,
    /// The detail is `__len__`, a Python function. For a call, what is kept is `len`.
    Length,
    /// The detail has a bit for each suspension that it has been resumed from.
    Resume,
    /// An object that is always true.
    Truthy,
    /// The source says how the iterator is made up.
    Iterate,
}

/// A Python function that is called.
#[derive(Clone)]
pub struct Target {
    pub code: Ref<Code>,
    pub defaults: usize,
    /// The version of the keyword defaults, and for each that exists its parameter and its address.
    pub keyword_defaults: (u32, Vec<(usize, u64)>),
}

#[derive(Clone)]
pub struct Case {
    pub how: How,
    pub guard: Guard,
    pub detail: u64,
    /// For a call: whether the receiver's register held one.
    pub has_receiver: bool,
    pub target: Option<Target>,
    /// A builtin that the code may use as a constant.
    pub kept: Option<Obj>,
    /// The name of the class that a bound builtin method belongs to.
    pub owner: String,
    pub source: Option<Source>,
}

impl Case {
    fn new(how: How, guard: Guard, detail: u64) -> Self {
        Self { how, guard, detail, has_receiver: false, target: None, kept: None, owner: String::new(), source: None }
    }

    fn calling(self, function: &Obj) -> Option<Self> {
        Some(Self { target: Some(target(function)?), ..self })
    }

    fn is_like(&self, other: &Self) -> bool {
        let target = |case: &Self| case.target.as_ref().map(|target| (target.code.pointer(), target.defaults));
        (self.how, self.guard, self.has_receiver, target(self))
            == (other.how, other.guard, other.has_receiver, target(other))
            && self.source == other.source
            && (self.detail == other.detail || matches!(self.how, How::Function | How::Resume))
    }
}

fn target(function: &Obj) -> Option<Target> {
    let function = function.exact::<Function>()?;
    let (body, code) = (function.body().ok()?, function.code());
    let parameters = code.argcount as usize..(code.argcount + code.kwonlyargcount) as usize;
    if body.has_namespace || parameters.end > MOST_PARAMETERS {
        return None;
    }
    if body.sites.len() <= LARGEST_CALLEE {
        Program::start(&code);
    }
    let keyword_defaults = function.keyword_defaults.get().map_or_else(Default::default, |defaults| {
        let address = |parameter| Some((parameter, defaults.value_address(&code.local_name(parameter))? as u64));
        (defaults.ensure_version(), parameters.filter_map(address).collect())
    });
    Some(Target { defaults: function.defaults.get().map_or(0, |defaults| defaults.len()), keyword_defaults, code })
}

fn versioned(class: &Type) -> Option<Guard> {
    Some(Guard { version: class.ensure_version(), ..Guard::default() }).filter(|guard| guard.version != 0)
}

fn guard_of(object: &Obj, needs_shape: bool) -> Option<Guard> {
    let class = object.header()?.class();
    if !class.has(flags::HEAP_TYPE | flags::HAS_DICT) {
        return Some(Guard { class: Some(class), ..Guard::default() });
    }
    let shape = Attributes::of_object(object).filter(|_| needs_shape).map(|attributes| attributes.shape.get().0);
    Some(Guard { shape, ..versioned(class)? })
}

unsafe fn load_attribute(object: &Obj, name: &Ref<Str>, as_method: bool) -> Option<Case> {
    if let Some(module) = object.exact::<Module>() {
        let dict = module.dict();
        let other =
            Some(dict.ensure_version()).filter(|&version| version != 0 && object.class().lookup(name).is_none())?;
        return Some(Case::new(How::Name, Guard { other, ..Guard::default() }, dict.value_address(name)? as u64));
    }
    if let Some((versions, Plan { access, detail })) =
        object.cast::<Type>().and_then(|class| plan_class_load(class, name))
    {
        let wrapped = || {
            (lend(Word(detail)).exact::<ClassMethod>().map(|method| method.function.get()))
                .or_else(|| lend(Word(detail)).exact::<StaticMethod>().map(|method| method.function.get()))
        };
        let is_usable = access != Access::Method || (as_method && wrapped()?.exact::<Function>().is_some());
        let guard = Guard { version: versions as u32, other: (versions >> 32) as u32, ..Guard::default() };
        return is_usable.then(|| Case::new(How::Class(access), guard, detail));
    }
    let Plan { access, detail } = plan_load(object, name);
    let case = Case::new(
        How::Instance(access),
        guard_of(object, matches!(access, Access::Own | Access::Value | Access::Method))?,
        detail,
    );
    match access {
        Access::Method if !as_method => None,
        Access::Method | Access::Value if case.guard.class.is_some() => {
            Some(Case { kept: Some(Obj::clone(&lend(Word(detail)))), ..case })
        }
        Access::Own | Access::Member | Access::Item | Access::Method | Access::Value | Access::Getter => Some(case),
        Access::Property if !as_method => case.calling(&lend(Word(detail)).exact::<Property>()?.getter.get()?),
        _ => None,
    }
}

unsafe fn store_attribute(object: &Obj, name: &Ref<Str>, feedback: &mut Feedback) -> Option<Case> {
    let found = object.class().lookup(name).filter(|_| object.class().has_generic_setter());
    if let Some(property) = found.as_ref().and_then(Obj::exact::<Property>) {
        let case = Case::new(How::Special, versioned(object.header()?.class())?, property.as_obj().word().0);
        return case.calling(&property.setter.get()?);
    }
    let Plan { access, detail } = plan_store(object, name);
    let has_room =
        || Attributes::of_object(object).is_some_and(|own| Shape(detail as u32).length() <= own.capacity.get().into());
    let replaced = krait_vm::run::attribute::stored_value(object.word(), Plan { access, detail });
    feedback.seen[REPLACED] = feedback.seen[REPLACED] | Seen::of(replaced.unwrap_or(Word::EMPTY));
    let guard = guard_of(object, access != Access::Member)
        .filter(|_| access != Access::Lookup && (access != Access::Add || has_room()))?;
    Some(Case::new(How::Instance(access), guard, detail))
}

fn name(function: &Function, name: &Ref<Str>, may_be_builtin: bool) -> Option<Case> {
    let globals = function.globals.as_obj().exact::<Dict>()?;
    let mut guard =
        Some(Guard { version: globals.ensure_version(), ..Guard::default() }).filter(|guard| guard.version != 0)?;
    let address = globals.value_address(name).or_else(|| {
        let builtins =
            function.builtins.exact::<Dict>().filter(|builtins| may_be_builtin && builtins.ensure_version() != 0)?;
        guard.other = builtins.version();
        builtins.value_address(name)
    })?;
    Some(Case::new(How::Name, guard, address as u64))
}

fn super_method(inputs: [&Obj; 3], name: &Ref<Str>) -> Option<Case> {
    let [builtin, start, receiver] = inputs;
    let start = start
        .cast::<Type>()
        .filter(|start| builtin.is(Super::class().as_obj()) && receiver.class().is_subclass(start))?;
    let method =
        Super::find_after(start, receiver.class(), name).filter(|method| method.exact::<Function>().is_some())?;
    let guard = Guard {
        other: versioned(start)?.version,
        ..versioned(receiver.header().filter(|_| !receiver.is_a::<Type>())?.class())?
    };
    Some(Case::new(How::Instance(Access::Method), guard, method.word().0))
}

fn special(object: &Obj, name: &Ref<Str>) -> Option<Case> {
    let method = object.class().lookup(name)?;
    Case::new(How::Special, versioned(object.header()?.class())?, method.word().0).calling(&method)
}

/// The left operand's method, if the right one's has no claim to come first.
fn operator(left: &Obj, right: &Obj, name: &Ref<Str>) -> Option<Case> {
    let (own, other) = (left.class(), right.class());
    let version = if right.header().is_some() { other.ensure_version() } else { u32::MAX };
    let case = special(left, name).filter(|_| (own.is(other) || !other.is_subclass(own)) && version != 0)?;
    Some(Case { guard: Guard { other: version, ..case.guard }, ..case })
}

/// A method that a `with` statement calls.
fn context_method(manager: &Obj, name: &Ref<Str>) -> Option<Case> {
    let (method, guard) = (manager.class().lookup(name)?, guard_of(manager, false)?);
    let is_native = method.exact::<MethodDescriptor>().is_some_and(|method| manager.class().is_subclass(&method.owner));
    let case = Case {
        kept: guard.class.map(|_| method.clone()),
        ..Case::new(How::Instance(Access::Method), guard, method.word().0)
    };
    (is_native || method.exact::<Function>().is_some()).then_some(case)
}

fn call(callable: &Obj, has_receiver: bool) -> Option<Case> {
    let plain = |how, detail| Case { has_receiver, ..Case::new(how, Guard::default(), detail) };
    let known = || Some(Case { kept: Some(callable.clone()), ..plain(How::Known, callable.word().0) });
    if callable.exact::<Function>().is_some() {
        return plain(How::Function, callable.word().0).calling(callable);
    }
    if has_receiver {
        return callable.exact::<MethodDescriptor>().and_then(|_| known());
    }
    if let Some(method) = callable.exact::<BoundMethod>() {
        return plain(How::Bound, 0).calling(&method.function);
    }
    if let Some(function) = callable.exact::<NativeFunction>() {
        let member = std::ptr::from_ref(function.member) as u64;
        let owner_in = |class: &Ref<Type>| {
            let found = class.dict().get_str(function.member.name())?.downcast::<MethodDescriptor>().ok()?;
            std::ptr::eq(found.member?, function.member).then(|| found.owner.name())
        };
        let owner = || function.receiver.class().mro()?.iter().filter_map(Obj::cast::<Type>).find_map(owner_in);
        return if function.receiver.is_a::<Module>() {
            known()
        } else {
            Some(Case { owner: owner().unwrap_or_default(), ..plain(How::BoundNative, member) })
        };
    }
    if let Some((class, initializer)) = krait_vm::run::call::plain_initializer(callable) {
        let guard = Guard { other: versioned(class)?.version, ..versioned(callable.class())? };
        return Case::new(How::Instantiate, guard, initializer.as_obj().word().0).calling(initializer.as_obj());
    }
    match callable.cast::<Type>() {
        Some(class) => known().filter(|_| !class.has(flags::HEAP_TYPE | flags::FOREIGN)),
        None => special(callable, Slot::Call.python_name()),
    }
}

unsafe fn resumption(generator: &Obj) -> Option<Case> {
    let frame = &*generator::delegate_frame(generator)?;
    if !matches!(frame.status.state, State::Created | State::Suspended) || frame.body().sites.len() > LARGEST_CALLEE {
        return None;
    }
    let program = Program::start(frame.code()).filter(|program| std::ptr::eq(program.body(), frame.body))?;
    let point = program.suspensions.iter().take(32).position(|&index| program.body().instr(index) == frame.ip)?;
    let target = Some(Target { code: frame.code().clone(), defaults: 0, keyword_defaults: Default::default() });
    Some(Case { target, ..Case::new(How::Resume, Guard::default(), 1 << point) })
}

fn is_call_of_len(statement: &Statement, callable: &Obj) -> bool {
    let is_plain = !statement.instr.has(krait_vm::register::OWNS_B) && statement.keywords().is_empty();
    is_plain
        && statement.inputs.len() == 2
        && interpreter().original_builtin(name!("len")).is_some_and(|len| len.is(callable))
}

/// Whether a class has a Python function for a slot.
fn overrides(class: &Type, slot: Slot) -> bool {
    class.has(flags::HEAP_TYPE | flags::FOREIGN) && !class.slots().same(class.layout_owner().slots(), slot)
}

/// Whether a value is a class, or a short tuple with one, for which `isinstance` may run Python code.
unsafe fn has_instance_hook(classes: Word) -> bool {
    let has_hook = |class: &Obj| class.is_a::<Type>() && !class.class().checks_instances_plainly();
    classes.is_pointer()
        && quick::exact::<Tuple>(classes)
            .map_or_else(|| has_hook(&lend(classes)), |classes| classes.iter().take(8).any(has_hook))
}

/// The slots of an input's class that a statement may call.
fn slots_used(statement: &Statement, input: usize) -> Vec<Slot> {
    let operator = statement.instr.n % BinaryOp::ALL.len() as u8;
    match (statement.op, input) {
        (Op::Binary, _) => {
            vec![Slot::Add.plus(operator), Slot::RAdd.plus(operator), Slot::IAdd.plus(operator), Slot::Pow, Slot::RPow]
        }
        (Op::GetIter, _) => vec![Slot::Iter, Slot::GetItem],
        (Op::Call, 1..) => vec![Slot::Len, Slot::Hash, Slot::Compare],
        (Op::Compare, _) => vec![Slot::Compare],
        (Op::Truth, _) => vec![Slot::Bool, Slot::Len],
        (Op::Subscript, 0) => vec![Slot::GetItem],
        (Op::StoreSubscript, 0) => vec![Slot::SetItem],
        (Op::Membership, 1) => vec![Slot::Contains, Slot::Iter, Slot::GetItem],
        (Op::Subscript | Op::StoreSubscript, 1) | (Op::Membership, 0) => vec![Slot::Hash, Slot::Compare, Slot::Index],
        _ => Vec::new(),
    }
}

/// Updates a statement's feedback, and says whether it has a new case.
pub unsafe fn observe(program: &Program, statement: &Statement, frame: &Frame, feedback: &mut Feedback) -> bool {
    let word = |input: usize| {
        statement
            .inputs
            .get(input)
            .map_or(Word::EMPTY, |input| input.constant.unwrap_or_else(|| *frame.register(input.register.into())))
    };
    for input in 0..statement.inputs.len().min(REPLACED) {
        let class = word(input)
            .is_pointer()
            .then(|| (*word(input).pointer()).class())
            .filter(|class| class.has(flags::HEAP_TYPE | flags::FOREIGN));
        let is_custom =
            class.is_some_and(|class| slots_used(statement, input).into_iter().any(|slot| overrides(class, slot)));
        let is_custom = is_custom || (statement.op == Op::Call && input > 0 && has_instance_hook(word(input)));
        feedback.seen[input] =
            feedback.seen[input] | Seen::of(word(input)) | if is_custom { Seen::CUSTOM } else { Seen::default() };
    }
    let (first, as_method) = (lend(word(0)), statement.outputs.len() == 2);
    let is_globals = |input| word(input) == Word::EMPTY || word(input) == frame.function.globals.as_obj().word();
    let case = match statement.op {
        Op::LoadGlobal => name(&frame.function, program.name(statement), true).filter(|_| is_globals(0)),
        Op::StoreGlobal => name(&frame.function, program.name(statement), false).filter(|_| is_globals(1)),
        _ if word(0) == Word::EMPTY => return false,
        Op::LoadAttr => load_attribute(&first, program.name(statement), as_method),
        Op::StoreAttr => store_attribute(&first, program.name(statement), feedback),
        Op::LoadSuper => {
            super_method([&first, &lend(word(1)), &lend(word(2))], program.name(statement)).filter(|_| as_method)
        }
        Op::Call if feedback.seen[1].has(Seen::CUSTOM) && is_call_of_len(statement, &first) => {
            let case = special(&lend(word(1)), Slot::Len.python_name());
            case.map(|case| Case { how: How::Length, kept: Some(Obj::clone(&first)), ..case })
                .or_else(|| call(&first, false))
        }
        Op::Call => {
            let has_receiver = statement.instr.has(krait_vm::register::OWNS_B) && word(1) != Word::EMPTY;
            let generator =
                lend(word(statement.inputs.len() - 1 - usize::from(has_receiver && statement.inputs.len() > 2)));
            let resumed = (generator.word() != Word::EMPTY).then(|| resumption(&generator)).flatten();
            // The call of a builtin on a generator may be one that resumes it.
            call(&first, has_receiver).map(|case| {
                match resumed.filter(|_| case.how == How::Known && feedback.cases.len() < 3) {
                    Some(resumed) => Case { how: How::Resume, detail: resumed.detail, target: resumed.target, ..case },
                    None => case,
                }
            })
        }
        Op::Step | Op::Send if generator::delegate_frame(&first).is_some() => resumption(&first),
        Op::Subscript if feedback.seen[0].has(Seen::CUSTOM) => special(&first, Slot::GetItem.python_name()),
        Op::StoreSubscript if feedback.seen[0].has(Seen::CUSTOM) => special(&first, Slot::SetItem.python_name()),
        Op::StoreSubscript => {
            feedback.seen[REPLACED] =
                feedback.seen[REPLACED] | Seen::of(quick::sequence_item(word(0), word(1)).unwrap_or(Word::EMPTY));
            return false;
        }
        Op::Binary if feedback.seen[0].has(Seen::CUSTOM) => {
            let op = statement.instr.n % BinaryOp::ALL.len() as u8;
            operator(&first, &lend(word(1)), Slot::Add.plus(op).python_name())
                .filter(|_| !first.class().slots().has(Slot::IAdd.plus(op)) && op != BinaryOp::Pow as u8)
        }
        Op::Compare if feedback.seen[0].has(Seen::CUSTOM) => {
            operator(&first, &lend(word(1)), statement.comparison().method_name())
        }
        Op::Membership if feedback.seen[1].has(Seen::CUSTOM) => special(&lend(word(1)), Slot::Contains.python_name()),
        Op::Rule(Opcode::LoadSpecial) => context_method(&first, context_method_name(statement.arg)),
        Op::Step if let Some(map) = first.exact::<Map>() => call(&map.function, false),
        Op::Step if first.class().has(flags::HEAP_TYPE) => special(&first, Slot::Next.python_name()),
        Op::Step => Source::of(&first, 0)
            .map(|source| Case { source: Some(source), ..Case::new(How::Iterate, Guard::default(), 0) }),
        Op::Truth if overrides(first.class(), Slot::Bool) => special(&first, Slot::Bool.python_name()),
        Op::Truth if overrides(first.class(), Slot::Len) && !first.class().slots().has(Slot::Bool) => {
            special(&first, Slot::Len.python_name()).map(|case| Case { how: How::Length, ..case })
        }
        Op::Truth if Seen::of(word(0)).only(Seen::OTHER) => {
            let is_truthy = !first.class().slots().has(Slot::Bool) && !first.class().slots().has(Slot::Len);
            versioned(first.class()).filter(|_| is_truthy).map(|guard| Case::new(How::Truthy, guard, 0))
        }
        _ => return false,
    };
    add(feedback, case)
}

fn add(feedback: &mut Feedback, case: Option<Case>) -> bool {
    let Some(case) = case else {
        feedback.is_varied = true;
        return false;
    };
    match feedback.cases.iter_mut().find(|known| known.is_like(&case)) {
        Some(known) if case.how == How::Resume => {
            let points = known.detail | case.detail;
            std::mem::replace(&mut known.detail, points) != points
        }
        Some(_) => false,
        None => {
            // A namespace never goes back to an old version.
            let superseded = feedback.cases.iter().position(|known| known.how == How::Name && case.how == How::Name);
            if let Some(index) = superseded {
                feedback.renewals = feedback.renewals.saturating_add(1);
                feedback.is_varied |= feedback.renewals > MOST_RENEWALS;
                feedback.cases[index] = case;
            } else if feedback.cases.len() < MOST_CASES {
                feedback.cases.reserve_exact(1);
                feedback.cases.push(case);
            } else {
                feedback.is_varied = true;
                return false;
            }
            true
        }
    }
}
