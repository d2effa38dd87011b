//! The rules for concurrent events, tested on the reducer alone.

use git_kitty::events::{Event, Lane, PackageState, reduce};
use proptest::prelude::*;
use serde_json::json;

const COMMIT: &str = "1111111111111111111111111111111111111111";

/// Parses `;`-separated events of the form `ID PARENTS FROM>TO [ATTRIBUTE...]`, or with a kind instead of `FROM>TO`.
///
/// `PARENTS` is a comma-separated list, `-` for an empty list, or `~` to omit the `parents` key.
fn parse_events(script: &str) -> Vec<Event> {
    let parse_event = |(minute, line): (usize, &str)| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let mut event = match fields[2].split_once('>') {
            Some((from, to)) => json!({"from_lane": from, "to_lane": to}),
            None => json!({"kind": fields[2], "reason": fields[0], "commit": COMMIT, "path": "a"}),
        };
        event["event_id"] = fields[0].into();
        event["at"] = format!("2027-01-01T00:{minute:02}:00Z").into();
        if fields[1] != "~" {
            event["parents"] = fields[1].split(',').filter(|parent| *parent != "-").collect();
        }
        for attribute in &fields[3..] {
            match *attribute {
                "landed" => event["commit"] = COMMIT.into(),
                "accepted" | "force" => event[attribute] = true.into(),
                _ if let Some(id) = attribute.strip_prefix("re=") => event["in_reply_to"] = json!([id]),
                _ => {
                    let (key, value) = attribute.split_once('=').unwrap();
                    event[key] = value.into();
                }
            }
        }
        serde_json::from_str(&event.to_string()).unwrap()
    };
    script.split(';').enumerate().map(parse_event).collect()
}

fn reduce_script(script: &str) -> PackageState {
    reduce(&parse_events(script), |_| true)
}

const SUBMITTED: &str =
    "1 - planned>claimed claim=c; 2 1 claimed>in_progress claim=c; 3 2 in_progress>for_review claim=c";

#[test]
fn either_of_two_concurrent_landings_keeps_its_approval() {
    for (first_landing, second_landing) in [("y", "z"), ("z", "y")] {
        let state = reduce_script(&format!(
            "{SUBMITTED}; 4 3 for_review>approved claim=c; {first_landing} 4 approved>done landed claim=c;
            5 - planned>claimed claim=d; 6 5 claimed>for_review claim=d; 7 6 for_review>approved claim=d;
            {second_landing} 7 approved>done landed claim=d"
        ));
        assert_eq!((state.lane, state.approval.is_some()), (Lane::Done, true));
    }
}

#[test]
fn concurrent_transitions_resolve_to_the_documented_lane() {
    for (continuation, lane) in [
        ("4 3 for_review>approved; 5 4 approved>done landed; 6 4 approved>canceled", Lane::Done),
        ("4 3 for_review>approved; 5 4 approved>done landed; 6 5,4 done>planned", Lane::Planned),
        ("4 3 for_review>approved; 5 4 approved>done; 6 3 for_review>in_progress", Lane::InProgress),
        ("4 3 for_review>approved; 5 3 for_review>in_progress; 6 5 in_progress>for_review", Lane::ForReview),
        ("4 3 for_review>in_progress; 5 4 in_progress>for_review; 6 5 for_review>approved", Lane::Approved),
        ("4 3 for_review>approved; 5 3 for_review>in_review", Lane::InReview),
        ("4 3 for_review>blocked; 5 3 for_review>canceled; 6 3 for_review>planned", Lane::Canceled),
        ("4 3 for_review>blocked; 5 3 for_review>planned", Lane::Blocked),
        ("4 gone,3 for_review>approved", Lane::Approved),
    ] {
        assert_eq!(reduce_script(&format!("{SUBMITTED}; {continuation}")).lane, lane, "{continuation}");
    }
}

#[test]
fn done_event_records_overridden_events_and_applies_only_while_its_commit_is_in_the_target() {
    let events = parse_events(&format!(
        "{SUBMITTED}; 4 3 for_review>approved; 5 4 approved>done landed; 6 4 approved>in_progress"
    ));
    assert_eq!(reduce(&events, |_| true).overridden.len(), 1);
    assert_eq!(reduce(&events, |_| false).lane, Lane::InProgress);
    let reset = reduce(&events[..5], |_| false);
    assert_eq!(reset.lane, Lane::Approved);
    assert_eq!(reset.parents, ["4".into(), "5".into()]);
}

