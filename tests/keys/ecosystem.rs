//! The types of other crates order as their own `Ord` does, and come back exactly.

use std::cmp::Ordering::Equal;
use std::time::{Duration, UNIX_EPOCH};

use mr_core::{ErrorKind, Record, SortKey};
use proptest::prelude::*;
use proptest::sample::select;
use rust_decimal::Decimal;

use crate::laws::{assert_rising, check_key, ord_laws};
use crate::values::{bytes, integer, text};

/// Seconds within ten thousand years of 1970, and nanoseconds.
fn instant() -> impl Strategy<Value = (i64, u32)> {
    let seconds = prop_oneof![-2..2i64, -250_000_000_000..250_000_000_000i64];
    (seconds, prop_oneof![Just(0), Just(999_999_999), 0..1_000_000_000u32])
}

fn offset() -> impl Strategy<Value = i32> {
    select(&[0, 1, -3600, 19_800, -86_399][..])
}

#[test]
fn uuids_compact_strings_and_shared_bytes_order_by_their_bytes() {
    ord_laws(integer::<u128>().prop_map(uuid::Uuid::from_u128));
    ord_laws(text().prop_map(compact_str::CompactString::from));
    ord_laws(bytes().prop_map(bytes::Bytes::from));
}

#[test]
fn chrono_types_order_by_time() {
    use chrono::{DateTime, FixedOffset, Local, TimeDelta, Timelike};
    let utc = || {
        (instant(), 0..2u32).prop_map(|((seconds, nanos), leap)| {
            let whole = DateTime::from_timestamp(seconds, 0).unwrap();
            whole.with_nanosecond(nanos + leap * 1_000_000_000).unwrap()
        })
    };
    ord_laws(utc());
    ord_laws(utc().prop_map(|time| time.naive_utc()));
    ord_laws(utc().prop_map(|time| time.with_timezone(&Local)));
    ord_laws(
        (utc(), offset())
            .prop_map(|(time, east)| time.with_timezone(&FixedOffset::east_opt(east).unwrap())),
    );
    ord_laws(instant().prop_map(|(seconds, nanos)| TimeDelta::new(seconds, nanos).unwrap()));
    assert_rising(&[DateTime::<chrono::Utc>::MIN_UTC, DateTime::<chrono::Utc>::MAX_UTC]);
    assert_rising(&[TimeDelta::MIN, TimeDelta::MAX]);
}

#[test]
fn time_types_order_by_time() {
    use time::{Duration, PrimitiveDateTime, UtcDateTime, UtcOffset};
    let span = || instant().prop_map(|(seconds, nanos)| Duration::new(seconds, nanos as i32));
    let utc = || span().prop_map(|span| UtcDateTime::UNIX_EPOCH + span);
    let east = |seconds| UtcOffset::from_whole_seconds(seconds).unwrap();
    ord_laws(span());
    ord_laws(utc());
    ord_laws(utc().prop_map(|time| time.date().with_time(time.time())));
    ord_laws((utc(), offset()).prop_map(|(time, seconds)| time.to_offset(east(seconds))));
    assert_rising(&[Duration::MIN, Duration::MAX]);
    let (first, last) = (PrimitiveDateTime::MIN, PrimitiveDateTime::MAX);
    assert_rising(&[first.assume_offset(east(93_599)), last.assume_offset(east(-93_599))]);
}

#[test]
fn jiff_types_order_by_time() {
    use jiff::tz::{Offset, TimeZone};
    use jiff::{SignedDuration, Timestamp};
    let span = || instant().prop_map(|(seconds, nanos)| SignedDuration::new(seconds, nanos as i32));
    let stamp = || span().prop_map(|span| Timestamp::UNIX_EPOCH + span);
    let zones = vec![
        TimeZone::UTC,
        TimeZone::unknown(),
        TimeZone::fixed(Offset::from_seconds(-3601).unwrap()),
        TimeZone::get("Europe/Berlin").unwrap(),
        TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap(),
    ];
    ord_laws(span());
    ord_laws(stamp());
    ord_laws(stamp().prop_map(|time| TimeZone::UTC.to_datetime(time)));
    ord_laws(
        (stamp(), select(zones)).prop_map(|(time, zone)| jiff::ZonedDateTime::new(time, zone)),
    );
    assert_rising(&[
        Timestamp::MIN,
        Timestamp::MIN + SignedDuration::from_nanos(1),
        Timestamp::MAX,
    ]);
    assert_rising(&[SignedDuration::MIN, SignedDuration::MAX]);
}

#[test]
fn a_time_zone_that_could_not_be_read_back_is_refused() {
    let counts = [0u32, 0, 0, 0, 1, 4].map(u32::to_be_bytes).concat();
    let tzif = [&b"TZif"[..], &[0; 16], &counts, &[0, 0, 0, 60, 0, 0], b"ODD\0"].concat();
    let zone = jiff::tz::TimeZone::tzif("Mars/Olympus", &tzif).unwrap();
    let error = jiff::ZonedDateTime::new(jiff::Timestamp::UNIX_EPOCH, zone).to_bytes().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Encode);
}

#[test]
fn an_instant_has_one_key_in_every_library() {
    let key = (UNIX_EPOCH - Duration::from_millis(1500)).key_bytes();
    assert_eq!(chrono::DateTime::from_timestamp_millis(-1500).unwrap().key_bytes(), key);
    assert_eq!(jiff::Timestamp::from_millisecond(-1500).unwrap().key_bytes(), key);
    assert_eq!(
        time::UtcDateTime::from_unix_timestamp_nanos(-1_500_000_000).unwrap().key_bytes(),
        key
    );
}

#[test]
fn decimals_order_by_value() {
    let mantissa = prop_oneof![-120..120i128, integer::<i128>().prop_map(|wide| wide >> 31)];
    let decimals = (mantissa, 0..4u32, prop_oneof![0..3u32, 0..=28u32]);
    ord_laws(decimals.prop_filter_map("range", |(mantissa, zeros, scale)| {
        Decimal::try_from_i128_with_scale(mantissa * 10i128.pow(zeros), scale).ok()
    }));
    let least = Decimal::new(1, 28);
    assert_rising(&[
        Decimal::MIN,
        -least,
        Decimal::ZERO,
        least,
        Decimal::MAX * least,
        Decimal::MAX,
    ]);
}

#[test]
fn decimals_of_different_scales_tie_and_keep_their_scale() {
    let (short, long) = (Decimal::new(10, 1), Decimal::new(100, 2));
    check_key(&short, &long, Equal);
    check_key(&-Decimal::new(0, 2), &Decimal::ZERO, Equal);
    assert_eq!(Decimal::from_bytes(&long.to_bytes().unwrap()).unwrap().to_string(), "1.00");
    assert_eq!(Decimal::decode_key(&long.key_bytes()).unwrap().to_string(), "1");
}
