//! `import`, `moved` and `removed` blocks.

use cofferdam_model::{Diagnostic, InstanceAddr, Key, Mode, Move, Removal, Scope};
use hcl_edit::structure::Block;

use super::block::argument;
use super::reference::written_address;
use super::{Lowerer, Named, declared_twice};
use crate::module::{Repeat, Undeclared};

impl Lowerer<'_> {
    pub(super) fn refactoring(&mut self, block: &Block) {
        match block.ident.as_str() {
            "import" => self.import(block),
            "moved" => self.moved(block),
            _ => self.removed(block),
        };
    }

    fn address(&mut self, block: &Block, name: &str) -> Option<Scope> {
        let written = self.required(block, name)?;
        let scope = written_address(written).and_then(|text| text.parse().ok()).filter(|scope| match scope {
            Scope::Module(_) => true,
            Scope::Block(block) => block.mode == Mode::Managed,
            Scope::Instance(instance) => instance.block.mode == Mode::Managed,
        });
        if scope.is_none() {
            let help = r#"Write TYPE.NAME, TYPE.NAME[0] or TYPE.NAME["key"], without quotes around it."#;
            self.refuse(self.place(written), "this is not the address of a resource", help);
        }
        scope
    }

    fn import(&mut self, block: &Block) -> Option<()> {
        self.allow_only(block, &["to", "id", "provider"], &[]);
        let id = self.required(block, "id").map(|id| self.expression(id));
        let (to, place) = (self.address(block, "to")?, self.place_of(block, "to"));
        let (name, key) = match &to {
            Scope::Instance(instance) => (instance.block.to_string(), instance.key.clone()),
            whole => (whole.to_string(), Key::Single),
        };
        if let Scope::Block(wanted) = &to
            && wanted.module.is_root()
            && !self.names.contains_key(&name)
        {
            if !self.generating {
                let generate = "have it written with `cofferdam plan --generate-config-out FILE`.";
                let near = cofferdam_model::did_you_mean(&name, self.names.keys().map(String::as_str));
                let near = near.map_or(String::new(), |near| near + " ");
                let error = Diagnostic::error(format!("`{name}` is not declared")).at(place);
                self.errors.push(error.with_help(format!("{near}Write its `resource` block, or {generate}")));
                return None;
            }
            let provider = self.provider_for(block, &wanted.type_name);
            let address = InstanceAddr { block: wanted.clone(), key };
            self.module.undeclared.push(Undeclared { address, provider, id: id?, place });
            return Some(());
        }
        let Named::Block(position, repeat) = self.look_up(&name, &place)? else {
            self.refuse(place, "this is not the address of a resource", "Write TYPE.NAME.");
            return None;
        };
        if argument(block, "provider").is_some()
            && self.provider_for(block, "") != self.module.blocks[position].provider
        {
            let summary = format!("`{name}` has another provider");
            self.refuse(self.place_of(block, "provider"), summary, "Name the same one in both blocks.");
        }
        let form = match (repeat, &key) {
            (None, Key::Single)
            | (Some(Repeat::Count), Key::Index(_))
            | (Some(Repeat::ForEach), Key::Name(_)) => None,
            (None, _) => Some(""),
            (Some(Repeat::Count), _) => Some("[0]"),
            (Some(Repeat::ForEach), _) => Some("[\"key\"]"),
        };
        if let Some(form) = form {
            self.refuse(
                place,
                format!("`{to}` is not an instance of `{name}`"),
                format!("Write `{name}{form}`."),
            );
            return None;
        }
        if let Some(first) = self.module.blocks[position].imports.insert(key, id?) {
            let error = declared_twice(&format!("import {{ to = {to} }}"), place, &first.place);
            self.errors.push(error.with_help("Remove one of them."));
        }
        Some(())
    }

    fn moved(&mut self, block: &Block) -> Option<()> {
        self.allow_only(block, &["from", "to"], &[]);
        let (from, to) = (self.address(block, "from"), self.address(block, "to"));
        let (from, to, header) = (from?, to?, self.header(block));
        if matches!(from, Scope::Module(_)) != matches!(to, Scope::Module(_)) {
            let summary = "a module cannot move to a resource, nor a resource to a module";
            self.refuse(header.clone(), summary, "Name two resources or two modules.");
        } else if from == to {
            self.refuse(header.clone(), format!("`{from}` is moved to itself"), "Remove this block.");
        } else if let Scope::Block(_) = to {
            self.refuse_declared(block, &from);
        }
        self.module.moves.push(Move { within: Vec::new(), from, to, place: Some(header) });
        Some(())
    }

    fn removed(&mut self, block: &Block) -> Option<()> {
        self.allow_only(block, &["from"], &["lifecycle"]);
        let destroy = self.nested(block, "lifecycle").and_then(|lifecycle| {
            self.allow_only(lifecycle, &["destroy"], &[]);
            self.flag(lifecycle, "destroy")
        });
        let from = self.address(block, "from")?;
        if matches!(from, Scope::Instance(_))
            || from.module().steps().iter().any(|step| step.key != Key::Single)
        {
            let summary = "`removed` takes a whole block, not one instance";
            self.refuse(self.place_of(block, "from"), summary, "Remove the key.");
        }
        self.refuse_declared(block, &from);
        let place = Some(self.header(block));
        self.module.removals.push(Removal {
            within: Vec::new(),
            from,
            destroy: destroy.unwrap_or(true),
            place,
        });
        Some(())
    }

    fn refuse_declared(&mut self, block: &Block, from: &Scope) {
        if self.names.contains_key(&from.to_string()) {
            let summary = format!("`{from}` is {}, but is still declared", block.ident.as_str());
            self.refuse(
                self.place_of(block, "from"),
                summary,
                "Remove either its `resource` block or this one.",
            );
        }
    }
}