#[test]
fn reverted_landing_that_is_recorded_again_stays_undone() {
    let undone = format!(
        "{SUBMITTED}; 4 3 for_review>approved; 5 4 approved>done landed; 6 5 done>approved force undo={COMMIT}"
    );
    for parent in ["4", "6"] {
        let events = parse_events(&format!("{undone}; 7 {parent} approved>done landed"));
        let state = reduce(&events, |_| true);
        assert_eq!((state.lane, state.missing_landing), (Lane::Approved, None));
        assert_eq!(reduce(&events, |event| event.undo_commit().is_none()).lane, Lane::Done);
    }
    let new_landing = format!("{undone}; 7 6 approved>done commit={}", "b".repeat(40));
    assert_eq!(reduce_script(&new_landing).lane, Lane::Done);
}

#[test]
fn unblocking_does_not_restore_an_overridden_approval() {
    let state = reduce_script(&format!(
        "{SUBMITTED}; 4 3 for_review>approved; 5 4 approved>blocked; 6 3 for_review>in_progress"
    ));
    assert_eq!(state.lane, Lane::Blocked);
    assert_eq!(state.last_active_lane, Lane::InProgress);
}

#[test]
fn concurrent_claims_prefer_approved_then_accepted_then_lowest_id() {
    let get_claim_id = |script: &str| serde_json::to_value(reduce_script(script).claim.unwrap().id).unwrap();
    let concurrent_claim = "7 - planned>claimed claim=a";
    assert_eq!(get_claim_id(&format!("{SUBMITTED}; {concurrent_claim}")), "a");
    assert_eq!(reduce_script(&format!("{SUBMITTED}; {concurrent_claim}")).lane, Lane::Claimed);
    assert_eq!(
        get_claim_id(&format!("{}; {concurrent_claim}", SUBMITTED.replacen("claim=c", "claim=c accepted", 1))),
        "c"
    );
    let approved = reduce_script(&format!("{SUBMITTED}; 4 3 for_review>approved; {concurrent_claim} accepted"));
    assert_eq!(approved.lane, Lane::Approved);
    assert_eq!(approved.lost_claims.len(), 1);
}

#[test]
fn events_without_parents_are_ordered_by_timestamp_except_after_a_rejection() {
    let rejected = "z ~ planned>for_review; y ~ for_review>planned review_ref=feedback";
    assert_eq!(reduce_script(&format!("{rejected}; x ~ for_review>done")).lane, Lane::Planned);
    assert_eq!(reduce_script(&format!("{rejected}; x ~ for_review>done force")).lane, Lane::Done);
    assert_eq!(
        reduce_script(&format!("{rejected}; x ~ done>for_review; w ~ for_review>approved")).lane,
        Lane::Approved
    );
    let claimed = "z ~ for_review>in_progress review_ref=action-review-claim; y ~ for_review>approved";
    assert_eq!(reduce_script(claimed).lane, Lane::Approved);
}

#[test]
fn concurrent_answers_keep_the_approval_and_a_concurrent_question_stays_open() {
    let asked = format!("{SUBMITTED}; 4 3 for_review>approved actor=bob; 5 4 question; 6 5 approved>blocked");
    let answered = format!("{asked}; 7 6 answer re=5; 8 7 blocked>approved actor=ann");
    let joined = reduce_script(&format!(
        "{answered}; 9 6 answer re=5; a 9 blocked>approved actor=eve; b 8,a approved>blocked; c b blocked>approved"
    ));
    assert_eq!(joined.discussion.questions[0].answers.len(), 2);
    assert_eq!(joined.approval.unwrap().actor.to_string(), "bob");

    let asked_again = reduce_script(&format!("{answered}; 9 6 question; a 9 blocked>blocked"));
    let open_ids: Vec<_> = asked_again.discussion.open_questions().map(|question| question.event_id.as_str()).collect();
    assert_eq!(open_ids, ["9"]);
    let unblocked = reduce_script(&format!("{asked}; 7 6 blocked>approved; 8 7 approved>blocked"));
    assert_eq!(unblocked.discussion.open_questions().count(), 0);
}

/// Clears the fields of `state` that depend on timestamps.
fn without_timestamps(mut state: PackageState) -> PackageState {
    for question in &mut state.discussion.questions {
        question.asked_at = None;
    }
    PackageState { moved_at: None, last_event_at: None, ..state }
}

