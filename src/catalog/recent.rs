//! The last two things that were built.

use std::collections::VecDeque;

/// Calls go back and forth between the files as they are and as they were at a base, so one would not do.
const KEPT: usize = 2;

pub struct Recent<K, V>(VecDeque<(K, V)>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<K, V: Clone> Recent<K, V> {
    pub fn get(&mut self, is_it: impl Fn(&K) -> bool) -> Option<V> {
        let found = self.0.remove(self.0.iter().position(|(key, _)| is_it(key))?)?;
        self.0.push_front(found);
        self.latest().cloned()
    }

    pub fn latest(&self) -> Option<&V> {
        self.0.front().map(|(_, value)| value)
    }

    pub fn put(&mut self, key: K, value: V) -> V {
        self.0.truncate(KEPT - 1);
        self.0.push_front((key, value.clone()));
        value
    }
}
