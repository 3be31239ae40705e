//! Rounded operations agree with exact ones that are rounded afterwards, and text gives back its number.

use krait_decimal::{Context, Decimal, Notation, Rounding, UBig};

#[test]
fn operations_are_correctly_rounded() {
    let mut seed = 1u64;
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % bound
    };
    for _ in 0..5000 {
        let [a, b] = [(); 2].map(|()| {
            let coefficient = (0..below(45)).fold(UBig::from(1 + below(9)), |sum, _| sum * 10u8 + below(10));
            Decimal::finite(below(2) == 0, coefficient, below(80) as i64 - 40)
        });
        let rounding = [Rounding::HalfEven, Rounding::Floor, Rounding::Up, Rounding::ZeroFiveUp][below(4) as usize];
        let context = Context { precision: 1 + below(40) as i64, rounding, ..Context::WIDEST };
        let (mut exact, mut rounded) = (Context::WIDEST.begin(), context.begin());
        let (product, sum) = (exact.multiply(&a, &b).unwrap(), exact.add(&a, &b).unwrap());
        assert_eq!(rounded.multiply(&a, &b), rounded.fit(product.clone()));
        assert!(sum.is_zero() || rounded.add(&a, &b) == rounded.fit(sum));
        assert_eq!(exact.divide(&product, &b).as_ref(), Ok(&a));
        let long =
            Context { precision: 300, rounding: Rounding::ZeroFiveUp, ..context }.begin().divide(&a, &b).unwrap();
        assert_eq!(rounded.divide(&a, &b), rounded.fit(long));
        assert_eq!(Decimal::parse(a.to_text(Notation::Scientific, true).as_bytes()), Some(a));
    }
}
