//! Stopping and killing the supervisor and its agents.

use super::*;
use crate::steps::*;

const WAITING_AGENT: &str = "echo draft >$KITTY_WP; touch ~/started; sleep 600";

#[test]
fn stop_keeps_the_files_and_the_next_run_continues() {
    let stop_commands = [
        "git kitty run stop",
        "git kitty run stop WP01",
        "kill -TERM $pid",
        "kill -INT $pid; sleep 0.01; kill -INT $pid; true",
    ];
    for stop_command in stop_commands {
        let repo = create_mission(&[""]);
        repo.define_runner("coder", &run_once(WAITING_AGENT, IMPLEMENTER));
        let supervisor = repo.spawn_supervisor("");
        repo.wait_for_home_file("started");
        repo.expect_error(RUN, "already_running");
        wait_until("the state", || repo.run_json("status")["supervisor"]["agents"][0]["work_package"] == "WP01");
        repo.run_shell(&format!("pid={}; {stop_command}", supervisor.id())).assert_success();
        let result = read_result(supervisor);
        assert_eq!((&result["outcome"], list_outcomes(&result, "WP01")), (&"interrupted".into(), "interrupted".into()));
        assert_eq!(repo.list_processes(), [""; 0]);
        repo.supervise("--max-attempts 1", "landed");
        assert_eq!(repo.read_file("WP01"), "draft\n2\n");
    }
}

#[test]
fn takeover_by_a_person_ends_the_agent() {
    let repo = create_mission(&[""]);
    repo.define_runner("coder", WAITING_AGENT);
    let supervisor = repo.spawn_supervisor("");
    repo.wait_for_home_file("started");
    let worktree = repo.start_package("WP01 --takeover --reason Mine --agent ada");
    let result = read_result(supervisor);
    assert_eq!((&result["outcome"], list_outcomes(&result, "WP01")), (&"needs_input".into(), "superseded".into()));
    assert_eq!(worktree.read_file("WP01"), "draft\n");
}

#[test]
fn waiting_run_outlives_a_stopped_package_and_prevents_undo() {
    let repo = create_mission(&["", "", ""]);
    let ask = format!("[ $KITTY_WP = WP02 ] && exec git kitty question Why\n{IMPLEMENTER}");
    repo.define_runner("coder", &run_once(WAITING_AGENT, &ask));
    let supervisor = repo.spawn_supervisor("--wait --land ready");
    wait_until("the landing", || repo.get_lanes() == "in_progress blocked done");
    repo.run_json("run stop WP01");
    wait_until("the wait", || repo.read_home_file("events").contains("git kitty answer WP02"));
    repo.expect_error("undo", "already_running");
    assert!(repo.run_json("run stop")["next"].as_str().unwrap().contains("--wait --land ready"));
    assert_eq!(read_result(supervisor)["outcome"], "interrupted");
}

/// Each seed is one mission with ten kills.
#[test]
#[cfg(target_os = "linux")]
fn mission_lands_although_the_supervisor_and_its_agents_are_killed_at_random() {
    const KILLS_PER_MISSION: usize = 10;
    let prologue = "exec 9>~/slot-$KITTY_SLOT; flock -n 9 || echo $PWD >>~/shared; echo $$ >>~/agents";
    let write_line = "line=$KITTY_WP-$KITTY_ATTEMPT.; echo $line >>$KITTY_WP; echo $line >>~/written";
    // Until the last run, the last package's reviewer keeps the mission from ending.
    let wait_for_last_run = "while [ $KITTY_WP = WP06 -a ! -e ~/last ]; do sleep 0.05; done";
    for seed in get_seeds(1) {
        let mut random = fastrand::Rng::with_seed(seed);
        let repo = create_mission(&["", "", "WP01", "", "WP02, WP03", "WP04, WP05"]);
        repo.run_git("config kitty.verify 'test -e README.md'");
        let implementer = format!("{prologue}; {write_line}; sleep 0.02; {IMPLEMENTER}");
        repo.define_agents(&implementer, &format!("{prologue}; {wait_for_last_run}; {REVIEWER}"));
        for kill_index in 0..KILLS_PER_MISSION {
            if kill_index == KILLS_PER_MISSION - 2 {
                repo.write_file("../last", "");
            }
            let mut supervisor = repo.spawn_supervisor("--max-attempts 100");
            std::thread::sleep(Duration::from_millis(random.u64(..400)));
            let id = supervisor.id();
            let kill_agents =
                "for id in $(tail -n 4 ~/agents); do grep -qz ^HOME=$HOME$ /proc/$id/environ && kill -9 $id; done";
            let scripts = [format!("kill -9 {id}"), format!("kill -9 -{id}"), format!("{kill_agents}; kill -9 {id}")];
            repo.run_shell(&scripts[random.usize(..scripts.len())]);
            supervisor.wait().unwrap();
        }
        repo.supervise("--max-attempts 100", "landed");
        assert!(!repo.get_home().join("shared").exists(), "seed {seed}: a worktree had two agents");
        let files = repo.run_shell("cat WP0?; find .git/kitty/saved -type f -exec cat {} +").stdout;
        for line in repo.read_home_file("written").lines() {
            assert!(files.contains(line), "seed {seed}: {line} is lost");
        }
        assert_eq!(repo.run_git("status --porcelain"), "", "seed {seed}");
        wait_until("the end of every process", || repo.list_processes().is_empty());
    }
}
