//! Checks the text algorithms on seeded random input, against naive definitions and round trips.

use fastrand::Rng;
use krait_text::binary::{base64, hex, quoted, uu};
use krait_text::codec::{Codec, Endian};
use krait_text::format::{FloatRepr, FloatStyle, Notation, Spec, float_digits, format_small_int};
use krait_text::unicode::{Form, Version, names, normalize};
use krait_text::{Text, TextBuf, edit, json, search, split};

/// Few distinct code points of each width, so that near misses are common.
const ALPHABETS: [&[u32]; 4] = [&[0x61, 0x62], &[0x61, 0x61, 0x61, 0xE9], &[0x61, 0x100, 0x1], &[0x61, 0x1_F600]];
const MIXED: &[u32] = &[0, 9, 0x0A, 0x22, 0x2B, 0x2D, 0x61, 0x7F, 0xE9, 0x301, 0x323, 0x1100, 0x1161, 0xAC01, 0x1_F600];

fn random_text(rng: &mut Rng, alphabet: &[u32], max_len: usize) -> TextBuf {
    (0..rng.usize(..=max_len)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

#[test]
fn searches_agree_with_trying_every_position() {
    let mut rng = Rng::with_seed(1);
    for round in 0..2000 {
        let text = random_text(&mut rng, ALPHABETS[round % 4], 400);
        let needle = random_text(&mut rng, ALPHABETS[if round % 3 == 0 { 0 } else { round % 4 }], 11);
        let (text, needle) = (text.as_text(), needle.as_text());
        let mut starts = (0..=text.len()).filter(|&start| text.slice(start..).iter().take(needle.len()).eq(needle));
        assert_eq!(search::find(text, needle), starts.clone().next(), "{needle:?} in {text:?}");
        assert_eq!(search::rfind(text, needle), starts.next_back(), "{needle:?} in {text:?}");
    }
}

#[test]
fn splitting_and_replacing_agree_with_the_standard_library() {
    let mut rng = Rng::with_seed(2);
    for round in 0..500 {
        let [text, old, new] = [300, 3, 20].map(|len| random_text(&mut rng, ALPHABETS[round % 4], len));
        let [text, old, new] = [&text, &old, &new].map(TextBuf::as_text);
        let (string, pattern) = (text.to_string(), old.to_string());
        let replaced = edit::replace(text, old, new, usize::MAX).unwrap().unwrap_or(text.into());
        assert_eq!(replaced.to_string(), string.replace(&pattern, &new.to_string()));
        assert_eq!(search::count(text, old), string.matches(&pattern).count());
        if !old.is_empty() {
            assert!(
                split::split(text, old, 5).map(|piece| text.slice(piece).to_string()).eq(string.splitn(6, &pattern))
            );
            assert!(
                split::rsplit(text, old, 5).map(|piece| text.slice(piece).to_string()).eq(string.rsplitn(6, &pattern))
            );
        }
    }
}

#[test]
fn codecs_round_trip_wherever_the_input_is_cut() {
    let mut rng = Rng::with_seed(3);
    let (utf16, utf32) = (Codec::Utf16(Some(Endian::Big)), Codec::Utf32(Some(Endian::Little)));
    for codec in [Codec::Utf8, utf16, utf32, Codec::Utf7, Codec::UnicodeEscape, Codec::RawUnicodeEscape] {
        for _ in 0..300 {
            let text = random_text(&mut rng, MIXED, 40);
            let (mut bytes, mut decoded) = (Vec::new(), TextBuf::new());
            codec.encode(text.as_text(), 0, &mut bytes).unwrap();
            let consumed = codec.decode(&bytes[..rng.usize(..=bytes.len())], 0, false, &mut decoded).unwrap();
            assert_eq!(codec.decode(&bytes, consumed, true, &mut decoded), Ok(bytes.len()));
            assert_eq!(decoded, text, "{codec:?}");
        }
    }
}

#[test]
fn floats_are_rounded_as_the_standard_library_rounds_them() {
    let mut rng = Rng::with_seed(4);
    for round in 0..5000 {
        let value = match round % 3 {
            0 => f64::from_bits(rng.u64(..0x7FF << 52)),
            1 => rng.f64() * 1e6,
            _ => f64::from(rng.u16(..)) / 64.0,
        };
        let places = rng.usize(..22);
        let digits = float_digits(value, FloatStyle { notation: Notation::Fixed(places), ..FloatStyle::REPR }).unwrap();
        assert_eq!(digits, format!("{value:.places$}").as_bytes());
        assert_eq!(FloatRepr::new(value).as_str().parse(), Ok(value));
    }
}

#[test]
fn zero_padding_is_grouped_and_never_starts_with_a_separator() {
    for (spec, expected) in [("06,", "-1,234"), ("08,", "-001,234"), ("09,", "-0,001,234"), ("#012_x", "-0x0000_04d2")]
    {
        let mut out = TextBuf::new();
        format_small_int(&mut out, -1234, &Spec::parse(Text::ascii(spec), 'd', "int").unwrap(), None).unwrap();
        assert_eq!(out.to_string(), expected);
    }
}

#[test]
fn names_lead_back_to_their_code_points() {
    let named: Vec<_> = (0..0x3_3000).step_by(37).filter_map(|c| Some((c, names::name(c)?))).collect();
    assert!(named.len() > 3000);
    for (c, name) in named {
        assert_eq!(names::lookup_char(&name.to_lowercase()), Some(c), "{name}");
    }
}

#[test]
fn composing_keeps_the_decomposed_form() {
    let apply = |text: &TextBuf, form| normalize(text.as_text(), form, Version::Current).unwrap_or(text.clone());
    let mut rng = Rng::with_seed(5);
    for _ in 0..1000 {
        let text = random_text(&mut rng, MIXED, 8);
        let (composed, decomposed) = (apply(&text, Form::Nfc), apply(&text, Form::Nfd));
        assert_eq!(apply(&composed, Form::Nfd), decomposed);
        assert_eq!(apply(&decomposed, Form::Nfc), composed);
    }
}

#[test]
fn ascii_encodings_round_trip() {
    let mut rng = Rng::with_seed(6);
    for round in 0..500 {
        let flag = round % 2 == 0;
        let data: Vec<u8> = (0..rng.usize(..=45)).map(|_| rng.u8(..)).collect();
        assert_eq!(base64::decode(&base64::encode(&data, flag).unwrap(), !flag).unwrap(), data);
        assert_eq!(uu::decode(&uu::encode(&data, flag).unwrap()).unwrap(), data);
        let spaced = hex::encode(&data, Some(b' '), rng.isize(-3..4)).unwrap();
        assert_eq!(hex::decode_spaced(Text::Latin1(&spaced)).unwrap(), data);
        let options = quoted::Options { quote_tabs: flag, is_text: false, header: flag };
        assert_eq!(quoted::decode(&quoted::encode(&data, options).unwrap(), flag).unwrap(), data);

        let (text, mut literal) = (random_text(&mut rng, MIXED, 40), TextBuf::new());
        json::push_string(&mut literal, text.as_text(), flag).unwrap();
        assert_eq!(
            json::scan_string(literal.as_text(), 1, true, &mut TextBuf::new()),
            Ok((text.as_text(), literal.len()))
        );
    }
}
