//! The progress line on standard error.

use std::{fmt::Write, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use crate::util::progress::ProgressDisplay;

/// Operations that finish sooner display nothing.
const DISPLAY_DELAY: Duration = Duration::from_millis(330);

struct ProgressLine(ProgressBar);

impl ProgressDisplay for ProgressLine {
    fn increment(&self) {
        self.0.inc(1);
    }
}

/// Creates a progress line that is erased when it is dropped.
pub fn create_progress_line(label: &'static str, step_count: usize) -> Box<dyn ProgressDisplay> {
    let write_line = move |state: &ProgressState, line: &mut dyn Write| {
        if state.elapsed() >= DISPLAY_DELAY {
            let steps = if step_count > 0 { format!(" {}/{step_count},", state.pos()) } else { String::new() };
            let _ = write!(line, "{label}:{steps} {:.1} s", state.elapsed().as_secs_f32());
        }
    };
    let style = ProgressStyle::with_template("{line}").expect("the template is valid").with_key("line", write_line);
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(DISPLAY_DELAY);
    Box::new(ProgressLine(bar))
}
