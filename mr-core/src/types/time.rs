//! The times of `time`.

use time::{Date, Duration, OffsetDateTime, PrimitiveDateTime, Time, UtcDateTime, UtcOffset};

use super::calendar::{Clock, Day, Instant, Span, is_span};
use super::stored_as;
use crate::key::key_as;
use crate::record::record_as;

stored_as!(
    Date,
    "date",
    Day,
    |date| {
        let (year, month, day) = date.to_calendar_date();
        (year, month.into(), day)
    },
    |(year, month, day)| Date::from_calendar_date(year, month.try_into().ok()?, day).ok()
);

stored_as!(Time, "time", Clock, |time| time.as_hms_nano(), |(hour, minute, second, nanos)| {
    Time::from_hms_nano(hour, minute, second, nanos).ok()
});

stored_as!(
    PrimitiveDateTime,
    "date and time",
    (Date, Time),
    |both| (both.date(), both.time()),
    |(date, time)| Some(date.with_time(time))
);

stored_as!(
    UtcDateTime,
    "instant",
    Instant,
    |time| (time.unix_timestamp(), time.nanosecond()),
    |instant| in_offset(instant, 0).map(OffsetDateTime::to_utc)
);

stored_as!(
    Duration,
    "signed duration",
    Span,
    |duration| (duration.whole_seconds(), duration.subsec_nanoseconds()),
    |span| is_span(span).then(|| Duration::new(span.0, span.1))
);

record_as!(
    OffsetDateTime,
    "instant and offset",
    (Instant, i32),
    |time| (instant(time), time.offset().whole_seconds()),
    |(instant, east)| in_offset(instant, east)
);
key_as!(OffsetDateTime, "instant", exact: false, Instant, instant, |instant| {
    // On the calendar's first and last days, an instant may have no date in UTC.
    let farthest = (26 * 3600 - 1) * -instant.0.signum() as i32;
    in_offset(instant, 0).or_else(|| in_offset(instant, farthest))
});

#[inline]
fn instant(time: &OffsetDateTime) -> Instant {
    (time.unix_timestamp(), time.nanosecond())
}

#[inline]
fn in_offset((seconds, nanos): Instant, east: i32) -> Option<OffsetDateTime> {
    let local = OffsetDateTime::from_unix_timestamp(seconds.checked_add(east.into())?).ok()?;
    let offset = UtcOffset::from_whole_seconds(east).ok()?;
    Some(local.replace_nanosecond(nanos).ok()?.replace_offset(offset))
}
