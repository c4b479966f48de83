use cofferdam_lang::{BoundStack, Inputs, Stack};
use cofferdam_model::{Limits, Purpose};

use crate::driver::{drive, folder, messages, run};

fn for_generation(text: &str) -> BoundStack {
    let stack = Stack::load_for_generation(folder(&[("main.stack.hcl", text)]), "prod", Limits::default());
    stack.unwrap().bind(&Inputs::default()).unwrap()
}

#[test]
fn an_undeclared_import_is_refused_unless_configuration_is_being_generated() {
    let text = "provider \"t\" { alias = \"far\" }\nlocals {\na = \"x${local.b}\"\nb = 1\n}
        import {\nto = t_x.a\nid = local.a\nprovider = t.far\n}\nimport {\nto = u_x.b\nid = 2\n}";
    assert!(messages(&run(text).errors).contains("cofferdam plan --generate-config-out FILE"));
    let bound = for_generation(text);
    let imports = bound.undeclared_imports().unwrap();
    let listed = imports.iter().map(|it| format!("{} {} {}", it.address, it.provider, it.id.revealed_json()));
    assert_eq!(listed.collect::<Vec<_>>(), [r#"t_x.a t.far "x1""#, r#"u_x.b u "2""#]);
    let run = drive(&bound, Purpose::Run);
    assert_eq!((run.providers.len(), run.declared.len(), run.errors.len()), (2, 0, 0));
}

#[test]
fn generation_needs_an_id_that_is_known() {
    for id in ["t_x.b.id", "local.a"] {
        let text = format!(
            "resource \"t_x\" \"b\" {{}}\nlocals {{ a = local.a }}\nimport {{\nto = t_x.a\nid = {id}\n}}"
        );
        assert!(messages(&for_generation(&text).undeclared_imports().unwrap_err()).contains("not known yet"));
    }
}
