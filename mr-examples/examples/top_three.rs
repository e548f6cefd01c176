//! The three best scores of each game. Workers drop the rest before the shuffle.

use mr_core::{Dataset, Record};

#[derive(Record)]
struct Score {
    #[sort(group)]
    game: String,
    #[sort(desc)]
    points: u32,
    player: u32,
}

fn podiums() -> mr_core::Result<Vec<String>> {
    let game = |player: u32| ["chess", "go"][player as usize % 2].to_owned();
    let scores = (0..1000).map(|player| Score { game: game(player), points: player / 3, player });
    Dataset::stream(scores)
        .sort()
        .take_per_group(3)
        .records()
        .map(|score| format!("{}: player {} has {}", score.game, score.player, score.points))
        .collect()
}

fn main() -> mr_core::Result<()> {
    println!("{}", podiums()?.join("\n"));
    Ok(())
}

#[test]
fn each_game_keeps_its_best_three_and_ties_keep_their_order() {
    let expected = [
        "chess: player 996 has 332",
        "chess: player 998 has 332",
        "chess: player 994 has 331",
        "go: player 999 has 333",
        "go: player 997 has 332",
        "go: player 993 has 331",
    ];
    assert_eq!(podiums().unwrap(), expected);
}
