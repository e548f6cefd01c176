//! Record files whose checksums are right, whatever they hold. Seed it with tests/files/golden.
#![no_main]

use mr_core::{Dataset, Record};

#[derive(Record)]
struct Visit {
    #[sort(desc)]
    time: i32,
    page: String,
    score: Option<f64>,
}

/// Gives each frame its offset and checksums, unless its last byte asks to be left as it is.
fn repair(file: &mut [u8]) {
    let (mut at, mut origin) = (0, 0);
    while let Some((header, rest)) =
        file.get_mut(at..).and_then(<[u8]>::split_first_chunk_mut::<32>)
    {
        let length = u32::from_le_bytes([header[16], header[17], header[18], header[19]]) as usize;
        origin = if header[5] == 1 { at } else { origin };
        if header[31] != 0 {
            header[8..16].copy_from_slice(&((at - origin) as u64).to_le_bytes());
            header[24..28]
                .copy_from_slice(&crc32fast::hash(&rest[..length.min(rest.len())]).to_le_bytes());
            let checksum = crc32fast::hash(&header[..28]);
            header[28..].copy_from_slice(&checksum.to_le_bytes());
        }
        at += 32 + length;
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = bytes.to_vec();
    repair(&mut file);
    mr_fuzz::files::read_whole_and_cut(&file, |input| {
        Dataset::<Visit>::read_records(input)
            .map(|it| (it.time, it.page.clone(), it.score.map(f64::to_bits)))
    });
});
