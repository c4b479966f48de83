//! Functions whose result or work can be far larger than their arguments.

use cofferdam_lang::Inputs;
use cofferdam_model::{Limits, Purpose};

use crate::driver::{drive, load_within, messages};

fn refusal(expression: &str, data: &str) -> String {
    let stack = format!("output \"it\" {{ value = try({expression}, 0) }}");
    let limits = Limits { weight: 1 << 20, steps: 3_000_000, ..Limits::default() };
    let stack = load_within(limits, &[("main.stack.hcl", &stack), ("data", data)]).unwrap();
    messages(&drive(&stack.bind(&Inputs::default()).unwrap(), Purpose::Run).errors)
}

#[test]
fn runaway_functions_meet_a_limit_that_try_does_not_catch() {
    let laughs: String = (1..60).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let branching =
        r#"%{if n > 0}%{for i in range(50)}${templatefile("data", { n = n - 1 })}%{endfor}%{endif}"#;
    let wide = format!("{}\n{}", "h".repeat(5000), "1\n".repeat(5000));
    let deep = format!("{}\"{}\"{}", "[".repeat(80), "a\\n".repeat(50_000), "]".repeat(80));
    for (expression, data, limit) in [
        (r#"yamldecode(file("data"))"#, format!("k0: &a0 x\n{laughs}"), "larger than the limit"),
        (r#"yamldecode(file("data"))"#, "- ".repeat(100_000), "levels deep"),
        (r#"yamlencode(jsondecode(file("data")))"#, deep, "larger than the limit"),
        (r#"csvdecode(file("data"))"#, wide, "larger than the limit"),
        (r#"templatefile("data", {})"#, r#"${templatefile("data", {})}"#.into(), "templates are nested"),
        (
            r#"templatestring(file("data"), { t = file("data") })"#,
            "${templatestring(t, { t = t })}".into(),
            "templates are nested",
        ),
        (r#"templatefile("data", { n = 6 })"#, branching.into(), "steps"),
    ] {
        let message = refusal(expression, &data);
        assert!(message.contains(limit), "{expression}: {message}");
    }
}

#[test]
fn a_gzip_bomb_is_refused() {
    use base64::Engine;
    use std::io::Read;
    let mut packed = Vec::new();
    // Not UTF-8, so that only the check made while unpacking can give this error.
    let filler = std::io::repeat(0xff).take(2 << 20);
    flate2::read::GzEncoder::new(filler, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    let message =
        refusal(r#"base64gunzip(file("data"))"#, &base64::engine::general_purpose::STANDARD.encode(packed));
    assert!(message.contains("larger than the limit"), "{message}");
}

#[test]
fn the_deepest_templates_fit_the_stack() {
    let call = r#"templatefile("data", {})"#;
    let nested = format!("${{{}{call}{}{}}}", "upper(".repeat(55), " + 1".repeat(120), ")".repeat(55));
    // As large as the binary's.
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    let message = thread.spawn(move || refusal(call, &nested)).unwrap().join().unwrap();
    assert!(message.contains("templates are nested"), "{message}");
}
