use std::time::Duration;

/// Short enough that a briefly late server costs little.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// A finished operation is noticed within this time.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Pauses that double, until they add up to a budget.
#[derive(Clone, Debug)]
pub struct Backoff {
    next: Duration,
    left: Duration,
}

impl Backoff {
    /// Pauses for at most `budget` in all.
    pub fn within(budget: Duration) -> Self {
        Backoff { next: FIRST_PAUSE, left: budget }
    }

    /// The next pause, no shorter than `at_least`, or `None` if the budget cannot pay for it.
    pub fn pause(&mut self, at_least: Duration) -> Option<Duration> {
        let pause = self.next.min(self.left).max(at_least);
        self.left = self.left.checked_sub(pause).filter(|_| !pause.is_zero())?;
        self.next = (self.next * 2).min(LONGEST_PAUSE);
        Some(pause)
    }
}
