//! Finds the dependents that must be deleted before a delete-first replacement can go ahead.

use std::collections::BTreeSet;
use std::sync::Arc;

use cofferdam_model::{
    Change, Diagnostics, Evaluator, Failure, FailureKind, Header, InstanceId, Origins, Record, Value,
};

use super::leftovers::{is_within, reason_to_keep};
use super::{Draft, Planner};
use crate::graph::Graph;

impl Planner {
    /// A dependent is condemned if `diff` would replace it once every input that came from something
    /// condemned is unknown. It is asked again only when more of its inputs become so.
    pub(super) async fn condemn(
        &self,
        draft: &Draft,
        stack: &dyn Evaluator,
    ) -> Result<BTreeSet<InstanceId>, Diagnostics> {
        let mut condemned = BTreeSet::new();
        let roots: Vec<InstanceId> =
            draft.steps.iter().filter(|step| step.deletes_first()).filter_map(|step| step.id).collect();
        if roots.is_empty() {
            return Ok(condemned);
        }
        let planned = draft.planned_ids();
        let deferred = draft.deferred_scopes();
        // An object that the stack lets go of is no longer its to delete, whatever it is built on.
        let graph = Graph::new(self.survey.records(), |record| {
            let Header { id, address, .. } = &record.header;
            let may_stay = is_within(&deferred, address) || !self.is_in_reach(address, draft);
            planned.contains(id)
                || may_stay && !record.is_retired()
                || reason_to_keep(record, stack).is_none()
        });
        let mut tainted = vec![false; graph.len()];
        let mut wave = roots;
        while !wave.is_empty() {
            let suspects = taint(&graph, &wave, &mut tainted);
            let suspects = suspects.into_iter().filter(|id| !condemned.contains(id)).collect();
            let (graph, tainted) = (&graph, &tainted);
            let ask = |id| async move {
                let record = &graph.records[graph.node(id).expect("suspects are in the graph")];
                let is_tainted = |origins: &_| graph.origin_node(origins).is_some_and(|node| tainted[node]);
                Ok(self.would_be_replaced(record, is_tainted, draft).await?.then_some(id))
            };
            wave = self.for_each(suspects, ask).await?.into_iter().flatten().collect();
            condemned.extend(&wave);
        }
        Ok(condemned)
    }

    async fn would_be_replaced(
        &self,
        record: &Arc<Record>,
        is_tainted: impl Fn(&Origins) -> bool,
        draft: &Draft,
    ) -> Result<bool, Failure> {
        let header = &record.header;
        let lost: Vec<_> = header
            .edges
            .inputs
            .iter()
            .filter(|(_, origins)| is_tainted(origins))
            .map(|(path, _)| (path, ()))
            .collect();
        if lost.is_empty() {
            return Ok(false);
        }
        let Some(client) = self.client_for(header.id, &draft.providers).await? else { return Ok(false) };
        let Some(now) = &self.see(header.id, &client).await?.now else { return Ok(false) };
        let inputs = now.inputs.edit(lost, |_, ()| Value::unknown());
        match client.diff(&self.subject(&header.address, header.id), Some(now), &inputs).await {
            Ok(planned) => Ok(matches!(planned.change, Change::Replace(_))),
            // Nothing is deleted on a guess. If it does stand in the way, the delete will say so.
            Err(failure) if failure.kind == FailureKind::UnknownInput => Ok(false),
            Err(failure) => Err(failure),
        }
    }
}

/// Marks the origins that hold values of `doomed`, and gives the records that use a newly marked one.
fn taint(graph: &Graph, doomed: &[InstanceId], tainted: &mut [bool]) -> BTreeSet<InstanceId> {
    let mut suspects = BTreeSet::new();
    let mut pending: Vec<usize> = doomed.iter().filter_map(|id| graph.node(*id)).collect();
    while let Some(node) = pending.pop() {
        for &dependent in graph.dependents(node) {
            if let Some(record) = graph.records.get(dependent) {
                suspects.insert(record.header.id);
            } else if !graph.is_order_only(dependent) && !std::mem::replace(&mut tainted[dependent], true) {
                pending.push(dependent);
            }
        }
    }
    suspects
}
