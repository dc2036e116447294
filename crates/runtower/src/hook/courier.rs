//! The process that a hook leaves behind to deliver the spool and new transcript rows. One runs for each data folder,
//! and it ends a few seconds after the last hook, or when the server goes away.

use std::{
    fs::{File, TryLockError},
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Result;

use super::{following::Following, spool::Spool};
use crate::{
    client::{Client, Refusal},
    private_files,
};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

pub fn start_if_needed(data_dir: &Path, client: &Client) -> Result<()> {
    if !has_work(data_dir) || take_turn(data_dir)?.is_none() {
        return Ok(());
    }
    let data_dir = std::path::absolute(data_dir)?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["hook", "generic", "--courier", "--data-dir"]).arg(&data_dir).current_dir(&data_dir);
    command.env("RUNTOWER_URL", &client.url).env_remove("RUNTOWER_TOKEN");
    // An agent waits until its hook's pipes close, and may then end the hook's process group.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn()?;
    Ok(())
}

pub fn deliver(data_dir: &Path, client: &Client) -> Result<()> {
    let (spool, following) = (Spool::in_folder(data_dir), Following::in_folder(data_dir));
    following.forget_old_positions();
    // Work is looked for again once the turn is given up: a hook that came just before saw it taken.
    while has_work(data_dir) {
        let Some(_turn) = take_turn(data_dir)? else { break };
        while has_work(data_dir) {
            spool.drain(|event| match event.post(client, None, REQUEST_TIMEOUT) {
                Err(error) if !Refusal::of(&error).is_some_and(Refusal::is_final_for_event) => Err(error),
                _ => Ok(()),
            })?;
            following.send_new_rows(client)?;
            std::thread::sleep(LOOK_INTERVAL);
        }
    }
    Ok(())
}

fn has_work(data_dir: &Path) -> bool {
    !Spool::in_folder(data_dir).is_empty() || !Following::in_folder(data_dir).is_empty()
}

/// `None` while another courier runs.
fn take_turn(data_dir: &Path) -> Result<Option<File>> {
    let file = private_files::append_to(&data_dir.join("hooks/courier.lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
