//! Progress reporting for long operations. The library only reports; an interface may install a display.

use std::sync::{PoisonError, RwLock};

/// Displays one operation until it is dropped.
pub trait ProgressDisplay: Sync {
    /// Records one completed step.
    fn increment(&self);
}

/// Creates the display for an operation, from its label and its step count.
pub type DisplayFactory = fn(&'static str, usize) -> Box<dyn ProgressDisplay>;

static DISPLAY_FACTORY: RwLock<Option<DisplayFactory>> = RwLock::new(None);

/// Sets how this process displays progress. With `None`, which is the default, nothing is displayed.
pub fn set_display_factory(factory: Option<DisplayFactory>) {
    *DISPLAY_FACTORY.write().unwrap_or_else(PoisonError::into_inner) = factory;
}

/// An operation in progress. It ends when it is dropped.
pub struct Progress(Option<Box<dyn ProgressDisplay>>);

impl Progress {
    /// Starts an operation of `step_count` steps; 0 means that the count is unknown.
    pub fn new(label: &'static str, step_count: usize) -> Self {
        let factory = *DISPLAY_FACTORY.read().unwrap_or_else(PoisonError::into_inner);
        Self(factory.map(|create_display| create_display(label, step_count)))
    }

    /// Records one completed step.
    pub fn increment(&self) {
        if let Some(display) = &self.0 {
            display.increment();
        }
    }
}
