//! What is true of state after every commit of its journal.

use cofferdam_model::{Mode, Operation, Sealable, State, Value};
use foldhash::HashMap;

/// Checks that:
///
/// 1. Every record and intent is filed under its own id, and is of a managed resource.
/// 2. No address has two current generations.
/// 3. An open update or delete has a record, at the same address. An open create has none.
/// 4. No record, intent or output holds an unknown.
/// 5. A record's readable identity is its object's, and is there exactly when that is not secret.
/// 6. A released generation has neither a record nor an intent.
///
/// Gives the first that is broken.
pub fn check_invariants(state: &State) -> Result<(), String> {
    let require = |holds: bool, number: u8, what: &dyn std::fmt::Display, how: &str| {
        if holds { Ok(()) } else { Err(format!("{what} {how} (invariant {number})")) }
    };
    let records = state.records.iter().map(|(id, record)| (id, &record.header));
    for (id, header) in records.chain(state.intents.iter().map(|(id, intent)| (id, &intent.header))) {
        let address = &header.address;
        require(*id == header.id && address.block.mode == Mode::Managed, 1, address, "is misfiled")?;
        require(!state.released.contains(id), 6, address, "is both recorded and released")?;
    }
    let mut current = HashMap::default();
    for (id, record) in &state.records {
        let address = &record.header.address;
        require(
            record.is_retired() || current.insert(address, id).is_none(),
            2,
            address,
            "has two current generations",
        )?;
        let Some(contents) = record.contents.open() else { continue };
        require(!contents.values().any(Value::contains_unknown), 4, address, "holds an unknown")?;
        let (identity, readable) =
            (&contents.state.object.identity, contents.state.object.readable_identity());
        require(
            identity.as_str().is_some() && record.identity.as_deref() == readable,
            5,
            address,
            "has the wrong identity",
        )?;
    }
    for (id, intent) in &state.intents {
        let address = &intent.header.address;
        let expected = (!matches!(intent.operation, Operation::Create { .. })).then_some(address);
        let recorded = state.records.get(id).map(|record| &record.header.address);
        require(recorded == expected, 3, address, "has an open write that does not fit its record")?;
        let unknown =
            intent.contents.open().is_some_and(|intended| intended.values().any(Value::contains_unknown));
        require(!unknown, 4, address, "holds an unknown")?;
    }
    (state.outputs.iter()).try_for_each(|(name, output)| {
        require(!output.open().is_some_and(Value::contains_unknown), 4, name, "holds an unknown")
    })
}
