//! PageRank. Each round is a join and a sum, and `persist` carries its result to the next.

use mr_core::{Dataset, Keyed};

const LINKS: [(u32, u32); 6] = [(0, 1), (0, 2), (1, 2), (2, 0), (3, 2), (3, 0)];
const DAMPING: f64 = 0.85;
const ROUNDS: usize = 10;

fn ranks() -> mr_core::Result<Vec<Keyed<u32, f64>>> {
    let pages = Dataset::from_slice(&LINKS)
        .map(|&(from, to)| Keyed { key: from, value: to })
        .sort()
        .reduce(|first, links, out| {
            let targets: Vec<u32> = links.map(|link| link.value).collect();
            out.emit(&Keyed { key: first.key, value: targets });
        })
        .persist()?;
    let even = |value| pages.clone().map(move |page| Keyed { key: page.key, value });

    let mut ranks = even(1.0);
    for _ in 0..ROUNDS {
        let shares =
            pages.clone().sort().join(ranks.sort()).map(|page, rank| {
                (page.value.clone(), DAMPING * rank.value / page.value.len() as f64)
            });
        ranks = shares
            .flat_map(|&(ref targets, value), out| {
                out.emit_all(targets.iter().map(|&key| Keyed { key, value }));
            })
            .union(even(1.0 - DAMPING))
            .sort()
            .sum(|share| share.value)
            .persist()?;
    }
    ranks.collect()
}

fn main() -> mr_core::Result<()> {
    ranks()?.iter().for_each(|rank| println!("page {}: {:.4}", rank.key, rank.value));
    Ok(())
}

#[test]
fn ranks_agree_with_plain_iteration() {
    let mut expected = [1.0; 4];
    for _ in 0..ROUNDS {
        let last = std::mem::replace(&mut expected, [1.0 - DAMPING; 4]);
        for (from, to) in LINKS {
            let degree = LINKS.iter().filter(|link| link.0 == from).count();
            expected[to as usize] += DAMPING * last[from as usize] / degree as f64;
        }
    }
    let found = ranks().unwrap();
    assert_eq!(found.len(), 4);
    assert!(found.iter().all(|rank| (rank.value - expected[rank.key as usize]).abs() < 1e-12));
}
