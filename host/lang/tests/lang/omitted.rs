use crate::driver::{evaluate, load, load_folders, messages};

fn errors(text: &str) -> cofferdam_model::Diagnostics {
    load_folders(Default::default(), text).err().unwrap()
}

#[test]
fn what_terraform_has_and_we_leave_out_says_what_to_write() {
    let inside = |body: &str| format!("resource \"t_x\" \"a\" {{;{body};}}");
    let calling = |source: &str| format!("module \"m\" {{ source = \"{source}\" }}");
    for (text, advice) in [
        (inside("provisioner \"local-exec\" {}"), "`cofferdam output`"),
        (inside("connection {}"), "`output`"),
        (inside("rule {}"), "`rule = { ... }`"),
        (inside("check {}"), "`check = { ... }`"),
        (inside("dynamic \"rule\" {}"), "`rule = [for"),
        (inside("precondition {}"), "`lifecycle"),
        (inside("a = terraform.workspace"), "`stack.stage`"),
        (inside("a = path.cwd"), "`path.root`"),
        (inside("a = self.id"), "`postcondition`"),
        ("terraform {;required_providers {};}".into(), "provider \"NAME\" { source"),
        ("terraform {;backend \"s3\" {};}".into(), "grants.hcl"),
        ("check \"up\" {}".into(), "`postcondition`"),
        ("ephemeral \"t_x\" \"a\" {}".into(), "`data`"),
        ("variable \"v\" { ephemeral = true }".into(), "`sensitive = true`"),
        (calling("terraform-aws-modules/vpc/aws"), "Copy the module"),
        (calling("git::https://example.com/vpc.git"), "Copy the module"),
    ] {
        let found = errors(&text);
        assert!(
            found.len() == 1 && found[0].help.as_ref().unwrap().contains(advice),
            "{text} gave {found:?}"
        );
    }
    let found = load(&[("main.tf", "")]).err().unwrap();
    assert!(found[0].help.as_ref().unwrap().contains("Rename"), "{found:?}");
    assert_eq!(evaluate("", "stack.stage"), Ok("prod".into()));
}

#[test]
fn every_static_error_is_reported_in_one_pass_with_near_names() {
    let found = errors(
        r#"variable "region" {;validation {;condition = var.regoin != "";error_mesage = "";};}
        resource "t_x" "a" {;a = uper("");lifecycle {;postcondtion {};};}
        output "o" { value = t_x.b.id }
        module "m" { source = "./m" }
        #folder m
        locals { a = stack.stgae }"#,
    );
    let help: String = found.iter().filter_map(|error| error.help.clone()).collect();
    for name in ["var.region", "error_message", "upper", "postcondition", "t_x.a", "stack.stage"] {
        assert!(help.contains(&format!("`{name}`")), "no {name} in {}", messages(&found));
    }
}
