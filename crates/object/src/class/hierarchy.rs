//! Bases, subclasses and the method resolution order.

use super::flags;
use crate::prelude::*;

impl Type {
    /// `issubclass`, without `__subclasscheck__`.
    #[inline]
    pub fn is_subclass(&self, other: &Self) -> bool {
        self.is(other) || self.is_proper_subclass(other)
    }

    /// The same, for code that must make no call.
    #[inline(always)]
    pub fn is_subclass_inline(&self, other: &Self) -> bool {
        self.is(other) || self.lists_in_mro(other)
    }

    /// Whether instances are known to give this class as their `__class__`.
    #[inline(always)]
    pub fn is_honest_about_class(&self) -> bool {
        self.state().honest_version.get() == Some(self.version())
    }

    /// Whether this is a metaclass that is known to leave `__instancecheck__` to `type`.
    #[inline(always)]
    pub fn checks_instances_plainly(&self) -> bool {
        self.is_exactly::<Self>() || self.state().plain_check_version.get() == Some(self.version())
    }

    /// Finds that out, and remembers it while the version lasts.
    pub(crate) fn check_instance_hook(&self) -> bool {
        let hook = |class: &Self| class.lookup(name!("__instancecheck__")).map(|found| found.id());
        if !self.checks_instances_plainly() && self.holds::<Self>() && hook(self) == hook(Self::class()) {
            self.state().plain_check_version.set(Some(self.ensure_version()).filter(|&version| version != 0));
        }
        self.checks_instances_plainly()
    }

    /// Finds out `is_honest_about_class`, and remembers it while the version lasts.
    pub(crate) fn check_honesty(&self) -> bool {
        let descriptor = |class: &Self| class.lookup(name!("__class__")).map(|found| found.id());
        if !self.is_honest_about_class() && self.has_generic_getter() && descriptor(self) == descriptor(Object::class())
        {
            self.state().honest_version.set(Some(self.ensure_version()).filter(|&version| version != 0));
        }
        self.is_honest_about_class()
    }

    #[inline(never)]
    fn is_proper_subclass(&self, other: &Self) -> bool {
        self.lists_in_mro(other)
    }

    #[inline(always)]
    fn lists_in_mro(&self, other: &Self) -> bool {
        let target = std::ptr::from_ref(other).cast::<crate::value::Header>().wrapping_sub(1);
        // SAFETY: nothing changes the MRO during the search.
        match unsafe { self.mro.peek() } {
            Some(mro) => mro.iter().any(|class| class.word().pointer().cast_const() == target),
            None => std::iter::successors(self.base(), |class| class.base()).any(|class| class.is(other)),
        }
    }

    /// `__bases__`.
    pub fn bases(&self) -> Ref<Tuple> {
        self.bases.get().unwrap_or_else(|| Tuple::from_vec(self.base().map(Self::to_obj).into_iter().collect()))
    }

    /// `__mro__`; a class that is still being made has none.
    pub fn mro(&self) -> Option<Ref<Tuple>> {
        self.mro.get()
    }

    /// `__subclasses__()`.
    pub fn subclasses(&self) -> Vec<Ref<Self>> {
        // SAFETY: subclasses leave the list before they are freed; dying ones have a count of zero.
        let classes = self.state().subclasses.borrow().iter().map(|&class| unsafe { &*class }).collect::<Vec<_>>();
        classes.into_iter().filter(|class| class.as_obj().reference_count() != Some(0)).map(Self::to_ref).collect()
    }

    /// The class and all that inherit from it, each before its own subclasses.
    pub fn with_descendants(&self) -> Vec<Ref<Self>> {
        let (mut found, mut seen) = (vec![self.to_ref()], std::collections::HashSet::new());
        let mut next = 0;
        while let Some(class) = found.get(next) {
            found.extend(class.subclasses().into_iter().filter(|class| seen.insert(class.pointer())));
            next += 1;
        }
        found.sort_by_key(|class| class.mro().map_or(0, |mro| mro.len()));
        found
    }

    pub(super) fn set_static_hierarchy(&self, base: Option<&Self>) {
        self.base.set(base.map(Self::to_ref));
        let mro = std::iter::successors(Some(self), |class| class.base());
        self.mro.set(Some(Tuple::from_vec(mro.map(Self::to_obj).collect())));
        if let Some(base) = base {
            base.state().subclasses.borrow_mut().push(self);
        }
    }

    pub(super) fn join_bases(&self) {
        for base in self.bases().iter().filter_map(Obj::cast::<Self>) {
            base.state().subclasses.borrow_mut().push(self);
        }
    }

