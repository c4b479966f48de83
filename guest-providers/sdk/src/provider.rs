use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::adapter::{Adapter, AnyResource};
use crate::{Context, Document, Resource, Result, schema};

/// A configured provider: what its resource types share.
pub trait Provider: Sized + 'static {
    /// What the user writes in the `provider` block. Its doc comment describes the settings.
    type Settings: DeserializeOwned + JsonSchema;

    const NAME: &'static str;
    const VERSION: &'static str;
    const DESCRIPTION: &'static str;
    /// What to ask the user for. Only grants decide.
    const NEEDS: &'static [Need] = &[];

    /// The resource types and data sources.
    fn catalog() -> Catalog<Self>;

    /// Checks the settings. It has no capabilities.
    fn configure(settings: Self::Settings) -> Result<Self>;

    /// Where objects live under these settings. The host stops when it changes.
    fn location(&self) -> Option<String> {
        None
    }
}

/// This provider has no settings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

/// A capability that a provider asks for. With no origin or path, the stack chooses it.
pub enum Need {
    /// No methods means all of them.
    Http {
        origin: Option<&'static str>,
        paths: &'static [&'static str],
        methods: &'static [&'static str],
        reason: &'static str,
    },
    Dir {
        path: Option<&'static str>,
        write: bool,
        reason: &'static str,
    },
}

/// Something that a stack reads without managing it.
pub trait DataSource: 'static {
    type Provider: Provider;
    /// What the user writes. Its doc comment describes the data source.
    type Inputs: DeserializeOwned + JsonSchema;
    type Outputs: Serialize + JsonSchema;

    const NAME: &'static str;

    /// Runs with read-only capabilities.
    fn read(cx: &Context<Self::Provider>, inputs: Self::Inputs) -> Result<Self::Outputs>;
}

/// A provider's resource types and data sources.
pub struct Catalog<P> {
    pub(crate) resources: Vec<(&'static str, Box<dyn AnyResource<P>>)>,
    pub(crate) data_sources: Vec<(&'static str, AnyDataSource<P>)>,
}

pub(crate) struct AnyDataSource<P> {
    pub schema: fn() -> String,
    pub read: fn(&Context<P>) -> Result<Document>,
}

impl<P> Default for Catalog<P> {
    fn default() -> Self {
        Catalog { resources: Vec::new(), data_sources: Vec::new() }
    }
}

impl<P: Provider> Catalog<P> {
    /// Adds a resource type.
    pub fn resource<R: Resource<Provider = P>>(mut self) -> Self {
        self.resources.push((R::NAME, Box::new(Adapter::<R>::new())));
        self
    }

    /// Adds a data source.
    pub fn data_source<D: DataSource<Provider = P>>(mut self) -> Self {
        let source = AnyDataSource {
            schema: || schema::describe(1, schema::of::<D::Inputs>(), schema::of::<D::Outputs>()),
            read: |cx| Document::of(&D::read(cx, cx.inputs.typed()?)?),
        };
        self.data_sources.push((D::NAME, source));
        self
    }
}
