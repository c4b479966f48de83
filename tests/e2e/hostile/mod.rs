//! Hostile providers and hostile checkouts, judged by what loopback servers and temporary files saw.
//!
//! Each case tries something that must fail, and then its twin, the allowed form, which must work.
//! Every address here is a listener that the test made. The rules for link-local, metadata and private
//! addresses are tested in the gate, as pure functions, so that no bug can send a packet to one.

/// One test for each row, which calls `$check` with the row's values.
macro_rules! cases {
    ($check:ident; $($name:ident: $($value:expr),+;)+) => {
        $(#[test]
        fn $name() {
            $check($($value),+);
        })+
    };
}

mod ambient;
mod calls;
#[cfg(unix)]
mod checkout;
mod echoes;
mod exhaustion;
#[cfg(unix)]
mod folders;
mod headers;
mod identity;
mod replies;
mod reports;
mod scene;
mod targets;
mod terminal;
mod transport;
mod witness;
