//! Bounded exponential backoff.

use std::time::Duration;

const FIRST_DELAY: Duration = Duration::from_millis(250);
const MAX_DELAY: Duration = Duration::from_mins(5);

/// Returns the delay after `failure_count` consecutive failures, counted from 1.
pub fn compute_delay(failure_count: u32) -> Duration {
    FIRST_DELAY.saturating_mul(4_u32.saturating_pow(failure_count.saturating_sub(1))).min(MAX_DELAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delay_grows_up_to_the_limit() {
        let delays = [1, 2, 3, 7, u32::MAX].map(|count| compute_delay(count).as_millis());
        assert_eq!(delays, [250, 1_000, 4_000, 300_000, 300_000]);
    }
}
