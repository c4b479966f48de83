use cofferdam_sdk::Host;

/// Enough for a usual password in one host call.
const BATCH: usize = 512;

/// Unbiased choices from the host's random bytes.
pub struct Dice<'a> {
    host: &'a dyn Host,
    unused: Vec<u8>,
}

impl<'a> Dice<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Dice { host, unused: Vec::new() }
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        while self.unused.len() < count {
            self.unused.extend(self.host.random(BATCH.max(count)));
        }
        self.unused.split_off(self.unused.len() - count)
    }

    /// A number from 0 to `most`. One that is too large is drawn again, since a remainder would
    /// favour small numbers.
    pub fn up_to(&mut self, most: u64) -> u64 {
        let mask = u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        loop {
            let number =
                self.bytes(8).into_iter().fold(0, |number, byte| number << 8 | u64::from(byte)) & mask;
            if number <= most {
                return number;
            }
        }
    }

    /// An index into something of this length, which is not zero.
    pub fn index(&mut self, length: usize) -> usize {
        self.up_to(length as u64 - 1) as usize
    }
}
