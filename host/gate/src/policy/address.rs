//! Which IP addresses a request may go to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::refusal::Refusal;

/// Ordered from the least to the most guarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Public,
    Private,
    Loopback,
    /// Link-local, cloud metadata, or not one machine's address.
    Never,
}

pub(crate) fn reach(address: IpAddr) -> Reach {
    match address.to_canonical() {
        IpAddr::V4(address) => reach_v4(address),
        IpAddr::V6(address) => reach_v6(address),
    }
}

fn reach_v4(address: Ipv4Addr) -> Reach {
    match address.octets() {
        [0 | 224.., ..] | [169, 254, ..] => Reach::Never,
        // The metadata services of Alibaba, Azure and Oracle.
        [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => Reach::Never,
        [127, ..] => Reach::Loopback,
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Reach::Private,
        [100, 64..=127, ..] | [198, 18..=19, ..] | [192, 0, 0, _] => Reach::Private,
        _ => Reach::Public,
    }
}

fn reach_v6(address: Ipv6Addr) -> Reach {
    // A translator's loopback is not ours, so it must not count as safe for credentials.
    let carried = |high: u16, low: u16| match reach_v4((u32::from(high) << 16 | u32::from(low)).into()) {
        Reach::Loopback => Reach::Never,
        reach => reach,
    };
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => Reach::Loopback,
        [0xfe80..=0xfebf | 0xff00.., ..] => Reach::Never,
        // The metadata services of AWS, Google, Oracle and Linode.
        [0xfd00, 0xec2 | 0xc1 | 0xa9fe, ..] | [0xfd20, 0xce, ..] => Reach::Never,
        // IPv4-compatible, IPv4-translated, NAT64, 6to4 and Teredo.
        [0, 0, 0, 0, 0 | 0xffff, 0, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => carried(high, low),
        [0x64, 0xff9b, .., high, low] => carried(high, low).max(Reach::Private),
        [0x2002, high, low, ..] => carried(high, low),
        [0x2001, 0, .., high, low] => carried(!high, !low),
        // ISATAP.
        [.., 0 | 0x200, 0x5efe, high, low] => carried(high, low).max(Reach::Private),
        [0x2000..=0x3fff, ..] => Reach::Public,
        _ => Reach::Private,
    }
}

/// What a request asks of the addresses that it goes to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AddressRule {
    pub private_allowed: bool,
    /// It may carry a credential, without TLS.
    pub loopback_only: bool,
}

impl AddressRule {
    /// One bad answer refuses them all: a name that mixes them is not to be trusted.
    pub fn vet(self, answers: &[IpAddr]) -> Result<(), Refusal> {
        answers.iter().try_for_each(|&address| match reach(address) {
            Reach::Never => Err(Refusal::ForbiddenAddress(address)),
            Reach::Private | Reach::Loopback if !self.private_allowed => {
                Err(Refusal::PrivateAddress(address))
            }
            Reach::Private | Reach::Public if self.loopback_only => Err(Refusal::ClearText(address)),
            _ => Ok(()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_classed_after_unwrapping() {
        for (expected, addresses) in [
            (Reach::Public, "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808"),
            (
                Reach::Private,
                "10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 fd12::1 fec0::1 2002:a00:1:: ::10.0.0.1",
            ),
            (Reach::Loopback, "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1"),
            (Reach::Never, "169.254.169.254 100.100.100.200 168.63.129.16 0.0.0.0 224.0.0.1 255.255.255.255"),
            (
                Reach::Never,
                ":: fe80::1 ff02::1 fd00:ec2::254 fd20:ce::254 ::ffff:169.254.169.254 2002:7f00:1::",
            ),
            (Reach::Never, "64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2001::5601:5601 2600::5efe:a9fe:a9fe"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(reach(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn every_answer_is_vetted() {
        for (private_allowed, loopback_only, answers, allowed) in [
            (false, false, "8.8.8.8", true),
            (false, false, "8.8.8.8 10.0.0.1", false),
            (false, false, "127.0.0.1", false),
            (true, false, "8.8.8.8 10.0.0.1 ::1", true),
            (true, false, "10.0.0.1 169.254.169.254", false),
            (true, true, "127.0.0.1 ::1", true),
            (true, true, "127.0.0.1 10.0.0.1", false),
            (true, true, "8.8.8.8", false),
        ] {
            let answers: Vec<IpAddr> = answers.split(' ').map(|answer| answer.parse().unwrap()).collect();
            assert_eq!(
                AddressRule { private_allowed, loopback_only }.vet(&answers).is_ok(),
                allowed,
                "{answers:?}"
            );
        }
    }
}
