//! `provider` blocks, and which provider a resource gets.

use cofferdam_model::{Diagnostic, Place, ProviderAddr, ProviderSource};
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::block::argument;
use super::reference::written_address;
use super::{Lowerer, declared_twice};
use crate::module::{Arguments, Provider};

impl Lowerer<'_> {
    pub(super) fn provider(&mut self, block: &Block) {
        if !self.is_root() {
            let help = "Move it to the stack's own folder. A module inherits its caller's providers, and \
                        the call's `providers = { NAME = NAME.ALIAS }` passes others.";
            return self.refuse(self.header(block), "a module cannot hold a `provider` block", help);
        }
        let alias = self
            .text_setting(block, "alias")
            .filter(|alias| self.is_name(alias, self.place_of(block, "alias")));
        let address = ProviderAddr { name: block.labels[0].as_str().into(), alias };
        let source = self.text_setting(block, "source").and_then(|text| {
            let place = self.place_of(block, "source");
            let error = |error: &dyn ToString| Diagnostic::error(error.to_string()).at(place);
            text.parse::<ProviderSource>().map_err(|problem| self.errors.push(error(&problem))).ok()
        });
        for name in ["count", "for_each", "depends_on"] {
            if argument(block, name).is_some() {
                self.refuse(
                    self.place_of(block, name),
                    format!("a provider cannot have `{name}`"),
                    "Remove it.",
                );
            }
        }
        let settings = self.arguments(block, &["alias", "source", "count", "for_each", "depends_on"], &[]);
        if let Some(&first) = self.providers.get(&address) {
            let first = &self.module.providers[first].settings.header;
            let error = declared_twice(&format!("provider \"{address}\""), settings.header, first);
            return self.errors.push(error.with_help("Give each its own `alias`."));
        }
        self.add_provider(address, source, settings);
    }

    fn add_provider(
        &mut self,
        address: ProviderAddr,
        source: Option<ProviderSource>,
        settings: Arguments,
    ) -> usize {
        let position = self.module.providers.len();
        let source = source.unwrap_or_else(|| ProviderSource::Builtin(address.name.clone()));
        self.providers.insert(address.clone(), position);
        self.module.providers.push(Provider { address, source, settings });
        position
    }

    /// The provider of a `resource`, `data` or `import` block.
    pub(super) fn provider_for(&mut self, block: &Block, type_name: &str) -> usize {
        let prefix = type_name.split('_').next().filter(|prefix| !prefix.is_empty()).unwrap_or(type_name);
        let chosen = argument(block, "provider").and_then(|written| self.provider_address(written));
        let address = chosen.unwrap_or_else(|| ProviderAddr { name: prefix.into(), alias: None });
        let place =
            if address.alias.is_some() { self.place_of(block, "provider") } else { self.header(block) };
        self.provider_named(address, &place)
    }

    pub(super) fn provider_address(&mut self, written: &Expression) -> Option<ProviderAddr> {
        let address = written_address(written).and_then(|text| text.parse().ok());
        if address.is_none() {
            let help = "Write `NAME` or `NAME.ALIAS`, without quotes.";
            self.refuse(self.place(written), "this is not the name of a provider", help);
        }
        address
    }

    /// One without a block is added: at the root with no settings, and elsewhere for calls to pass.
    pub(super) fn provider_named(&mut self, address: ProviderAddr, place: &Place) -> usize {
        if let Some(&position) = self.providers.get(&address) {
            return position;
        }
        if let Some(alias) = address.alias.as_ref().filter(|_| self.is_root()) {
            let help = format!("Add `provider \"{}\" {{ alias = \"{alias}\" }}`.", address.name);
            self.refuse(place.clone(), format!("there is no provider `{address}`"), help);
        }
        self.add_provider(address, None, Arguments { header: place.clone(), entries: Vec::new() })
    }
}
