use cofferdam_lang::Inputs;
use cofferdam_model::{Evaluator, SourceFile};

use crate::driver::{load, messages, stack};

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect()
}

#[test]
fn each_source_overrides_those_before() {
    let text: String =
        "abcdefg".chars().map(|name| format!("variable \"{name}\" {{ default = 0 }}\n")).collect();
    let files = [
        ("a.stack.hcl", &*text),
        ("vars.hcl", "c = 2\nd = 2"),
        ("prod.vars.hcl", "d = 3\ne = 3"),
        ("dev.vars.hcl", "a = 9"),
    ];
    let inputs = Inputs {
        environment: pairs(&[("b", "1"), ("c", "1"), ("stray", "1")]),
        files: vec![
            SourceFile::new("x.hcl", "e = 4\nf = 4\nstray = 4"),
            SourceFile::new("y.JSON", r#"{"f": 5, "g": 5}"#),
        ],
        assignments: pairs(&[("g", "[6]")]),
    };
    let bound = load(&files).unwrap().bind(&inputs).unwrap();
    assert_eq!(bound.variables().revealed_json(), r#"{"a":0,"b":"1","c":2,"d":3,"e":4,"f":5,"g":"[6]"}"#);
    assert_eq!(bound.warnings().len(), 1);
    assert_eq!(load(&files).unwrap().bind_values(&bound.variables()).unwrap().variables(), bound.variables());
}

#[test]
fn values_are_converted_to_their_types() {
    for (settings, text, expected) in [
        ("type = number", "1.50", r#"{"v":1.5}"#),
        ("type = set(string)", "[2, 1, 2]", r#"{"v":["1","2"]}"#),
        ("type = list(any)", "[1, \"a\"]", r#"{"v":["1","a"]}"#),
        ("type = tuple([bool, map(number)])", "[\"true\", { a = \"1\" }]", r#"{"v":[true,{"a":1}]}"#),
        (
            "type = object({ a = optional(number, 1), b = optional(bool) })",
            "{ c = 1 }",
            r#"{"v":{"a":1,"b":null}}"#,
        ),
        ("type = any\nnullable = false\ndefault = 1", "null", r#"{"v":1}"#),
        ("type = any\nnullable = false", "null", "not nullable"),
        ("type = map(list(number))", "{ k = [true] }", "at `k[0]`, expected a number, found a bool"),
        ("type = object({ a = bool })", "{}", "the attribute `a` is missing"),
        ("type = any", "file(\"note.txt\")", "a function cannot be called here"),
    ] {
        let inputs = Inputs { assignments: pairs(&[("v", text)]), ..Inputs::default() };
        let bound = stack(&format!("variable \"v\" {{\n{settings}\n}}")).unwrap().bind(&inputs);
        let got = bound.map_or_else(|errors| messages(&errors), |bound| bound.variables().revealed_json());
        assert!(got.contains(expected), "{settings} gave {got}");
    }
}

#[test]
fn unset_and_stray_variables_are_errors() {
    let inputs = Inputs { assignments: pairs(&[("regoin", "eu")]), ..Inputs::default() };
    let message = messages(&stack("variable \"region\" {}").unwrap().bind(&inputs).err().unwrap());
    assert!(
        message.contains("Did you mean `region`?") && message.contains("`region` has no value"),
        "{message}"
    );
}

#[test]
fn a_sensitive_value_is_secret_and_is_in_no_message_or_excerpt() {
    let text = "variable \"v\" {\ntype = map(number)\nsensitive = true\n}";
    let bind =
        |values| load(&[("a.stack.hcl", text), ("vars.hcl", values)]).unwrap().bind(&Inputs::default());
    assert!(bind("v = {}").unwrap().variables().get("v").unwrap().is_secret());
    for values in ["v = hunter2", "v = \"hunter2", "v = { hunter2 = true }", "w = \"hunter2\""] {
        for error in bind(values).err().unwrap() {
            let shown = format!("{error}{}", error.place.as_ref().unwrap().file.text);
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}

#[test]
fn a_file_name_in_the_wrong_case_is_refused_rather_than_passed_over() {
    for name in ["db.stack.HCL", "db.Stack.hcl", "Vars.hcl", "prod.vars.HCL"] {
        let message = messages(&load(&[("main.stack.hcl", ""), (name, "")]).err().unwrap());
        assert!(message.contains(&format!("{name} must end in lower case")), "{message}");
    }
    assert!(load(&[("Main.stack.hcl", ""), ("EU.vars.hcl", ""), ("myVars.hcl", "")]).is_ok());
}

#[test]
fn a_key_written_twice_in_a_json_file_is_refused() {
    let inputs =
        Inputs { files: vec![SourceFile::new("x.json", r#"{"v": 1, "v": 2}"#)], ..Inputs::default() };
    let message = messages(&stack("variable \"v\" {}").unwrap().bind(&inputs).err().unwrap());
    assert!(message.contains("a key appears twice in the object that ends at line 1"), "{message}");
}
