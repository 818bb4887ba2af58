//! Sessions and tasks: values under unguessable ids, in bounded memory.

use std::collections::HashMap;

pub struct Store<T> {
    /// Each value with the tick of its last use.
    entries: HashMap<String, (u64, T)>,
    capacity: usize,
    tick: u64,
}

impl<T> Store<T> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: HashMap::new(), capacity, tick: 0 }
    }

    /// Returns the new id. A full store first forgets its least recently used quarter.
    pub fn insert(&mut self, value: T) -> String {
        if self.entries.len() >= self.capacity {
            let mut ticks: Vec<_> = self.entries.values().map(|(tick, _)| *tick).collect();
            let cutoff = *ticks.select_nth_unstable(self.capacity / 4).1;
            self.entries.retain(|_, (tick, _)| *tick >= cutoff);
        }
        let id = format!("{:032x}", u128::from_le_bytes(random()));
        self.tick += 1;
        self.entries.insert(id.clone(), (self.tick, value));
        id
    }

    pub fn get(&mut self, id: &str) -> Option<&mut T> {
        let (tick, value) = self.entries.get_mut(id)?;
        self.tick += 1;
        *tick = self.tick;
        Some(value)
    }

    pub fn remove(&mut self, id: &str) {
        self.entries.remove(id);
    }
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_its_capacity_and_keeps_what_is_in_use() {
        let mut store = Store::new(8);
        let (idle, busy) = (store.insert(0), store.insert(1));
        for value in 2..100 {
            store.insert(value);
            assert_eq!(store.get(&busy), Some(&mut 1));
            assert!(store.entries.len() <= 8);
        }
        assert_eq!(store.get(&idle), None);
    }
}
