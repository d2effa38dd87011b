//! `check`, the bisection of a failed merge, and the warnings that precede a merge.

mod bisection;
mod command;
mod submissions;
mod warnings;

use crate::sandbox::TestRepo;

fn set_verify_script(repo: &TestRepo, script: &str) {
    repo.write_file("../verify.sh", script);
    repo.run_git("config kitty.verify 'sh ~/verify.sh'");
}
