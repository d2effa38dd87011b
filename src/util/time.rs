//! Timestamps and durations. Timestamps only label events; they order none but those without `parents`.

pub use jiff::{SignedDuration, Timestamp};
use jiff::{civil::DateTime, tz::Offset};

/// Parses a timestamp with `Z` or an offset. A date or time without either is taken as UTC.
pub fn parse_timestamp(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// Formats a timestamp for an event log: UTC, with six decimals.
pub fn format_timestamp(timestamp: Timestamp) -> String {
    format!("{timestamp:.6}")
}

/// Returns `None` for the Unix epoch, which is the placeholder for a date that a migrated file lacked.
pub fn ignore_epoch(timestamp: Timestamp) -> Option<Timestamp> {
    (timestamp != Timestamp::UNIX_EPOCH).then_some(timestamp)
}

/// Formats the time since `timestamp` in its largest unit: `40s`, `5m`, `3h`, `2d`.
pub fn format_age(timestamp: Timestamp) -> String {
    match Timestamp::now().duration_since(timestamp).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Formats a duration in its two largest units: `0.4s`, `40s`, `5m 3s`, `3h 20m`, `2d 4h`.
pub fn format_milliseconds(milliseconds: u64) -> String {
    match milliseconds / 1_000 {
        seconds @ ..10 => format!("{seconds}.{}s", milliseconds % 1_000 / 100),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {}m", seconds / 3_600, seconds % 3_600 / 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3_600),
    }
}

/// Formats the time of day in the user's time zone.
pub fn format_local_time(timestamp: Timestamp) -> String {
    timestamp.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%T").to_string()
}

/// Parses a duration such as `90s`, `30m`, `4h` or `2d`. A number without a unit is seconds.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    let text = text.trim();
    let with_unit = if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_lowercase() };
    with_unit
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()))
        .ok()
        .filter(|duration| !duration.is_negative())
        .ok_or_else(|| format!("{text:?} is not a duration such as 90s, 30m or 4h"))
}
