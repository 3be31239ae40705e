//! `_random`: the generator behind the `random` module.
//!
//! Invariant: a seed or a saved state gives the same numbers as in CPython.

use std::cell::RefCell;

use krait_numeric::IBig;
use krait_numeric::twister::{STATE_WORDS, Twister};
use krait_object::prelude::*;

/// A Mersenne Twister, seeded from the argument or else by the operating system.
#[py_class("_random.Random", subclassable)]
pub struct Random {
    twister: Box<RefCell<Twister>>,
}

fn entropy() -> PyResult<IBig> {
    let mut bytes = [0; 4 * STATE_WORDS];
    getrandom::fill(&mut bytes).map_err(|error| exc::OSError.with(error.to_string()))?;
    Ok(IBig::from_le_bytes(&bytes))
}

#[py_methods]
impl Random {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { twister: Box::new(RefCell::new(Twister::from_seed(&IBig::ZERO))) })
    }

    fn __init__(&self, #[arg(none)] seed: Option<&Obj>) -> PyResult<()> {
        self.seed(seed)
    }

    /// Start again from an integer, from another object's hash, or with None, from the system's randomness.
    fn seed(&self, #[arg(none)] n: Option<&Obj>) -> PyResult<()> {
        let seed = match n {
            Some(n) if n.is_a::<Int>() => n.parse()?,
            Some(n) => (n.hash()? as u64).into(),
            None => entropy()?,
        };
        self.twister.replace(Twister::from_seed(&seed));
        Ok(())
    }

    /// A float that is at least 0 and less than 1.
    fn random(&self) -> f64 {
        self.twister.borrow_mut().next_f64()
    }

    /// A non-negative integer of k random bits.
    fn getrandbits(&self, k: &Obj) -> PyResult<Obj> {
        if let Some(bits @ 0..=64) = k.small_int() {
            return Ok(self.twister.borrow_mut().next_bits(bits as u64).into_obj());
        }
        let bits = k.parse::<IBig>()?;
        let bits = bits.as_ubig().ok_or_else(|| value_error!("Cannot convert negative int"))?;
        let bits = bits.try_into().map_err(|_| error!(OverflowError, "Python int too large for C uint64_t"))?;
        let value = self.twister.borrow_mut().next_big(bits);
        Ok(value?.into_obj())
    }

    /// The state, as a tuple for setstate.
    fn getstate(&self) -> Ref<Tuple> {
        let twister = self.twister.borrow();
        let (words, position) = twister.state();
        Tuple::from_fn(STATE_WORDS + 1, |at| words.get(at).map_or(position, |&word| word as usize).into_obj())
    }

    /// Restore a state that getstate returned.
    fn setstate(&self, state: &Obj) -> PyResult<()> {
        let state = state.cast::<Tuple>().ok_or_else(|| type_error!("state vector must be a tuple"))?;
        if state.len() != STATE_WORDS + 1 {
            return Err(value_error!("state vector is the wrong size"));
        }
        let mut words = [0; STATE_WORDS];
        for (word, item) in words.iter_mut().zip(state.iter()) {
            *word = item.parse::<u64>()? as u32;
        }
        let twister = Twister::from_state(words, state[STATE_WORDS].parse::<i64>()? as usize);
        self.twister.replace(twister.ok_or_else(|| value_error!("invalid state"))?);
        Ok(())
    }
}
