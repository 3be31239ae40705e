//! The objects that a pickler has written, by identity.
//!
//! Invariant: the memo keeps each object alive, so that its id stays its own.

use std::cell::{Cell, RefCell};

use krait_object::prelude::*;

const SMALLEST: usize = 32;
const LARGEST_AT_FIRST: usize = 1024;

/// The size that would have suited the last pickle. A program's pickles are mostly alike, so the next table starts at it.
#[derive(Default)]
struct LastSize(Cell<usize>);

/// The objects that a pickler has written.
#[py_class("_pickle.PicklerMemoProxy")]
#[derive(Default)]
pub(super) struct Memo {
    objects: List,
    /// Each object's id and number, by open addressing. The size is a power of two, and an id of zero is a free place.
    table: RefCell<Vec<[u64; 2]>>,
}

/// Where an id is, or would go. The table has a free place.
#[inline(always)]
fn place(table: &[[u64; 2]], id: u64) -> usize {
    let mut at = (id.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & (table.len() - 1);
    while table[at][0] != id && table[at][0] != 0 {
        at = (at + 1) & (table.len() - 1);
    }
    at
}

#[cold]
fn grown(table: &[[u64; 2]]) -> PyResult<Vec<[u64; 2]>> {
    let size = match table.len() {
        0 => interpreter().state::<LastSize>().0.get().clamp(SMALLEST, LARGEST_AT_FIRST),
        size => size * if size < 1 << 17 { 4 } else { 2 },
    };
    let mut larger = Vec::new();
    larger.try_reserve_exact(size)?;
    larger.resize(size, [0; 2]);
    for &entry in table.iter().filter(|[id, _]| *id != 0) {
        let at = place(&larger, entry[0]);
        larger[at] = entry;
    }
    Ok(larger)
}

impl Memo {
    pub fn new() -> Ref<Self> {
        Ref::new(Self::default())
    }

    /// A copy of another memo, or of what its `copy` returned.
    pub fn from_object(source: &Obj) -> PyResult<Ref<Self>> {
        let refusal =
            || type_error!("'memo' attribute must be a PicklerMemoProxy object or dict, not {}", source.class().name());
        let entries =
            source.cast::<Self>().map_or_else(|| source.cast().cloned().ok_or_else(refusal), |other| other.copy())?;
        let memo = Self::new();
        for (_, value) in entries.entries() {
            let Some([number, object]) = value.cast::<Tuple>().map(|pair| pair.as_slice()) else {
                return Err(type_error!("'memo' values must be 2-item tuples"));
            };
            memo.insert(object, number.parse()?)?;
        }
        Ok(memo)
    }

    #[inline(always)]
    pub fn find(&self, object: &Obj) -> Option<u32> {
        let table = self.table.borrow();
        let [id, number] = (!table.is_empty()).then(|| table[place(&table, object.id())])?;
        (id != 0).then_some(number as u32)
    }

    /// Adds an object if it is new and there is room, and returns its number; or else returns what `find` does.
    #[inline(always)]
    pub fn add_if_new(&self, object: &Obj) -> Result<u32, Option<u32>> {
        let (mut table, count) = (self.table.borrow_mut(), self.objects.len());
        if table.is_empty() {
            return Err(None);
        }
        let at = place(&table, object.id());
        match table[at] {
            [0, _]
                if 2 * count < table.len().min(1 << 32)
                    && self.objects.push_within_capacity(object.clone()).is_ok() =>
            {
                table[at] = [object.id(), count as u64];
                Ok(count as u32)
            }
            [id, number] => Err((id != 0).then_some(number as u32)),
        }
    }

    pub fn note_size(&self) {
        interpreter().state::<LastSize>().0.set((2 * self.objects.len() + 1).next_power_of_two());
    }

    /// Gives an object the next number.
    #[inline(always)]
    pub fn add(&self, object: &Obj) -> PyResult<u32> {
        let number = u32::try_from(self.objects.len())
            .map_err(|_| error!(OverflowError, "memo id too large for LONG_BINPUT"))?;
        self.insert(object, number).map(|()| number)
    }

    #[inline(always)]
    fn insert(&self, object: &Obj, number: u32) -> PyResult<()> {
        let mut table = self.table.borrow_mut();
        if 2 * self.objects.len() >= table.len() {
            *table = grown(&table)?;
            self.objects.reserve(table.len() / 2 - self.objects.len().min(table.len() / 2))?;
        }
        self.objects.push(object.clone())?;
        let at = place(&table, object.id());
        table[at] = [object.id(), number.into()];
        Ok(())
    }
}

#[py_methods]
impl Memo {
    /// Forget every object.
    pub fn clear(&self) {
        self.table.take();
        self.objects.take();
    }

    /// A dict of the number and the object for each id.
    fn copy(&self) -> PyResult<Ref<Dict>> {
        let dict = Dict::new();
        self.objects
            .iter()
            .try_for_each(|object| dict.set(object.id().into_obj(), (self.find(&object), object).into_obj()))?;
        Ok(dict)
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        Ok((Dict::class(), (self.copy()?,)).into_obj())
    }
}
