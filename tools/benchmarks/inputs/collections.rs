//! Work for rustc: the standard collections, instantiated for many types.
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::{fmt::Debug, hash::Hash};

fn exercise<T: Clone + Debug + Default + Hash + Ord>() {
    let mut items = vec![T::default(); std::env::args().count()];
    items.sort();
    let mut tree: BTreeMap<_, _> = items.iter().cloned().zip(0..).collect();
    tree.remove(&T::default());
    let table: HashMap<_, _> = tree.into_iter().collect();
    println!("{:?}", table.keys().collect::<BinaryHeap<_>>());
}

fn main() {
    exercise::<u64>();
    exercise::<String>();
    exercise::<(u8, Vec<i32>)>();
    exercise::<Option<Box<str>>>();
}