#[test]
fn concurrent_transition_pairs_are_independent_of_order_and_timestamps() {
    for from in Lane::ALL {
        for (first_lane, second_lane) in
            Lane::ALL.into_iter().flat_map(|first_lane| Lane::ALL.map(|second_lane| (first_lane, second_lane)))
        {
            let start = format!("1 - planned>{from}");
            let first_move = format!("2 1 {from}>{first_lane}");
            let second_move = format!("3 1 {from}>{second_lane}");
            let expected = without_timestamps(reduce_script(&format!("{start}; {first_move}; {second_move}")));
            assert_eq!(without_timestamps(reduce_script(&format!("{second_move}; {first_move}; {start}"))), expected);
            assert_eq!(without_timestamps(reduce_script(&format!("{first_move}; {start}; {second_move}"))), expected);
            assert!(
                expected.is_forked && [first_lane, second_lane].contains(&expected.lane),
                "{from} to {first_lane} and {second_lane} gives {}",
                expected.lane
            );
        }
    }
}

#[test]
fn long_forked_history_does_not_overflow_the_stack() {
    let line = |n: usize| {
        format!(r#"{{"event_id":"{}","parents":["{}"],"to_lane":"blocked"}}"#, 99_999 - n, 100_000 - n.min(9_998))
    };
    let events: Vec<Event> = (0..10_000).map(|n| serde_json::from_str(&line(n)).unwrap()).collect();
    assert_eq!(reduce(&events, |_| true).parents.len(), 2);
}

const MESSAGE_KINDS: [&str; 4] = ["comment", "resolve", "question", "answer"];

fn generate_history() -> impl Strategy<Value = Vec<String>> {
    let lane = || prop::sample::select(&Lane::ALL[..]);
    let extra = prop::sample::select(&["", "claim=a", "claim=b", "claim=b accepted", "landed"][..]);
    let transition = (lane(), lane(), extra.clone()).prop_map(|(from, to, extra)| format!("{from}>{to} {extra}"));
    let message = (prop::sample::select(&MESSAGE_KINDS[..]), 0..12, extra)
        .prop_map(|(kind, id, extra)| format!("{kind} re={id} {extra}"));
    prop::collection::vec((prop::collection::vec(0..12, 1..3), prop_oneof![2 => transition, 1 => message]), 1..12)
        .prop_map(|steps| {
            let line = |(id, (parents, payload)): (usize, (Vec<i32>, String))| {
                format!("{id} {} {payload}", parents.iter().map(i32::to_string).collect::<Vec<_>>().join(","))
            };
            steps.into_iter().enumerate().map(line).collect()
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(500) })]

    /// The parents are arbitrary, so some are absent and some form cycles.
    #[test]
    fn any_history_is_independent_of_event_order((lines, shuffled) in generate_history().prop_flat_map(|lines| (Just(lines.clone()), Just(lines).prop_shuffle()))) {
        prop_assert_eq!(without_timestamps(reduce_script(&lines.join(";"))), without_timestamps(reduce_script(&shuffled.join(";"))));
    }

    /// An older version reads the kinds of messages as unknown kinds.
    #[test]
    fn messages_do_not_affect_the_lane(lines in generate_history()) {
        let script = lines.join(";");
        let unknown_kinds = MESSAGE_KINDS.iter().fold(script.clone(), |script, kind| script.replace(kind, "future"));
        prop_assert_eq!(reduce_script(&script).lane, reduce_script(&unknown_kinds).lane);
    }

    #[test]
    fn no_message_is_discarded_and_only_a_blocked_package_has_open_questions(lines in generate_history()) {
        let state = reduce_script(&lines.join(";"));
        let count_lines = |text: String| lines.iter().filter(|line| line.contains(&text)).count();
        prop_assert_eq!(state.discussion.comments.len(), count_lines(" comment ".into()));
        prop_assert_eq!(state.discussion.questions.len(), count_lines(" question ".into()));
        for comment in &state.discussion.comments {
            prop_assert_eq!(comment.resolutions.len(), count_lines(format!("resolve re={} ", comment.event_id)));
        }
        for question in &state.discussion.questions {
            prop_assert_eq!(question.answers.len(), count_lines(format!("answer re={} ", question.event_id)));
            prop_assert!(!question.is_open || (state.lane == Lane::Blocked && question.answers.is_empty()));
        }
    }
}
