use std::fmt;
use std::sync::Arc;

use super::{BlockAddr, InstanceAddr, Key, ModulePath, ModuleStep};

/// A set of instances named by one address, as in `--target` or `depends_on`.
///
/// Each set has one spelling: an address with no final key covers every key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// Everything in a module instance or, if the last step has no key, in all instances of the call.
    Module(ModulePath),
    /// Every instance of a block.
    Block(Arc<BlockAddr>),
    /// One keyed instance.
    Instance(InstanceAddr),
}

impl Scope {
    /// The smallest scope that holds `address`.
    pub fn of(address: &InstanceAddr) -> Self {
        match address.key {
            Key::Single => Scope::Block(address.block.clone()),
            _ => Scope::Instance(address.clone()),
        }
    }

    /// Every scope that holds `address`, the root excepted.
    pub fn around(address: &InstanceAddr) -> Vec<Scope> {
        let mut scopes = vec![Scope::Block(address.block.clone())];
        if address.key != Key::Single {
            scopes.push(Scope::Instance(address.clone()));
        }
        let mut parent = ModulePath::root();
        for step in address.block.module.steps() {
            if step.key != Key::Single {
                scopes.push(Scope::Module(parent.child(step.name.clone(), Key::Single)));
            }
            parent = parent.child(step.name.clone(), step.key.clone());
            scopes.push(Scope::Module(parent.clone()));
        }
        scopes
    }

    pub fn contains(&self, address: &InstanceAddr) -> bool {
        self.covers(&Scope::of(address))
    }

    /// Whether every instance of `other` is in this scope.
    pub fn covers(&self, other: &Scope) -> bool {
        match (self, other) {
            (Scope::Module(outer), _) => module_covers(outer.steps(), other.module().steps()),
            (Scope::Block(block), Scope::Instance(instance)) => *block == instance.block,
            _ => self == other,
        }
    }

    pub fn overlaps(&self, other: &Scope) -> bool {
        self.covers(other) || other.covers(self)
    }

    /// The block or module call as it is written, whichever of its instances this names.
    pub fn without_keys(&self) -> Scope {
        let module = self
            .module()
            .steps()
            .iter()
            .map(|step| ModuleStep { name: step.name.clone(), key: Key::Single })
            .collect();
        match self {
            Scope::Module(_) => Scope::Module(module),
            Scope::Block(block) | Scope::Instance(InstanceAddr { block, .. }) => {
                Scope::Block(Arc::new(BlockAddr { module, ..BlockAddr::clone(block) }))
            }
        }
    }

    /// The module that this scope is, or lies in.
    pub fn module(&self) -> &ModulePath {
        match self {
            Scope::Module(path) => path,
            Scope::Block(block) => &block.module,
            Scope::Instance(instance) => &instance.block.module,
        }
    }
}

fn module_covers(outer: &[ModuleStep], inner: &[ModuleStep]) -> bool {
    let Some((last, parents)) = outer.split_last() else {
        return true;
    };
    inner.starts_with(parents)
        && inner
            .get(parents.len())
            .is_some_and(|step| step.name == last.name && (last.key == Key::Single || last.key == step.key))
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scope::Module(path) => path.fmt(f),
            Scope::Block(block) => block.fmt(f),
            Scope::Instance(instance) => instance.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_contains_an_address_exactly_when_it_is_around_it() {
        let address: InstanceAddr = r#"module.a["x"].module.b.t_u.n[1]"#.parse().unwrap();
        for (text, expected) in [
            ("module.a", true),
            (r#"module.a["x"]"#, true),
            (r#"module.a["y"]"#, false),
            (r#"module.a["x"].module.b"#, true),
            ("module.a.module.b", false),
            (r#"module.a["x"].module.b.t_u.n"#, true),
            (r#"module.a["x"].module.b.t_u.n[1]"#, true),
            (r#"module.a["x"].module.b.t_u.n[2]"#, false),
            ("t_u.n", false),
        ] {
            let scope: Scope = text.parse().unwrap();
            assert_eq!(scope.contains(&address), expected, "{text}");
            assert_eq!(Scope::around(&address).contains(&scope), expected, "{text}");
        }
    }
}
