//! `csvdecode`.

use std::sync::Arc;

use cofferdam_model::{Kind, Value};
use csv_core::{ReadFieldResult, Reader};

use super::{Call, Function, Returned, Stop, TEXT, function, text};

/// Setting up a reader takes about as long as this many steps.
const STEPS_TO_START: usize = 1000;

pub(super) const FUNCTIONS: &[Function] = &[function("csvdecode", &[TEXT], Kind::List, csvdecode)];

fn csvdecode(call: &mut Call, args: &[Value]) -> Returned {
    let rows = rows(call, &text(&args[0]).replace("\r\n", "\n"))?;
    let (header, rows) =
        rows.split_first().ok_or_else(|| Stop::argument(0, "the text has no header line"))?;
    if Value::set(header.iter().cloned().map(Value::from)).items().len() != header.len() {
        return Err(Stop::argument(0, "two columns have the same name"));
    }
    if let Some(row) = rows.iter().position(|row| row.len() != header.len()) {
        return Err(Stop::quoting(0, "a row and the header differ in length", format!("row {}", row + 1)));
    }
    call.reserve_text(header.iter().map(|name| name.len()).sum::<usize>().saturating_mul(rows.len()))?;
    let object =
        |row: &Vec<Arc<str>>| Value::map(header.iter().cloned().zip(row.iter().cloned().map(Value::from)));
    Ok(Value::list(rows.iter().map(object)))
}

fn rows(call: &mut Call, source: &str) -> Returned<Vec<Vec<Arc<str>>>> {
    // The reader would take the rest of the text for one field.
    if source.matches('"').count() % 2 == 1 {
        return Err(Stop::argument(0, "the text has a `\"` that is not closed"));
    }
    call.budget.spend(STEPS_TO_START)?;
    call.reserve_values(source.matches([',', '\n', '\r']).count())?;
    let (mut reader, mut rest) = (Reader::new(), source.as_bytes());
    let (mut field, mut filled) = (vec![0; rest.len() + 1], 0);
    let (mut rows, mut row) = (Vec::new(), Vec::new());
    loop {
        let (result, read, written) = reader.read_field(rest, &mut field[filled..]);
        (rest, filled) = (&rest[read..], filled + written);
        match result {
            ReadFieldResult::InputEmpty => {}
            ReadFieldResult::End | ReadFieldResult::OutputFull => return Ok(rows),
            ReadFieldResult::Field { record_end } => {
                row.push(String::from_utf8_lossy(&field[..std::mem::take(&mut filled)]).into());
                rows.extend(record_end.then(|| std::mem::take(&mut row)));
            }
        }
    }
}
