//! Timestamps, which are stored as written and compared as instants.

use std::borrow::Cow;
use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::civil::{self, Date, DateTime, date, time};
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::problem::{Code, Problem, Result};

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const DAY_SECONDS: i64 = 86_400;

/// An ISO 8601 date and time. It keeps the spelling that it was given, since digests cover that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Time(String);

impl Time {
    pub(crate) fn now() -> Result<Self> {
        now_text().map(Self)
    }

    /// `None` unless the text is a date and time with a zone.
    pub(crate) fn zoned(text: &str) -> Option<Self> {
        Moment::parse(text).filter(|moment| moment.has_zone).map(|_| Self(text.into()))
    }

    /// The same instant in UTC, if the text is one.
    pub(crate) fn in_utc(text: &str) -> Option<Self> {
        Moment::parse(text)?.instant.to_utc().map(Self)
    }

    /// `None` if what was stored or received is no time.
    pub(crate) fn instant(&self) -> Option<Instant> {
        Moment::parse(&self.0).map(|moment| moment.instant)
    }

    /// Whether the two differ at most in spelling.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Moment::parse(&self.0) == Moment::parse(&other.0)
    }

    /// The time as it was written.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A point in time. Unlike jiff's `Timestamp`, it reaches the last day of 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Instant(SignedDuration);

impl Instant {
    pub(crate) fn now() -> Self {
        Self::at(SystemTime::now())
    }

    /// Unlike `Timestamp::now`, this does not panic on a clock that is far off.
    fn at(clock: SystemTime) -> Self {
        Self(SignedDuration::system_until(UNIX_EPOCH, clock).unwrap_or(SignedDuration::MAX))
    }

    /// Since 1970.
    pub(crate) fn micros(self) -> i64 {
        i64::try_from(self.0.as_micros()).unwrap_or(i64::MAX)
    }

    pub(crate) fn from_micros(micros: i64) -> Self {
        Self(SignedDuration::from_micros(micros))
    }

    pub(crate) fn minutes_since(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0).as_mins()
    }

    fn from_utc(time: DateTime) -> Self {
        Self(time.duration_since(EPOCH))
    }

    /// In RFC 3339, if it lies in the years that this can write.
    pub(crate) fn to_utc(self) -> Option<String> {
        let time = EPOCH.checked_add(self.0).ok().filter(|time| time.year() >= 1)?;
        Some(format!("{time}Z"))
    }

    /// The first and last instants of a UTC day.
    pub(crate) fn day(text: &str) -> Option<(Self, Self)> {
        let day = text.parse::<Date>().ok().filter(|day| day.to_string() == text)?;
        Some((Self::from_utc(day.to_datetime(civil::Time::MIN)), Self::from_utc(day.to_datetime(civil::Time::MAX))))
    }
}

/// What an ISO 8601 date and time denotes. Two are equal when they differ only in spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Moment<'a> {
    /// In UTC, if there is no zone.
    pub(crate) instant: Instant,
    pub(crate) has_zone: bool,
    /// The instant is then that of the second before.
    is_leap_second: bool,
    below_nanosecond: &'a str,
}

