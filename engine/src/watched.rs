//! A value that tasks can wait on.

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Stands in for `tokio::sync::watch`, which wakes its receivers in a random order.
#[derive(Debug, Default)]
pub struct Watched<T> {
    value: Mutex<T>,
    changed: Notify,
}

impl<T: Clone + PartialEq> Watched<T> {
    pub fn get(&self) -> T {
        self.value.lock().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut T)) {
        let mut value = self.value.lock();
        let before = value.clone();
        change(&mut value);
        if *value != before {
            self.changed.notify_waiters();
        }
    }

    /// The value, as soon as it passes a test.
    pub async fn until(&self, test: impl Fn(&T) -> bool) -> T {
        loop {
            let changed = self.changed.notified();
            let value = self.get();
            if test(&value) {
                return value;
            }
            changed.await;
        }
    }
}
