//! Finds which blocks depend on which, without state or a server.

use std::sync::{Arc, Mutex};

use cofferdam_model::{
    Declaration, Diagnostics, Evaluator, Fate, Link, OriginKind, Origins, Outline, ProviderSource,
    ProviderSpec, Purpose, Scope, Value,
};
use foldhash::HashSet;

use crate::engine::{Engine, Outcome, locked};
use crate::walk::{Selection, Visitor};

struct Outliner {
    engine: Engine,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    outline: Outline,
    /// The instances of a block share most of their origins.
    followed: HashSet<(Scope, u128, Link)>,
}

impl Engine {
    pub async fn outline(&self, evaluator: &dyn Evaluator) -> Result<Outline, Diagnostics> {
        let outliner = Arc::new(Outliner { engine: self.clone(), progress: Mutex::default() });
        self.walk(evaluator.start(Purpose::Validate), Selection::Everything, outliner.clone())
            .await
            .checked()?;
        Ok(std::mem::take(&mut locked(&outliner.progress).outline))
    }
}

impl Visitor for Outliner {
    type Provider = ProviderSource;

    async fn configure(self: Arc<Self>, spec: ProviderSpec) -> Outcome<ProviderSource> {
        Ok(spec.source)
    }

    async fn visit(self: Arc<Self>, declaration: &Declaration, source: ProviderSource) -> Outcome<Value> {
        let node = Scope::of(&declaration.address).without_keys();
        let value = self.engine.sketch(declaration, &source).await?;
        let Progress { outline, followed } = &mut *locked(&self.progress);
        let inputs = declaration.inputs.deep_marks().origins;
        let mut pending = vec![(&inputs, Link::Value), (&declaration.after, Link::Order)];
        while let Some((origins, link)) = pending.pop() {
            match origins.kind() {
                _ if !followed.insert((node.clone(), origins.id(), link)) => {}
                OriginKind::Union(members) => pending.extend(members.iter().map(|member| (member, link))),
                OriginKind::OrderOnly(inner) => pending.push((inner, Link::Order)),
                OriginKind::Scope(scope) => {
                    outline.nodes.insert(scope.without_keys());
                    let known = outline.edges.entry((scope.without_keys(), node.clone())).or_insert(link);
                    *known = link.max(*known);
                }
            }
        }
        outline.nodes.insert(node.clone());
        Ok(value.without_origins().with_origins(&Origins::scope(node, Fate::SETTLED)))
    }
}
