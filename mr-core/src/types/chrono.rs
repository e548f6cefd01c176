//! The times of `chrono`. A leap second is a nanosecond count of a billion or more.

use chrono::{
    DateTime, Datelike, FixedOffset, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta,
    Timelike, Utc,
};

use super::calendar::{Clock, Day, Instant, Span, is_span};
use super::stored_as;
use crate::key::key_as;
use crate::record::record_as;

stored_as!(
    NaiveDate,
    "date",
    Day,
    |date| (date.year(), date.month() as u8, date.day() as u8),
    |(year, month, day)| NaiveDate::from_ymd_opt(year, month.into(), day.into())
);

stored_as!(
    NaiveTime,
    "time",
    Clock,
    |time| (time.hour() as u8, time.minute() as u8, time.second() as u8, time.nanosecond()),
    |(hour, minute, second, nanos)| {
        NaiveTime::from_hms_opt(hour.into(), minute.into(), second.into())?.with_nanosecond(nanos)
    }
);

stored_as!(
    NaiveDateTime,
    "date and time",
    (NaiveDate, NaiveTime),
    |both| (both.date(), both.time()),
    |(date, time)| Some(date.and_time(time))
);

stored_as!(
    DateTime<Utc>,
    "instant",
    Instant,
    |time| (time.timestamp(), time.timestamp_subsec_nanos()),
    |(seconds, nanos)| {
        let whole = DateTime::from_timestamp(seconds, 0)?.naive_utc();
        Some(whole.with_nanosecond(nanos)?.and_utc())
    }
);

stored_as!(
    TimeDelta,
    "signed duration",
    Span,
    |delta| (delta.num_seconds(), delta.subsec_nanos()),
    |span| {
        let seconds = TimeDelta::try_seconds(span.0).filter(|_| is_span(span))?;
        seconds.checked_add(&TimeDelta::nanoseconds(span.1.into()))
    }
);

/// The key is the instant. The record keeps the offset too.
macro_rules! with_offset {
    ($($zone:ty),*) => {$(
        record_as!(
            DateTime<$zone>,
            "instant and offset",
            (DateTime<Utc>, i32),
            |time| (time.to_utc(), time.offset().local_minus_utc()),
            |(utc, east)| {
                Some(DateTime::from_naive_utc_and_offset(utc.naive_utc(), FixedOffset::east_opt(east)?))
            }
        );
        key_as!(DateTime<$zone>, "instant", exact: false, DateTime<Utc>, DateTime::to_utc, |utc| {
            Some(DateTime::from_naive_utc_and_offset(utc.naive_utc(), FixedOffset::east_opt(0)?))
        });
    )*};
}
with_offset!(FixedOffset, Local);
