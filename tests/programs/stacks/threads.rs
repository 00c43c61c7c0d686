//! Sorts, formats and hashes on the main thread and on another.
use std::collections::HashMap;

#[inline(never)]
fn count_words(rounds: u64) -> usize {
    let mut counts = HashMap::new();
    for round in 0..rounds {
        let mut words: Vec<String> = (0..2000u64).map(|n| format!("{:x}", n * round % 977)).collect();
        words.sort();
        for word in words {
            *counts.entry(word).or_insert(0) += 1;
        }
    }
    counts.len()
}

fn main() {
    let rounds = std::env::args().nth(1).unwrap().parse().unwrap();
    let other = std::thread::spawn(move || count_words(rounds));
    println!("{}", count_words(rounds) + other.join().unwrap());
}
