//! Scheme, host and port, with one spelling for each.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::address::{Reach, reach};

/// DNS's own bounds.
const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    /// In lower case.
    Name(String),
    Address(IpAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub tls: bool,
    pub host: Host,
    pub port: u16,
}

impl Origin {
    pub fn parse(scheme: &str, authority: &str) -> Result<Origin, &'static str> {
        let (tls, usual_port) = match scheme {
            "https" => (true, 443),
            "http" => (false, 80),
            _ => return Err("the scheme is not http or https"),
        };
        if authority.contains('@') {
            return Err("the URL holds a user name or password");
        }
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, parse_port(port)?),
            _ => (authority, usual_port),
        };
        Ok(Origin { tls, host: parse_host(host)?, port })
    }

    /// The value of the `Host` header.
    pub fn authority(&self) -> String {
        let Origin { tls, host, port } = self;
        if *port == if *tls { 443 } else { 80 } { host.to_string() } else { format!("{host}:{port}") }
    }

    /// Whether it is written as this machine.
    pub fn is_loopback(&self) -> bool {
        self.is_localhost()
            || matches!(self.host, Host::Address(address) if reach(address) == Reach::Loopback)
    }

    pub fn is_localhost(&self) -> bool {
        matches!(&self.host, Host::Name(name) if name == "localhost")
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Host::Name(name) => f.write_str(name),
            Host::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Host::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.tls { "https" } else { "http" }, self.authority())
    }
}

fn parse_port(text: &str) -> Result<u16, &'static str> {
    let plain = text.starts_with(|first| matches!(first, '1'..='9'));
    text.parse().ok().filter(|_| plain).ok_or("the port is not a number from 1 to 65535")
}

fn parse_host(text: &str) -> Result<Host, &'static str> {
    if let Some(inner) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        let address: Ipv6Addr = inner.parse().map_err(|_| "the host is not an IPv6 address")?;
        return Ok(Host::Address(address.into()));
    }
    if let Ok(address) = text.parse::<Ipv4Addr>() {
        return Ok(Host::Address(address.into()));
    }
    let is_label = |label: &str| {
        (1..=LONGEST_LABEL).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    if text.len() > LONGEST_NAME || !text.split('.').all(is_label) {
        return Err("the host is not a plain ASCII name or an address");
    }
    // Resolvers read `127.1`, `0x7f000001` and `0177.0.0.1` as addresses.
    let name = text.to_ascii_lowercase();
    let last = name.rsplit('.').next().unwrap_or_default();
    if last.starts_with("0x") || last.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err("the host is an address in an unusual form");
    }
    Ok(Host::Name(name))
}

/// The label of an `http` block: an origin whose host may start with `*.`, for exactly one label.
#[derive(Clone, Debug)]
pub(crate) struct OriginPattern {
    /// Without the wildcard.
    pub base: Origin,
    pub wildcard: bool,
}

impl OriginPattern {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = text.split_once("://").ok_or("it does not start with https:// or http://")?;
        let authority = rest.strip_suffix('/').unwrap_or(rest);
        if authority.contains(['/', '?', '#']) {
            return Err("it has a path, which belongs in `paths`");
        }
        let below = authority.strip_prefix("*.");
        let base = Origin::parse(scheme, below.unwrap_or(authority))?;
        if below.is_some() && !matches!(&base.host, Host::Name(name) if name.contains('.')) {
            return Err("a wildcard needs a name of at least two labels after it");
        }
        Ok(Self { base, wildcard: below.is_some() })
    }

    pub fn matches(&self, origin: &Origin) -> bool {
        let same_host = match (&self.base.host, &origin.host) {
            (Host::Name(base), Host::Name(name)) if self.wildcard => {
                name.split_once('.').is_some_and(|(_, rest)| rest == base)
            }
            (base, host) => base == host,
        };
        same_host && (self.base.tls, self.base.port) == (origin.tls, origin.port)
    }
}

impl fmt::Display for OriginPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = self.base.to_string();
        f.write_str(&if self.wildcard { base.replacen("://", "://*.", 1) } else { base })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_authorities_are_refused() {
        let odd = "u@a.test a.test:80@b.test 127.1 2130706433 0x7f000001 0177.0.0.1 1.2.3.0X4 a.test. a..test \
                   a.test: a.test:0 a.test:080 a.test:+80 a.test:65536 a%2e.test a\\b.test é.test [::1%25lo] ::1";
        for authority in odd.split(' ').chain([""]) {
            assert!(Origin::parse("http", authority).is_err(), "{authority}");
        }
        assert!(Origin::parse("ftp", "a.test").is_err());
    }

    #[test]
    fn scheme_host_and_effective_port_must_match() {
        for (pattern, scheme, authority, expected) in [
            ("https://a.test", "https", "A.test:443", true),
            ("https://a.test:443/", "https", "a.test", true),
            ("http://[::1]:81", "http", "[0::1]:81", true),
            ("https://a.test", "http", "a.test:443", false),
            ("https://a.test", "https", "a.test:444", false),
            ("https://a.test", "https", "b.a.test", false),
            ("https://*.a.test", "https", "b.a.test", true),
            ("https://*.a.test", "https", "a.test", false),
            ("https://*.a.test", "https", "b.evila.test", false),
            ("https://*.a.test", "https", "c.b.a.test", false),
        ] {
            let origin = Origin::parse(scheme, authority).unwrap();
            assert_eq!(
                OriginPattern::parse(pattern).unwrap().matches(&origin),
                expected,
                "{pattern} {origin}"
            );
        }
        for pattern in ["a.test", "https://*", "https://*.com", "https://*.1.2.3.4", "https://a*.b.test"] {
            assert!(OriginPattern::parse(pattern).is_err(), "{pattern}");
        }
    }
}
