//! Times, addresses and non-zero integers from `std`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZero;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::calendar::{Instant, NANOS_PER_SECOND};
use super::stored_as;

stored_as!(
    Duration,
    "duration",
    (u64, u32),
    |duration| (duration.as_secs(), duration.subsec_nanos()),
    |(seconds, nanos)| (nanos < NANOS_PER_SECOND).then(|| Duration::new(seconds, nanos))
);

stored_as!(SystemTime, "instant", Instant, since_1970, from_1970);

#[inline]
fn since_1970(time: &SystemTime) -> Instant {
    let before = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => return (after.as_secs().cast_signed(), after.subsec_nanos()),
        Err(before) => before.duration(),
    };
    let seconds = 0i64.saturating_sub_unsigned(before.as_secs());
    match before.subsec_nanos() {
        0 => (seconds, 0),
        nanos => (seconds.saturating_sub(1), NANOS_PER_SECOND - nanos),
    }
}

#[inline]
fn from_1970((seconds, nanos): Instant) -> Option<SystemTime> {
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let time =
        if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
    time.filter(|_| nanos < NANOS_PER_SECOND)?.checked_add(Duration::new(0, nanos))
}

stored_as!(Ipv4Addr, "ipv4", [u8; 4], Ipv4Addr::octets, |octets| Some(octets.into()));
stored_as!(Ipv6Addr, "ipv6", [u8; 16], Ipv6Addr::octets, |octets| Some(octets.into()));

#[derive(crate::Record)]
#[record(crate = crate)]
#[sort(all)]
enum Address {
    V4(Ipv4Addr),
    V6(Ipv6Addr),
}

stored_as!(
    IpAddr,
    "ip",
    Address,
    |&address| match address {
        IpAddr::V4(address) => Address::V4(address),
        IpAddr::V6(address) => Address::V6(address),
    },
    |address| Some(match address {
        Address::V4(address) => address.into(),
        Address::V6(address) => address.into(),
    })
);

macro_rules! non_zero {
    ($($integer:ident),*) => {$(
        stored_as!(
            NonZero<$integer>,
            concat!("non-zero ", stringify!($integer)),
            $integer,
            |number| number.get(),
            NonZero::new
        );
    )*};
}
non_zero!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