    pub(super) fn leave_bases(&self) {
        for base in self.bases.get().iter().flat_map(|bases| bases.iter()).filter_map(Obj::cast::<Self>) {
            let mut subclasses = base.state().subclasses.borrow_mut();
            if let Some(position) = subclasses.iter().rposition(|&class| std::ptr::eq(class, self)) {
                subclasses.remove(position);
            }
        }
    }

    /// Whether the MRO leaves out the class itself, or lists one that is in no base's MRO.
    pub(super) fn has_foreign_mro(&self) -> bool {
        let Some((mro, bases)) = self.mro().zip(self.bases.get()) else { return false };
        let classes = || mro.iter().filter_map(Obj::cast::<Self>);
        let custom = |class: &Ref<Self>| class.state().custom_mro.get();
        let inherited = |class: &Self| {
            bases.iter().filter_map(Obj::cast::<Self>).any(|base| !custom(base) && base.is_subclass(class))
        };
        (self.state().custom_mro.get() || classes().any(custom))
            && !(classes().any(|class| class.is(self)) && classes().all(|class| class.is(self) || inherited(class)))
    }

    /// The C3 linearisation of the class and its bases: what `type.mro` returns.
    pub fn linearize(&self) -> PyResult<Vec<Obj>> {
        let bases = self.bases();
        let mut orders = Vec::new();
        for (position, base) in bases.iter().filter_map(Obj::cast::<Self>).enumerate() {
            if bases[..position].iter().any(|earlier| earlier.is(base.as_obj())) {
                return Err(type_error!("duplicate base class {}", base.short_name()));
            }
            orders.push(base.mro().ok_or_else(|| type_error!("Cannot extend an incomplete type '{}'", base.name()))?);
        }
        let mut result = vec![self.to_obj()];
        if let [only] = &orders[..] {
            result.extend_from_slice(only);
            return Ok(result);
        }
        let mut lists: Vec<&[Obj]> = orders.iter().chain([&bases]).map(|order| order.as_slice()).collect();
        loop {
            lists.retain(|list| !list.is_empty());
            let in_no_tail = |head: &&Obj| !lists.iter().any(|list| list[1..].iter().any(|later| later.is(head)));
            let Some(head) = lists.iter().map(|list| &list[0]).find(in_no_tail) else { break };
            result.push(head.clone());
            lists.iter_mut().filter(|list| list[0].is(head)).for_each(|list| *list = &list[1..]);
        }
        let mut stuck: Vec<String> = Vec::new();
        for name in lists.iter().filter_map(|list| list[0].cast::<Self>()).map(|class| class.short_name().to_string()) {
            if !stuck.contains(&name) {
                stuck.push(name);
            }
        }
        if stuck.is_empty() {
            return Ok(result);
        }
        Err(type_error!("Cannot create a consistent method resolution order (MRO) for bases {}", stuck.join(", ")))
    }

    /// Computes the MRO, through the metaclass's `mro` method if it has its own.
    pub(super) fn refresh_mro(&self) -> PyResult<()> {
        let custom = !self.as_obj().class().lookup_is_builtin(name!("mro"));
        let order = if custom {
            self.as_obj().call_special(name!("mro"), &[])?.map_or(Ok(Vec::new()), |order| order.to_vec())?
        } else {
            self.linearize()?
        };
        if order.is_empty() {
            return Err(type_error!("type MRO must not be empty"));
        }
        for entry in order.iter().filter(|_| custom) {
            let class = entry
                .cast::<Self>()
                .ok_or_else(|| type_error!("mro() returned a non-class ('{}')", entry.class().name()))?;
            if !self.extends_layout_of(class.solid_base()) {
                return Err(type_error!("mro() returned base with unsuitable layout ('{}')", class.name()));
            }
        }
        self.state().custom_mro.set(custom);
        self.modified();
        let old = self.mro.replace(Some(Tuple::from_vec(order)));
        self.modified();
        drop(old);
        Ok(())
    }

    /// The nearest class, this one included, that makes instances larger.
    fn solid_base(&self) -> &Self {
        let mut class = self;
        while let Some(base) = class.base().filter(|base| base.basic_size() == class.basic_size()) {
            class = base;
        }
        class
    }

    fn extends_layout_of(&self, other: &Self) -> bool {
        std::iter::successors(Some(self), |class| class.base()).any(|class| class.is(other))
    }

