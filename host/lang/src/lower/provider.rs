//! `provider` blocks, and which provider a resource gets.

use cofferdam_model::{Diagnostic, ProviderAddr, ProviderSource};
use hcl_edit::structure::Block;

use super::block::argument;
use super::reference::written_address;
use super::{Lowerer, declared_twice};
use crate::module::{Arguments, Provider};

impl Lowerer<'_> {
    pub(super) fn provider(&mut self, block: &Block) {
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

    /// The provider of a `resource`, `data` or `import` block. One without a block is added, with no settings.
    pub(super) fn provider_for(&mut self, block: &Block, type_name: &str) -> usize {
        let prefix = type_name.split('_').next().filter(|prefix| !prefix.is_empty()).unwrap_or(type_name);
        let chosen = argument(block, "provider").and_then(|written| {
            let address = written_address(written).and_then(|text| text.parse::<ProviderAddr>().ok());
            if address.is_none() {
                let help = "Write `provider = NAME` or `provider = NAME.ALIAS`, without quotes.";
                self.refuse(self.place(written), "this is not the name of a provider", help);
            }
            address
        });
        let address = chosen.unwrap_or_else(|| ProviderAddr { name: prefix.into(), alias: None });
        if let Some(&position) = self.providers.get(&address) {
            return position;
        }
        if let Some(alias) = &address.alias {
            let help = format!("Add `provider \"{}\" {{ alias = \"{alias}\" }}`.", address.name);
            self.refuse(self.place_of(block, "provider"), format!("there is no provider `{address}`"), help);
        }
        self.add_provider(address, None, Arguments { header: self.header(block), entries: Vec::new() })
    }
}
