//! The part of a row that holds values, and is sealed if any of them is secret.

use cofferdam_model::{Contents, Intended, Sealable, Value};

use super::Unreadable;
use super::row::{Fields, Repeated, write_json};

pub(super) trait Values: Sealable + Sized {
    fn write(&self, out: &mut Vec<u8>);

    fn read(fields: Fields, settings: &mut Repeated<Value>) -> Result<Self, Unreadable>;
}

impl Values for Contents {
    fn write(&self, out: &mut Vec<u8>) {
        write_json(out, &self.settings);
        write_json(out, &self.state);
    }

    fn read(mut fields: Fields, settings: &mut Repeated<Value>) -> Result<Self, Unreadable> {
        Ok(Contents { settings: settings.read(&mut fields)?, state: fields.json()? })
    }
}

impl Values for Intended {
    fn write(&self, out: &mut Vec<u8>) {
        write_json(out, &self.settings);
        write_json(out, &(self.schema_version, &self.inputs));
    }

    fn read(mut fields: Fields, settings: &mut Repeated<Value>) -> Result<Self, Unreadable> {
        let (settings, (schema_version, inputs)) = (settings.read(&mut fields)?, fields.json()?);
        Ok(Intended { settings, schema_version, inputs })
    }
}

impl Values for Value {
    fn write(&self, out: &mut Vec<u8>) {
        write_json(out, self);
    }

    fn read(mut fields: Fields, _: &mut Repeated<Value>) -> Result<Self, Unreadable> {
        fields.json()
    }
}
