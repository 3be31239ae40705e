//! Weak proxies, which pass every operation on to their object.

use krait_object::memory::weak::WeakLink;
use krait_object::prelude::*;

/// The object behind a proxy; any other value is itself.
fn unwrap(value: &Obj) -> PyResult<Obj> {
    match value.cast::<WeakLink>().filter(|_| value.is_a::<Proxy>() || value.is_a::<CallableProxy>()) {
        Some(link) => {
            link.referent().ok_or_else(|| error!(ReferenceError, "weakly-referenced object no longer exists"))
        }
        None => Ok(value.clone()),
    }
}

macro_rules! proxy_class {
    ($class:ident $name:literal $symbol:tt { $($more:tt)* }) => {
        proxy_class! {
            $class $name $symbol { $($more)* }
            Add __add__ __radd__ __iadd__, Sub __sub__ __rsub__ __isub__, Mul __mul__ __rmul__ __imul__,
            MatMul __matmul__ __rmatmul__ __imatmul__, TrueDiv __truediv__ __rtruediv__ __itruediv__,
            FloorDiv __floordiv__ __rfloordiv__ __ifloordiv__, Mod __mod__ __rmod__ __imod__,
            LShift __lshift__ __rlshift__ __ilshift__, RShift __rshift__ __rrshift__ __irshift__,
            And __and__ __rand__ __iand__, Or __or__ __ror__ __ior__, Xor __xor__ __rxor__ __ixor__;
            __neg__ negative, __pos__ positive, __abs__ absolute, __invert__ invert, __index__ to_index,
            __iter__ get_iter
        }
    };
    ($class:ident $name:literal $symbol:tt { $($more:tt)* }
        $($op:ident $forward:ident $reflected:ident $in_place:ident),*; $($unary:ident $operation:ident),*) => {
        #[py_class($name, symbol = $symbol, base = WeakLink)]
        #[derive(Default)]
        pub struct $class(WeakLink);

        #[py_methods]
        impl $class {
            $(
                fn $forward(this: &Obj, other: &Obj) -> PyResult<Obj> {
                    unwrap(this)?.binary(BinaryOp::$op, &unwrap(other)?)
                }

                fn $reflected(this: &Obj, other: &Obj) -> PyResult<Obj> {
                    Self::$forward(other, this)
                }

                fn $in_place(this: &Obj, other: &Obj) -> PyResult<Obj> {
                    unwrap(this)?.in_place(BinaryOp::$op, &unwrap(other)?)
                }
            )*

            $(fn $unary(this: &Obj) -> PyResult<Obj> {
                unwrap(this)?.$operation()
            })*

            fn __divmod__(this: &Obj, other: &Obj) -> PyResult<Obj> {
                unwrap(this)?.divmod(&unwrap(other)?)
            }

            fn __rdivmod__(this: &Obj, other: &Obj) -> PyResult<Obj> {
                Self::__divmod__(other, this)
            }

            fn __pow__(this: &Obj, other: &Obj, modulus: &Obj) -> PyResult<Obj> {
                unwrap(this)?.power(&unwrap(other)?, &unwrap(modulus)?)
            }

            fn __rpow__(this: &Obj, other: &Obj, modulus: &Obj) -> PyResult<Obj> {
                Self::__pow__(other, this, modulus)
            }

            fn __ipow__(this: &Obj, other: &Obj) -> PyResult<Obj> {
                unwrap(this)?.in_place(BinaryOp::Pow, &unwrap(other)?)
            }

            fn __int__(this: &Obj) -> PyResult<Obj> {
                Int::class().as_obj().call1(&unwrap(this)?)
            }

            fn __float__(this: &Obj) -> PyResult<Obj> {
                Float::class().as_obj().call1(&unwrap(this)?)
            }

            fn __bool__(this: &Obj) -> PyResult<bool> {
                unwrap(this)?.is_true()
            }

            fn __str__(this: &Obj) -> PyResult<Ref<Str>> {
                unwrap(this)?.str()
            }

            fn __repr__(this: &Obj) -> String {
                let describe = |object: Obj| format!("to '{}' at {:#x}", object.class().full_name(), object.id());
                format!("<weakproxy at {:#x}; {}>", this.id(), unwrap(this).map_or("dead".to_owned(), describe))
            }

            fn __richcmp__(this: &Obj, other: &Obj, op: CompareOp) -> PyResult<Obj> {
                unwrap(this)?.rich_compare(&unwrap(other)?, op)
            }

            fn __getattribute__(this: &Obj, name: &Obj) -> PyResult<Obj> {
                unwrap(this)?.get_attr(name.attribute_name()?)
            }

            fn __setattr__(this: &Obj, name: &Obj, value: &Obj) -> PyResult<()> {
                unwrap(this)?.set_attr(name.attribute_name()?, value)
            }

            fn __delattr__(this: &Obj, name: &Obj) -> PyResult<()> {
                unwrap(this)?.del_attr(name.attribute_name()?)
            }

            fn __len__(this: &Obj) -> PyResult<usize> {
                unwrap(this)?.length()
            }

            fn __contains__(this: &Obj, item: &Obj) -> PyResult<bool> {
                unwrap(this)?.contains(item)
            }

            fn __getitem__(this: &Obj, key: &Obj) -> PyResult<Obj> {
                unwrap(this)?.get_item(&unwrap(key)?)
            }

            fn __setitem__(this: &Obj, key: &Obj, value: &Obj) -> PyResult<()> {
                unwrap(this)?.set_item(key, value)
            }

            fn __delitem__(this: &Obj, key: &Obj) -> PyResult<()> {
                unwrap(this)?.del_item(key)
            }

            fn __next__(this: &Obj) -> PyResult<Option<Obj>> {
                match unwrap(this)? {
                    iterator if iterator.is_iterator() => iterator.next_or_stop(),
                    other => Err(type_error!("Weakref proxy referenced a non-iterator '{}' object", other.class().name())),
                }
            }

            $($more)*
        }
    };
}

proxy_class!(Proxy "weakref.ProxyType" "_PyWeakref_ProxyType" {
    fn __bytes__(this: &Obj) -> PyResult<Obj> {
        unwrap(this)?.call_method(name!("__bytes__"), &[])
    }

    fn __reversed__(this: &Obj) -> PyResult<Obj> {
        unwrap(this)?.call_method(name!("__reversed__"), &[])
    }
});

proxy_class!(CallableProxy "weakref.CallableProxyType" "_PyWeakref_CallableProxyType" {
    fn __call__(this: &Obj, args: Args<'_>) -> PyResult<Obj> {
        unwrap(this)?.call_args(args)
    }
});
