//! `format` changes the layout and nothing else.

use cofferdam_lang::{format, parse};
use cofferdam_model::SourceFile;
use fastrand::Rng;
use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use hcl_edit::visit_mut::{VisitMut, visit_expr_mut};

/// Equality of trees leaves out spacing and comments, except before a closing bracket.
struct ClearTrailing;

impl VisitMut for ClearTrailing {
    fn visit_expr_mut(&mut self, node: &mut Expression) {
        match node {
            Expression::Array(array) => array.set_trailing(""),
            Expression::Object(object) => object.set_trailing(""),
            Expression::FuncCall(call) => call.args.set_trailing(""),
            _ => {}
        }
        visit_expr_mut(self, node);
    }
}

fn meaning(text: &str) -> Option<Body> {
    let mut body = parse(&SourceFile::new("f", text)).ok()?;
    ClearTrailing.visit_body_mut(&mut body);
    Some(body)
}

fn formatted(text: &str) -> String {
    format(&SourceFile::new("f", text)).unwrap_or_else(|error| panic!("{error:?} in\n{text}"))
}

#[test]
fn it_indents_spaces_and_aligns() {
    let messy = "b \"x\"{\na=1+2 # c\n\tlong=f( -1,[ a . b ] )  // d\nm={\nk=\"${ a+1 }\"\nhere=<<E\n x=1\nE\n}\n}\n\n";
    let tidy = r#"b "x" {
  a    = 1 + 2        # c
  long = f(-1, [a.b]) // d
  m = {
    k    = "${ a+1 }"
    here = <<E
 x=1
E
  }
}
"#;
    assert_eq!(formatted(messy), tidy);
    assert_eq!(formatted("a=1"), "a = 1\n");
    assert_eq!(formatted("a=[1 . 5,b.0.1.2]"), "a = [1 .5, b.0.1.2]\n");
    assert_eq!(formatted(" \n\n"), "");
}

#[test]
fn a_file_that_does_not_parse_is_the_parsers_error() {
    let file = SourceFile::new("f", "a = [1,\nb = 2");
    assert_eq!(format(&file).unwrap_err().summary, parse(&file).unwrap_err().summary);
}

#[test]
fn one_long_line_does_not_lengthen_its_neighbours() {
    let text = format!("{} = 1\nb = 2\n", "a".repeat(5000));
    assert_eq!(formatted(&text), text);
}

/// Damages the samples at random. Many still parse, in shapes that nobody would think to write.
#[test]
fn it_is_idempotent_and_keeps_the_meaning() {
    let pieces =
        [" ", "\t", "\n", "-", "!", ".", "1", "e", ",", "/*c*/", "# c\n", "\"", "é", "[0]", "*", "="];
    let samples: Vec<&str> = include_str!("messy.txt").split("---\n").collect();
    let mut rng = Rng::with_seed(5);
    let mut checked = 0;
    for _ in 0..3000 {
        let mut text = rng.choice(&samples).unwrap().to_string();
        for _ in 0..rng.usize(..4) {
            let at = text.floor_char_boundary(rng.usize(..text.len()));
            let end = text.ceil_char_boundary(at + rng.usize(..2));
            text.replace_range(at..end, rng.choice(pieces).unwrap());
        }
        let Some(before) = meaning(&text) else { continue };
        let once = formatted(&text);
        assert_eq!(formatted(&once), once, "from\n{text}");
        assert!(meaning(&once) == Some(before), "{text}\nbecame\n{once}");
        checked += 1;
    }
    assert!(checked > 1000, "only {checked} samples parsed");
}
