//! `moved` and `removed` blocks.

use cofferdam_model::{Key, Mode, Move, Removal, Scope};
use hcl_edit::structure::Block;

use super::Lowerer;
use super::reference::written_address;
use crate::module::Named;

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
            let help = r#"Write TYPE.NAME, TYPE.NAME[KEY] or module.NAME, without quotes around it."#;
            self.refuse(self.place(written), "this is not the address of a resource or module", help);
        }
        scope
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
        } else if !has_final_key(&to) && !has_final_key(&from) {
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

    /// `None` if that depends on keys, unless `any_key` makes the address cover them all.
    fn is_declared(&self, scope: &Scope, any_key: bool) -> Option<bool> {
        let (calls, name) = match scope {
            Scope::Block(block) => (block.module.steps(), format!("{}.{}", block.type_name, block.name)),
            Scope::Module(path) => {
                path.steps().split_last().map(|(last, calls)| (calls, format!("module.{}", last.name)))?
            }
            Scope::Instance(_) => return None,
        };
        let mut module = &self.module;
        for (depth, step) in calls.iter().enumerate() {
            let (Named::Call(call, repeat), _) = module.names.get(&format!("module.{}", step.name))? else {
                return None;
            };
            if !any_key && (repeat.is_some() || step.key != Key::Single) {
                return None;
            }
            module = if depth == 0 { self.called[*call].as_ref()? } else { &module.calls[*call].module };
        }
        Some(module.names.contains_key(&name))
    }

    fn refuse_declared(&mut self, block: &Block, from: &Scope) {
        if self.is_declared(from, block.ident.as_str() == "removed") == Some(true) {
            let summary = format!("`{from}` is {}, but is still declared", block.ident.as_str());
            self.refuse(
                self.place_of(block, "from"),
                summary,
                "Remove either the block that declares it, or this one.",
            );
        }
    }
}

fn has_final_key(scope: &Scope) -> bool {
    match scope {
        Scope::Module(path) => path.steps().last().is_some_and(|step| step.key != Key::Single),
        Scope::Block(_) => false,
        Scope::Instance(_) => true,
    }
}
