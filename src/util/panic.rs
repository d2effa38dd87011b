//! Converting a panic to an error, so that each interface can report it in its own way.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Mutex, Once, PoisonError},
};

use super::{Error, ErrorCode, Result};

/// The message and location of the latest panic, which may have happened on a worker thread.
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Runs `operation`, and returns a panic as an `internal` error. The panic prints nothing.
pub fn catch_panic<T>(operation: impl FnOnce() -> Result<T>) -> Result<T> {
    static INSTALL_HOOK: Once = Once::new();
    if !cfg!(test) {
        INSTALL_HOOK.call_once(|| {
            panic::set_hook(Box::new(|info| {
                *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = info.to_string()
            }));
        });
    }
    panic::catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|_| Err(build_panic_error()))
}

/// Builds the error for the latest panic.
pub fn build_panic_error() -> Error {
    let message = format!("internal error: {}", LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner));
    Error::new(
        ErrorCode::Internal,
        message,
        "This is a bug in git kitty; please report it. Your work and the log are intact.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panic_becomes_an_internal_error() {
        assert_eq!(catch_panic::<()>(|| panic!("bug")).unwrap_err().code(), ErrorCode::Internal);
    }
}
