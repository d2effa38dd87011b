//! The claim that makes one clone's supervisor the only one that lands a mission.

use crate::{
    events::Payload,
    transaction::Session,
    util::{CloneId, Error, ErrorCode, Hint, Result},
};

/// In shared mode, makes `clone_id` the only clone whose supervisor lands the mission.
pub fn claim_landing(session: &mut Session<'_>, clone_id: CloneId) -> Result<()> {
    if !session.is_shared() {
        return Ok(());
    }
    session.write_events(|board, _, batch| match board.find_landing_clone() {
        Some(landing_clone) if landing_clone == clone_id => Ok(()),
        Some(_) => {
            let message = format!("the supervisor of another clone lands {}", board.mission.slug);
            Err(Error::new(ErrorCode::AlreadyClaimed, message, board.mission.next_step_hint()))
        }
        None if !batch.is_pushed_first() => {
            let message = "the remote did not confirm that this clone lands the mission";
            let hint = Hint::new("Find the cause", board.mission.command("sync"));
            Err(Error::new(ErrorCode::RemoteUnreachable, message, hint))
        }
        None => {
            batch.add_mission_event(board, Payload::LandingClaim(Some(clone_id)), None);
            Ok(())
        }
    })
}

/// Lets other clones land the mission, if `clone_id` has claimed that and has not finished it.
pub fn release_landing(session: &mut Session<'_>, clone_id: CloneId) -> Result<()> {
    if session.board().is_finished() || session.board().find_landing_clone() != Some(clone_id) {
        return Ok(());
    }
    session.write_events(|board, _, batch| {
        batch.add_mission_event(board, Payload::LandingClaim(None), None);
        Ok(())
    })
}
