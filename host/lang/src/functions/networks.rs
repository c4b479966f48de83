//! IPv4 and IPv6 prefixes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use cofferdam_model::{Kind, Value};
use ipnet::IpNet;

use super::{Call, Function, NUMBER, Returned, Stop, TEXT, function, integer, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("cidrhost", &[TEXT, NUMBER], Kind::String, cidrhost),
    function("cidrnetmask", &[TEXT], Kind::String, |_, args| match prefix(args, 0)? {
        IpNet::V4(network) => Ok(network.netmask().to_string().into()),
        IpNet::V6(_) => Err(Stop::argument(0, "only an IPv4 prefix has a netmask")),
    }),
    function("cidrsubnet", &[TEXT, NUMBER, NUMBER], Kind::String, cidrsubnet),
    function("cidrsubnets", &[TEXT, NUMBER], Kind::List, cidrsubnets).at_least(1),
    function("cidrcontains", &[TEXT, TEXT], Kind::Bool, cidrcontains),
];

fn prefix(args: &[Value], position: usize) -> Returned<IpNet> {
    let parsed = text(&args[position]).parse::<IpNet>().map(|network| network.trunc());
    parsed.map_err(|_| Stop::argument(position, r#"expected a prefix such as "10.0.0.0/16""#))
}

/// The offset of the last address in a prefix of this length.
fn last_offset(network: IpNet, length: u8) -> u128 {
    u128::MAX.unbounded_shr(u32::from(128 - network.max_prefix_len() + length))
}

/// `offset` must be within the network.
fn address(network: IpNet, offset: u128) -> IpAddr {
    match network.addr() {
        IpAddr::V4(first) => Ipv4Addr::from(first.to_bits() | offset as u32).into(),
        IpAddr::V6(first) => Ipv6Addr::from(first.to_bits() | offset).into(),
    }
}

/// The length of the prefix once the argument at `position` is added to it.
fn extended(network: IpNet, args: &[Value], position: usize) -> Returned<u8> {
    let bits = u8::try_from(integer(args, position)?).ok();
    let length = bits.and_then(|bits| bits.checked_add(network.prefix_len()));
    length
        .filter(|length| *length <= network.max_prefix_len())
        .ok_or_else(|| Stop::argument(position, "the prefix cannot be extended by this many bits"))
}

fn cidrhost(_: &mut Call, args: &[Value]) -> Returned {
    let (network, number) = (prefix(args, 0)?, integer(args, 1)?);
    let last = last_offset(network, network.prefix_len());
    let offset = if number < 0 { last.checked_add_signed(number + 1) } else { Some(number as u128) };
    let offset = offset.filter(|offset| *offset <= last);
    let offset = offset.ok_or_else(|| Stop::argument(1, "the prefix has no host with this number"))?;
    Ok(address(network, offset).to_string().into())
}

fn cidrsubnet(_: &mut Call, args: &[Value]) -> Returned {
    let network = prefix(args, 0)?;
    let length = extended(network, args, 1)?;
    let number = u128::try_from(integer(args, 2)?).ok();
    let number = number.filter(|number| number.unbounded_shr((length - network.prefix_len()).into()) == 0);
    let number = number.ok_or_else(|| Stop::argument(2, "the number does not fit in the new bits"))?;
    let offset = number.unbounded_shl((network.max_prefix_len() - length).into());
    Ok(format!("{}/{length}", address(network, offset)).into())
}

fn cidrsubnets(_: &mut Call, args: &[Value]) -> Returned {
    let network = prefix(args, 0)?;
    let (mut free, mut subnets) = (Some(0u128), Vec::new());
    for position in 1..args.len() {
        let length = extended(network, args, position)?;
        if length == network.prefix_len() {
            return Err(Stop::argument(position, "a subnet needs at least one new bit"));
        }
        let span = last_offset(network, length);
        let start = free.and_then(|free| free.checked_next_multiple_of(span + 1));
        let start = start.filter(|start| *start <= last_offset(network, network.prefix_len()));
        let start =
            start.ok_or_else(|| Stop::argument(position, "the prefix has no room for this subnet"))?;
        subnets.push(format!("{}/{length}", address(network, start)).into());
        free = (start + span).checked_add(1);
    }
    Ok(Value::list(subnets))
}

fn cidrcontains(_: &mut Call, args: &[Value]) -> Returned {
    let outer = prefix(args, 0)?;
    let inner = text(&args[1]).parse::<IpAddr>().map(IpNet::from).or_else(|_| prefix(args, 1))?;
    if outer.max_prefix_len() != inner.max_prefix_len() {
        return Err(Stop::because("one argument is IPv4 and the other IPv6"));
    }
    Ok(outer.contains(&inner).into())
}
