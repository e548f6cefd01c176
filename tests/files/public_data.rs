//! Checks on public files, which are not in the repository. They need `../shared/data`, and the
//! `sqlite3` program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use mr_core::{Dataset, Input, Record};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::csv_in::rows;
use crate::support::*;

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_files_of_csv_spectrum_give_their_listed_values() {
    let files = names(&data("csv-spectrum/csvs"));
    assert_eq!(files.len(), 11);
    for name in files {
        let json =
            std::fs::read(data("csv-spectrum/json").join(&name).with_extension("json")).unwrap();
        let listed: Vec<BTreeMap<String, String>> = serde_json::from_slice(&json).unwrap();
        let input = data("csv-spectrum/csvs").join(&name).into();
        assert_eq!(
            at_every_cut(|local| rows::<BTreeMap<String, String>>(&input, local).unwrap()),
            listed,
            "{name}"
        );
    }
}

#[derive(Deserialize, Record)]
struct Airline {
    carrier: String,
    name: String,
}

#[derive(Deserialize, Record)]
struct Airport {
    #[sort]
    faa: String,
    name: String,
    lat: f64,
    lon: f64,
    alt: i16,
    tz: i8,
    dst: char,
    tzone: Option<String>,
}

#[derive(Deserialize, Record)]
#[sort(BySeats = [seats(desc), year(desc), tailnum])]
struct Plane {
    tailnum: String,
    year: Option<u16>,
    #[serde(rename = "type")]
    kind: String,
    #[sort]
    manufacturer: String,
    model: String,
    engines: u8,
    seats: u16,
    speed: Option<u16>,
    engine: String,
}

#[derive(Deserialize, Record)]
struct Weather {
    #[sort]
    origin: String,
    year: u16,
    month: u8,
    day: u8,
    hour: u8,
    temp: Option<f64>,
    dewp: Option<f64>,
    humid: Option<f64>,
    wind_dir: Option<u16>,
    wind_speed: Option<f64>,
    wind_gust: Option<f64>,
    precip: f64,
    pressure: Option<f64>,
    visib: f64,
    time_hour: String,
}

fn table<T: DeserializeOwned>(name: &str) -> Dataset<'static, T> {
    Dataset::read_csv(Input::from(data(&format!("nycflights13/{name}.csv"))).missing(["NA"]))
}

/// The rows of `query`, which selects one JSON array. SQLite imports every value as text.
fn sqlite<T: DeserializeOwned>(query: &str) -> Vec<T> {
    let mut sqlite = Command::new("sqlite3");
    sqlite.current_dir(data("nycflights13")).arg(":memory:");
    sqlite.args(
        ["airlines", "airports", "planes", "weather"]
            .map(|name| format!(".import --csv {name}.csv {name}")),
    );
    let output = sqlite.arg(query).output().unwrap();
    assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|row| serde_json::from_str(row).unwrap())
        .collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_join_a_group_by_and_a_top_k_over_nycflights13_equal_sqlites() {
    let local = in_pieces(20_000, 3);
    let airlines = table::<Airline>("airlines").map(|it| (it.carrier.clone(), it.name.clone()));
    assert_eq!(
        airlines.collect_on(&local).unwrap(),
        sqlite("SELECT json_array(carrier, name) FROM airlines")
    );

    let joined = table::<Weather>("weather").sort().join(table::<Airport>("airports").sort());
    let joined = joined.map(|hour, airport| {
        (hour.time_hour.clone(), airport.name.clone(), airport.alt, hour.temp, hour.wind_dir)
    });
    let expected = sqlite(
        "SELECT json_array(time_hour, name, alt + 0, nullif(temp, 'NA') + 0, nullif(wind_dir, 'NA') + 0)
         FROM weather JOIN airports ON origin = faa ORDER BY origin, weather.rowid",
    );
    assert!(joined.collect_on(&local).unwrap() == expected);

    let seats = table::<Plane>("planes").sort().sum(|plane| u64::from(plane.seats));
    let seats = seats.map(|total| (total.key.clone(), total.value)).collect_on(&local).unwrap();
    let query = "SELECT json_array(manufacturer, sum(seats)) FROM planes GROUP BY manufacturer ORDER BY manufacturer";
    assert_eq!(seats, sqlite(query));

    let largest = table::<Plane>("planes").sort_by(BySeats).take(100).records();
    let largest = largest.map(|plane| (plane.tailnum.clone(), plane.seats, plane.year));
    let expected = sqlite(
        "SELECT json_array(tailnum, seats + 0, nullif(year, 'NA') + 0) FROM planes
         ORDER BY seats + 0 DESC, nullif(year, 'NA') + 0 DESC, tailnum LIMIT 100",
    );
    assert_eq!(largest.collect_on(&local).unwrap(), expected);
}