    /// The base whose layout includes those of all the others.
    pub fn best_base(bases: &[Obj]) -> PyResult<&Self> {
        let mut best: Option<&Self> = None;
        for base in bases {
            let base = base.cast::<Self>().ok_or_else(|| type_error!("bases must be types"))?;
            if !base.has(flags::BASE_TYPE) {
                return Err(type_error!("type '{}' is not an acceptable base type", base.name()));
            }
            best = match best {
                Some(best) if best.extends_layout_of(base.solid_base()) => Some(best),
                Some(best) if !base.extends_layout_of(best.solid_base()) => {
                    return Err(type_error!("multiple bases have instance lay-out conflict"));
                }
                _ => Some(base),
            };
        }
        Ok(best.unwrap_or(Object::class()))
    }

    /// Checks that an instance of this class can become one of `other`.
    fn check_same_layout(&self, other: &Self, attribute: &str) -> PyResult<()> {
        const LAYOUT: u64 = flags::HAS_DICT | flags::COLLECTABLE | flags::WEAKREFABLE | flags::FOREIGN;
        let (ours, theirs) = (self.solid_base(), other.solid_base());
        let member_names = |class: &Self| class.has(flags::HEAP_TYPE).then(|| class.state().member_names.clone());
        let siblings = ours.base().zip(theirs.base()).is_some_and(|(a, b)| a.solid_base().is(b.solid_base()))
            && member_names(ours).is_some_and(|names| Some(names) == member_names(theirs));
        if (self.flags() ^ other.flags()) & LAYOUT == 0 && (ours.is(theirs) || siblings) {
            return Ok(());
        }
        Err(type_error!("{attribute} assignment: '{}' object layout differs from '{}'", other.name(), self.name()))
    }

    /// Keeps the class alive for good, since borrows of it may outlive the reference being given up.
    fn pin(&self) {
        if !self.state().pinned.replace(true) {
            std::mem::forget(self.to_ref());
        }
    }

    /// Assigns to `__bases__`.
    pub fn set_bases(&self, bases: &Ref<Tuple>) -> PyResult<()> {
        if bases.iter().filter_map(Obj::cast::<Self>).any(|base| base.is_subclass(self) || base.extends_layout_of(self))
        {
            return Err(type_error!("a __bases__ item causes an inheritance cycle"));
        }
        let (base, old_base) = (Self::best_base(bases)?, self.base().unwrap_or(Object::class()));
        old_base.check_same_layout(base, "__bases__")?;
        old_base.pin();
        let old_bases = self.bases();
        let family: Vec<_> = self.with_descendants().into_iter().map(|class| (class.mro(), class)).collect();
        let adopt = |base: &Self, bases: &Ref<Tuple>| {
            self.modified();
            self.leave_bases();
            self.base.set(Some(base.to_ref()));
            self.bases.set(Some(bases.clone()));
            self.join_bases();
        };
        adopt(base, bases);
        let result = family.iter().try_for_each(|(_, class)| class.refresh_mro());
        // A custom `mro` may have assigned other bases meanwhile, and those stay.
        if result.is_err() && self.bases().as_obj().is(bases.as_obj()) {
            base.pin();
            adopt(old_base, &old_bases);
            family.iter().for_each(|(mro, class)| class.mro.set(mro.clone()));
            family.iter().for_each(|(_, class)| class.modified());
        }
        family.iter().for_each(|(_, class)| class.refresh_slots());
        result
    }
}

impl Obj {
    /// Assigns to `__class__`.
    pub fn set_class(&self, new: &Type) -> PyResult<()> {
        let old = self.class();
        let modules = old.holds::<Module>() && new.holds::<Module>();
        let mutable = |class: &Type| class.has(flags::HEAP_TYPE) && !class.has(flags::IMMUTABLE);
        let Some(header) = self.header().filter(|_| modules || (mutable(old) && mutable(new))) else {
            return Err(type_error!("__class__ assignment only supported for mutable types or ModuleType subclasses"));
        };
        old.check_same_layout(new, "__class__")?;
        old.pin();
        let old = header.class.replace(new.to_obj().into_word().pointer());
        // SAFETY: the object owned this reference, and the pin keeps the class alive.
        drop(unsafe { Self::from_pointer(old) });
        Ok(())
    }

    /// The object fields after the payload: `__slots__`, or a builtin class's named fields.
    #[inline]
    pub fn members(&self) -> &[Field<Option<Self>>] {
        let Some(header) = self.header().filter(|header| header.immortal.get() == 0) else { return &[] };
        let (start, end) = (
            header.class().state().members_start,
            header.class().basic_size().min(header.class().state().members_limit),
        );
        // SAFETY: these bytes of an instance are initialised fields, which live as long as it does.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(header).byte_add(start).cast(), (end - start) / 8) }
    }
}
