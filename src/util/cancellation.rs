//! Cancellation of the command that runs on this thread. A command checks it before a step that cannot be undone.

use std::cell::RefCell;

use super::{Error, ErrorCode, Result};

thread_local! {
    static CANCELLATION_CHECK: RefCell<Option<Box<dyn Fn() -> bool>>> = const { RefCell::new(None) };
}

/// Calls `run`, during which [`require_not_canceled`] fails once `is_canceled` returns true.
pub fn with_cancellation_check<T>(is_canceled: impl Fn() -> bool + 'static, run: impl FnOnce() -> T) -> T {
    let previous_check = CANCELLATION_CHECK.replace(Some(Box::new(is_canceled)));
    let result = run();
    CANCELLATION_CHECK.set(previous_check);
    result
}

/// Whether a server or a supervisor runs the command, and can cancel it.
pub fn is_cancelable() -> bool {
    CANCELLATION_CHECK.with_borrow(Option::is_some)
}

/// Fails if the caller has canceled the command.
pub fn require_not_canceled() -> Result<()> {
    if CANCELLATION_CHECK.with_borrow(|check| check.as_ref().is_some_and(|is_canceled| is_canceled())) {
        return Err(Error::new(ErrorCode::Io, "the client canceled the call", "Repeat the call to continue."));
    }
    Ok(())
}
