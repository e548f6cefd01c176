//! The times of `jiff`.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::calendar::{Clock, Day, Instant, NANOS_PER_SECOND, Span, is_span};
use super::stored_as;
use crate::key::key_as;
use crate::record::{Enclosing, Reader, Record, Schema, corrupt};
use crate::{Error, ErrorKind, Result};

stored_as!(
    Date,
    "date",
    Day,
    |date| (date.year().into(), date.month() as u8, date.day() as u8),
    |(year, month, day)| Date::new(year.try_into().ok()?, month as i8, day as i8).ok()
);

stored_as!(
    Time,
    "time",
    Clock,
    |time| {
        let nanos = time.subsec_nanosecond() as u32;
        (time.hour() as u8, time.minute() as u8, time.second() as u8, nanos)
    },
    |(hour, minute, second, nanos)| {
        Time::new(hour as i8, minute as i8, second as i8, nanos as i32).ok()
    }
);

stored_as!(DateTime, "date and time", (Date, Time), |both| (both.date(), both.time()), |(
    date,
    time,
)| Some(
    DateTime::from_parts(date, time)
));

stored_as!(
    Timestamp,
    "instant",
    Instant,
    |time| {
        let nanos = time.subsec_nanosecond();
        (time.as_second() - i64::from(nanos < 0), nanos.rem_euclid(NANOS_PER_SECOND as i32) as u32)
    },
    |(seconds, nanos)| Timestamp::new(seconds, nanos.try_into().ok()?).ok()
);

stored_as!(
    SignedDuration,
    "signed duration",
    Span,
    |duration| (duration.as_secs(), duration.subsec_nanos()),
    |span| is_span(span).then(|| SignedDuration::new(span.0, span.1))
);

#[derive(crate::Record)]
#[record(crate = crate)]
enum Zone {
    /// Seconds east of UTC.
    Fixed(i32),
    /// An IANA name, or a POSIX rule.
    Named(String),
}

impl Zone {
    fn of(zone: &TimeZone) -> Result<Self, jiff::Error> {
        if let Ok(offset) = zone.to_fixed_offset()
            && !zone.is_unknown()
        {
            return Ok(Self::Fixed(offset.seconds()));
        }
        let name = DateTimePrinter::new().time_zone_to_string(zone)?;
        // A zone that the database lacks could not be read back.
        DateTimeParser::new().parse_time_zone(&name).map(|_| Self::Named(name))
    }

    fn load(self) -> Result<TimeZone, jiff::Error> {
        match self {
            Self::Fixed(east) => Offset::from_seconds(east).map(TimeZone::fixed),
            Self::Named(name) => DateTimeParser::new().parse_time_zone(name),
        }
    }
}

impl Record for ZonedDateTime {
    type Owned = Self;

    fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
        let zone = Zone::of(self.time_zone()).map_err(|cause| {
            Error::new(ErrorKind::Encode, format!("cannot store a time zone: {cause}"))
        })?;
        (self.timestamp(), zone).encode_value(out)
    }

    fn decode(input: &mut Reader<'_>) -> Result<Self> {
        let (instant, zone) = <(Timestamp, Zone)>::decode(input)?;
        zone.load()
            .map(|zone| Self::new(instant, zone))
            .map_err(|cause| corrupt(&cause.to_string()))
    }

    fn schema(_: &mut Enclosing) -> Schema {
        Schema::new("instant and zone")
    }
}

key_as!(ZonedDateTime, "instant", exact: false, Timestamp, ZonedDateTime::timestamp, |instant| {
    Some(ZonedDateTime::new(instant, TimeZone::UTC))
});
