use std::cmp::Ordering;

use proptest::prelude::*;
use serde_json::json;

use super::*;

#[test]
fn doubles_are_laid_out_as_python_does() {
    for text in [
        "0.0",
        "-0.0",
        "-29.0",
        "0.0001",
        "0.00012",
        "1e-05",
        "1.5e-07",
        "120.0",
        "578.5",
        "1000000000000000.0",
        "1e+16",
        "1.2345e+100",
        "5e-324",
        "13.600000000000001",
        "1.7976931348623157e+308",
    ] {
        assert_eq!(json::float(text.parse().unwrap()), text);
    }
}

#[test]
fn keys_sort_by_code_point_and_little_is_escaped() {
    let value = json!({"🌊": 1e-5, "\u{ff5e}": [], "a": "é\u{7f}/\"\\\n\u{1b}"});
    assert_eq!(compact(&value), "{\"a\":\"é\u{7f}/\\\"\\\\\\n\\u001b\",\"\u{ff5e}\":[],\"🌊\":1e-05}");
    assert_eq!(indented(&json!({"b": [1.0], "a": {}})), "{\n  \"a\": {},\n  \"b\": [\n    1.0\n  ]\n}");
}

#[test]
fn a_number_keeps_its_kind_and_compares_exactly() {
    let number = |text| Number::from_json(text).unwrap();
    assert_eq!(["-0", "-29", "-29.0", "1E2"].map(|text| number(text).to_string()), ["0", "-29", "-29.0", "100.0"]);
    assert_eq!(number("-29"), number("-29.0"));
    assert_eq!(number("9007199254740993").partial_cmp(&number("9007199254740992.0")), Some(Ordering::Greater));
    assert!(number("9223372036854775807") < number("9223372036854775808.0"));
    assert!(number("-1e300") < number("-1") && number("0") < number("0.5"));
    for refused in ["9223372036854775808", "1e999", "\"1\"", "true", "null"] {
        assert!(Number::from_json(refused).is_none(), "{refused}");
    }
}

#[test]
fn ids_and_digests_read_back_only_in_their_own_form() {
    let digest = Digest::of_bytes(b"abc");
    assert_eq!(digest.to_string().parse(), Ok(digest));
    assert_eq!(SourceId::from_digest(digest).to_string(), "src_ba7816bf8f01cfea");
    assert_eq!("src_ba7816bf8f01cfea".parse(), Ok(SourceId::from_digest(digest)));
    for wrong in ["evd_ba7816bf8f01cfea", "src_BA7816BF8F01CFEA", "src_ba78", "src_+a7816bf8f01cfea"] {
        assert!(wrong.parse::<SourceId>().is_err(), "{wrong}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(2000))]

    #[test]
    fn a_double_reads_back_unchanged(bits: u64) {
        let double = f64::from_bits(bits);
        prop_assume!(double.is_finite());
        prop_assert_eq!(json::float(double).parse::<f64>().unwrap().to_bits(), bits);
    }
}
