//! Compares the size of keys, and the time to encode and decode them, with three other codecs.
//!
//! Each codec encodes the same rows into a reused buffer, noting where each key ends, and then
//! decodes every key to a new value. The exit code says whether mr met its targets.

mod codecs;
mod shapes;

use std::process::ExitCode;
use std::time::Instant;

use codecs::{Arrow, Codec, Memcomparable, Mr, Storekey};
use shapes::{Event, Pair, Shape, Visit};

/// As many as a batch of Arrow's, so that everything stays in cache.
const ROWS: usize = 8192;
const ROUNDS: usize = 1000;
/// How many times as fast as the fastest peer mr should encode.
const TARGET: f64 = 1.5;

/// Bytes and nanoseconds for each key.
struct Figures {
    name: &'static str,
    size: f64,
    encode: f64,
    decode: f64,
}

fn main() -> ExitCode {
    println!("| Key | Codec | Bytes | Encode, ns | Decode, ns |\n| --- | --- | --- | --- | --- |");
    let verdicts = [compare::<Pair>(), compare::<Visit>(), compare::<Event>()];
    println!();
    verdicts.iter().for_each(|(verdict, _)| println!("{verdict}"));
    if verdicts.iter().all(|(_, met)| *met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn compare<S: Shape>() -> (String, bool) {
    let mut random = fastrand::Rng::with_seed(1);
    let rows = Vec::from_iter((0..ROWS).map(|_| S::random(&mut random)));
    let figures = measure(&mut [
        &mut Mr::new(&rows),
        &mut Storekey::new(&rows),
        &mut Memcomparable::new(&rows),
        &mut Arrow::new(&rows),
    ]);
    for Figures { name, size, encode, decode } in &figures {
        println!("| `{}` | {name} | {size:.1} | {encode:.1} | {decode:.1} |", S::NAME);
    }
    let (ours, peers) = figures.split_first().expect("mr is measured");
    let ratio = peers.iter().map(|peer| peer.encode / ours.encode).fold(f64::INFINITY, f64::min);
    let smallest = peers.iter().all(|peer| ours.size <= peer.size);
    let size = if smallest { "no larger" } else { "LARGER" };
    let verdict = format!("{}: {ratio:.2} times as fast as the fastest peer, and {size}", S::NAME);
    (verdict, smallest && ratio >= TARGET)
}

/// The codecs take turns, so that noise falls on all alike. Each gets the median of its rounds.
fn measure(codecs: &mut [&mut dyn Codec]) -> Vec<Figures> {
    let mut times = vec![(Vec::new(), Vec::new()); codecs.len()];
    for _ in 0..ROUNDS {
        for (codec, (encode, decode)) in codecs.iter_mut().zip(&mut times) {
            codec.encode();
            encode.push(time(|| codec.encode()));
            decode.push(time(|| codec.decode()));
        }
    }
    let expected = sorted_positions(&*codecs[0]);
    let figures = codecs.iter().zip(times).map(|(codec, (encode, decode))| {
        assert!(sorted_positions(*codec) == expected, "{} orders differently", codec.name());
        let size = (0..ROWS).map(|row| codec.key(row).len()).sum::<usize>() as f64 / ROWS as f64;
        Figures { name: codec.name(), size, encode: median(encode), decode: median(decode) }
    });
    figures.collect()
}

fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64 / ROWS as f64
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn sorted_positions(codec: &dyn Codec) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..ROWS);
    positions.sort_by_key(|&row| codec.key(row));
    positions
}
