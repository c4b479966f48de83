use cofferdam_sdk::testing::Harness;
use cofferdam_sdk::{Change, path};
use serde_json::{Value, json};

use crate::Random;

fn random(kind: &str) -> Harness<Random> {
    Harness::new(kind, json!({})).unwrap()
}

fn result(kind: &str, inputs: Value) -> Value {
    random(kind).apply(None, inputs).unwrap().outputs.json["result"].take()
}

#[test]
fn a_password_is_secret_and_stays_until_an_input_changes() {
    let random = random("random_password");
    let made = random.apply(None, json!({"length": 24})).unwrap();
    assert_eq!(made.outputs.secret, [path(&["result"])].into());
    assert_eq!(made.identity, format!("random_password/{}", random.subject.instance_id));
    let read = random.refresh(&made).unwrap().unwrap();
    assert_eq!((&read.inputs, &read.outputs), (&made.inputs, &made.outputs));
    let plan = random.plan(Some(&read), json!({"length": 24, "keepers": {"a": 1}})).unwrap();
    assert_eq!((plan.change, plan.delete_first), (Change::Replace(vec![path(&["keepers"])]), false));
}

#[test]
fn an_imported_password_is_not_rotated() {
    let random = random("random_password");
    let found = random.import("abcdef").unwrap().unwrap();
    let inputs = json!({"length": 6, "special": false, "keepers": {"a": 1}});
    assert!(matches!(random.plan(Some(&found), inputs.clone()).unwrap().change, Change::Update(_)));
    assert_eq!(random.apply(Some(&found), inputs).unwrap().outputs.json["result"], "abcdef");
}

#[test]
fn characters_are_equally_likely_and_minimums_hold() {
    let inputs = json!({"length": 30_005, "upper": false, "lower": false, "numeric": false, "min_upper": 5, "override_special": "!!?é"});
    let password = result("random_password", inputs);
    let password = password.as_str().unwrap();
    assert_eq!(password.matches(char::is_uppercase).count(), 5);
    for character in ['!', '?', 'é'] {
        assert!((9_600..10_400).contains(&password.matches(character).count()));
    }
}

#[test]
fn impossible_inputs_fail_the_plan() {
    for (kind, inputs) in [
        ("random_password", json!({"length": 0})),
        ("random_password", json!({"length": 3, "min_upper": 2, "min_lower": 2})),
        ("random_password", json!({"length": 3, "min_upper": -1})),
        (
            "random_password",
            json!({"length": 3, "upper": false, "lower": false, "numeric": false, "special": false}),
        ),
        ("random_id", json!({"byte_length": 1_000_000})),
        ("random_integer", json!({"min": 2, "max": 1})),
    ] {
        assert!(random(kind).plan(None, inputs.clone()).is_err(), "{inputs}");
    }
}

#[test]
fn values_have_their_forms() {
    let id = random("random_id").import("x-,-_8").unwrap().unwrap().outputs.json;
    assert_eq!(
        id,
        json!({"id": "-_8", "b64_url": "x--_8", "b64_std": "x-+/8=", "hex": "x-fbff", "dec": "x-64511"})
    );
    assert_eq!(result("random_integer", json!({"min": -7, "max": -7})), -7);
    assert!(result("random_integer", json!({"min": i64::MIN, "max": i64::MAX})).is_i64());
    let uuid = result("random_uuid", json!({}));
    assert_eq!(&uuid.as_str().unwrap()[13..15], "-4");
    assert!(random("random_uuid").import(uuid.as_str().unwrap()).is_ok());
}

#[test]
fn no_number_is_favoured() {
    // Remainders of 64 random bits would put half of the draws in the first third.
    const THIRD: u64 = 1 << 62;
    let script = std::cell::RefCell::new(cofferdam_sdk::testing::Script::default());
    let (mut dice, mut counts) = (crate::dice::Dice::new(&script), [0; 3]);
    for _ in 0..3000 {
        counts[(dice.up_to(3 * THIRD - 1) / THIRD) as usize] += 1;
    }
    assert!(counts.iter().all(|count| (900..1100).contains(count)), "{counts:?}");
}
