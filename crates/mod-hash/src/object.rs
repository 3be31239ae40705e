//! What every hash object can do, whatever its algorithm.

use std::cell::RefCell;

use krait_object::prelude::*;
use krait_object::state::{Turns, without_lock};
use krait_object::types::Buffer;

/// Other threads run while this many bytes or more are hashed.
pub const LONG_INPUT: usize = 2048;

pub trait Algorithm: Send {
    fn absorb(&mut self, data: &[u8]);
    /// Fills `digest`, which has the algorithm's length if it has one.
    fn finish(&self, digest: &mut [u8]);
    fn duplicate(&self) -> Box<dyn Algorithm>;
}

/// A hash in progress.
#[py_class("_hash.HASH", subclassable)]
pub struct Hash {
    algorithm: RefCell<Box<dyn Algorithm>>,
    turns: Turns,
    name: &'static str,
    /// Zero if the caller chooses the length.
    digest_size: usize,
    block_size: usize,
}

impl Hash {
    /// Starts a hash; `string` is an older name for `data`.
    pub fn start(
        (name, digest_size, block_size): (&'static str, usize, usize),
        algorithm: impl Algorithm + 'static,
        data: Option<&Obj>,
        string: Option<&Obj>,
    ) -> PyResult<Self> {
        if data.is_some() && string.is_some() {
            return Err(type_error!(
                "'data' and 'string' are mutually exclusive and support for 'string' keyword parameter is slated for \
                 removal in a future version."
            ));
        }
        let hash = Self {
            algorithm: RefCell::new(Box::new(algorithm)),
            turns: Turns::default(),
            name,
            digest_size,
            block_size,
        };
        data.or(string).map_or(Ok(()), |data| hash.update(data)).map(|()| hash)
    }

    pub fn duplicate(&self) -> Self {
        let _turn = self.turns.take();
        Self { algorithm: RefCell::new(self.algorithm.borrow().duplicate()), turns: Turns::default(), ..*self }
    }

    pub fn absorb(&self, data: &[u8]) {
        let _turn = self.turns.take();
        let algorithm = &mut **self.algorithm.borrow_mut();
        if data.len() < LONG_INPUT { algorithm.absorb(data) } else { without_lock(|| algorithm.absorb(data)) }
    }

    /// A fact of the sponge that SHA-3 and SHAKE are.
    fn of_sponge<T>(this: &Ref<Self>, name: &Ref<Str>, fact: T) -> PyResult<T> {
        if this.name.contains('_') { Ok(fact) } else { Err(this.as_obj().no_attribute(name)) }
    }
}

#[py_methods]
impl Hash {
    fn __repr__(this: &Ref<Self>) -> String {
        format!("<{} {} object @ {:#x}>", this.name, this.as_obj().class().name(), this.as_obj().id())
    }

    /// Hash more bytes.
    pub fn update(&self, data: &Obj) -> PyResult<()> {
        if data.is_a::<Str>() {
            return Err(type_error!("Strings must be encoded before hashing"));
        }
        let data = Buffer::find(data)?.ok_or_else(|| type_error!("object supporting the buffer API required"))?;
        self.absorb(&data);
        Ok(())
    }

    /// The digest of the bytes so far. Only SHAKE takes a length.
    pub fn digest(&self, #[arg(named)] length: Option<isize>) -> PyResult<Ref<Bytes>> {
        let length = match (self.digest_size, length) {
            (0, Some(length @ 0..0x2000_0000)) => length as usize,
            (0, Some(0..)) => return Err(value_error!("length is too large")),
            (0, Some(_)) => return Err(value_error!("Cannot convert negative int")),
            (0, None) => return Err(type_error!("digest() missing required argument 'length' (pos 1)")),
            (_, Some(_)) => return Err(type_error!("digest() takes no arguments (1 given)")),
            (size, None) => size,
        };
        let _turn = self.turns.take();
        Bytes::build(length, |digest| self.algorithm.borrow().finish(digest))
    }

    /// The digest in hexadecimal.
    fn hexdigest(&self, #[arg(named)] length: Option<isize>) -> PyResult<Obj> {
        self.digest(length)?.as_obj().call_method(name!("hex"), &[])
    }

    /// Another hash object in the same state.
    fn copy(&self) -> Ref<Self> {
        Ref::new(self.duplicate())
    }

    /// The algorithm's name.
    #[py(getter)]
    pub fn name(&self) -> &'static str {
        self.name
    }

    #[py(getter)]
    fn _rate_bits(this: &Ref<Self>) -> PyResult<usize> {
        Self::of_sponge(this, name!("_rate_bits"), 8 * this.block_size)
    }

    #[py(getter)]
    fn _capacity_bits(this: &Ref<Self>) -> PyResult<usize> {
        Self::of_sponge(this, name!("_capacity_bits"), 1600 - 8 * this.block_size)
    }

    #[py(getter)]
    fn _suffix(this: &Ref<Self>) -> PyResult<Ref<Bytes>> {
        Self::of_sponge(this, name!("_suffix"), Bytes::new(if this.digest_size == 0 { &[0x1F] } else { &[0x06] }))
    }

    /// The bytes in a digest.
    #[py(getter)]
    pub fn digest_size(&self) -> usize {
        self.digest_size
    }

    /// The bytes that the algorithm takes at a time.
    #[py(getter)]
    pub fn block_size(&self) -> usize {
        self.block_size
    }
}
