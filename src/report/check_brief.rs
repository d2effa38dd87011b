//! What a brief says about the project's check.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{
    check::{CheckConfig, CheckRun, VERIFY_KEY, read_log_tail},
    context::Context,
    events::{CheckRecord, CheckStatus},
    merge::find_check_failure,
    store::PackageView,
    util::Result,
};

/// Adds the template variables `test_command`, `check`, `check_result` and `check_output`.
pub(super) fn add_check_variables(package: PackageView<'_>, context: &Context, variables: &mut Value) -> Result<()> {
    variables["test_command"] = package.repo().get_config(VERIFY_KEY).into();
    variables["check"] = json!(context.command("check").operand(package.code()));
    let record = package.find_current_check()?;
    // The package's own check may have passed, and the failure of the merge is then what its holder must fix.
    if record.is_none_or(|record| record.status == CheckStatus::Passed)
        && let Some((failure, diagnostic)) = find_check_failure(package.board)?
        && failure.culprit == Some(package.code())
    {
        variables["check_result"] = diagnostic.message.into();
        variables["check_output"] = read_output(&failure.log_path).into();
        return Ok(());
    }
    let describe = |record: CheckRecord| format!("The {record}");
    variables["check_result"] = record.map(describe).into();
    let failure = record.filter(|record| record.status != CheckStatus::Passed);
    variables["check_output"] = failure.and_then(|record| read_output(&find_log_path(package, record)?)).into();
    Ok(())
}

/// Only the clone that ran the check has its log.
fn find_log_path(package: PackageView<'_>, record: CheckRecord) -> Option<PathBuf> {
    let config = CheckConfig::read(package.repo()).ok()?;
    Some(CheckRun::find_latest(package.project(), &config, record.commit).ok()??.log_path)
}

/// Returns the end of the output, indented as a code block.
fn read_output(log_path: &Path) -> Option<String> {
    Some(textwrap::indent(&read_log_tail(log_path).ok()?, "    "))
}
