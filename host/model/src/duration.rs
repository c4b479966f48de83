use std::time::Duration;

/// Longer than any operation, and short enough to add to a clock without overflow.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// Reads a time as Terraform writes it, such as `30s` or `1h30m`, up to a year.
pub fn parse_duration(mut text: &str) -> Option<Duration> {
    let mut seconds = Some(0.0).filter(|_| !text.is_empty())?;
    while !text.is_empty() {
        let (amount, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
        let (unit, scale) = units.into_iter().find(|(unit, _)| rest.starts_with(unit))?;
        seconds += amount.parse::<f64>().ok()? * scale;
        text = &rest[unit.len()..];
    }
    Duration::try_from_secs_f64(seconds).ok().filter(|time| *time <= LONGEST)
}