impl<'a> Moment<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        // jiff also reads a bracketed suffix, which ISO 8601 does not have.
        if text.contains('[') {
            return None;
        }
        let fraction = text.find(['.', ',']).map_or(text.len(), |point| point + 1);
        let digits = text[fraction..].bytes().take_while(u8::is_ascii_digit).count();
        let excess = fraction + digits.min(9)..fraction + digits;
        let readable: Cow<'_, str> =
            if excess.is_empty() { text.into() } else { [&text[..excess.start], &text[excess.end..]].concat().into() };
        let pieces = Pieces::parse(&*readable).ok()?;
        let Instant(local) = Instant::from_utc(pieces.date().to_datetime(pieces.time()?));
        let offset = pieces.to_numeric_offset().map(|offset| i64::from(offset.seconds()));
        let utc = local - SignedDuration::from_secs(offset.unwrap_or(0));
        // jiff reads second 60 as 59 in any minute, and offsets of more than a day.
        let clock = text.split_once(['T', 't', ' '])?.1.split(['+', '-']).next()?;
        let is_leap_second = clock.bytes().filter(|byte| *byte != b':').skip(4).take(2).eq(*b"60");
        let ends_a_day = EPOCH.time().wrapping_add(utc) >= time(23, 59, 59, 0);
        if (is_leap_second && !ends_a_day) || offset.is_some_and(|seconds| seconds.abs() >= DAY_SECONDS) {
            return None;
        }
        Some(Self {
            instant: Instant(utc),
            has_zone: offset.is_some(),
            is_leap_second,
            below_nanosecond: text[excess].trim_end_matches('0'),
        })
    }
}

/// The `created_at` of an entry made now.
pub(crate) fn now_text() -> Result<String> {
    text_of(SystemTime::now())
}

fn text_of(clock: SystemTime) -> Result<String> {
    let refuse = |_| Problem::new(Code::Io, "the system clock is beyond the year 9999; set it right");
    Timestamp::try_from(clock).map(|time| format!("{time:.6}")).map_err(refuse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_are_equal() {
        let moment = Moment::parse("2026-03-01T08:00:00.5Z").unwrap();
        for text in [
            "2026-03-01T17:00:00.500000+09:00",
            "20260301T080000,5Z",
            "2026-03-01 08:00:00.5Z",
            "2026-03-01T08:00:00.500000000000Z",
        ] {
            assert_eq!(Moment::parse(text), Some(moment), "{text}");
        }
        for text in ["2026-03-01T08:00:00.5", "2026-03-01T08:00:00.5000000001Z"] {
            assert_ne!(Moment::parse(text).unwrap(), moment, "{text}");
        }
    }

    #[test]
    fn a_leap_second_ends_a_utc_day_and_is_not_the_second_before() {
        let leap = Moment::parse("2016-12-31T23:59:60Z").unwrap();
        assert_eq!(Moment::parse("20170101T085960+0900"), Some(leap));
        assert_ne!(Moment::parse("2016-12-31T23:59:59Z").unwrap(), leap);
        assert_eq!(Moment::parse("2016-12-31T10:10:60Z"), None);
    }

    #[test]
    fn a_clock_in_the_year_10000_can_be_compared_but_not_written() {
        let clock = UNIX_EPOCH + std::time::Duration::from_hours(24 * 366 * 8040);
        assert!(Instant::at(clock) > Moment::parse("9999-12-31T23:59:59Z").unwrap().instant);
        assert_eq!(text_of(clock).unwrap_err().code, Code::Io);
        assert_eq!(text_of(UNIX_EPOCH).unwrap(), "1970-01-01T00:00:00.000000Z");
    }

    #[test]
    fn an_offset_is_less_than_a_day() {
        let times = ["2026-03-01T08:00:00-23:59", "2026-03-01T08:00:00-24:00", "2026-03-01T08:00:00+25:00"];
        assert_eq!(times.map(|text| Moment::parse(text).is_some()), [true, false, false]);
    }

    #[test]
    fn a_day_is_written_in_full() {
        let days = ["2026-04-30", "26-04-30", "2026-04-30T08:00:00Z"];
        assert_eq!(days.map(|text| Instant::day(text).is_some()), [true, false, false]);
    }

    #[test]
    fn only_a_date_with_a_time_is_read() {
        assert!(Moment::parse("9999-12-31T23:59:59Z").is_some());
        for text in
            ["", "2026-03-01", "2026-02-30T08:00:00Z", "2026-03-01  08:00:00Z", "2026-03-01T08:00:00Z[note=x]", "河.河"]
        {
            assert_eq!(Moment::parse(text), None, "{text}");
        }
    }
}
