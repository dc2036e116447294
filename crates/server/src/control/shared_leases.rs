//! Leases across replicas. Each keeps its own in the store, under its own keys, and reads the others'.

use std::sync::{Arc, LazyLock};

use runtower_model::RunKey;

use super::leases::Held;
use crate::{App, failure::Result, pipeline::Notice};

const KIND: &str = "lease";
static REPLICA: LazyLock<String> = LazyLock::new(|| crate::random_hex(8));

pub async fn keep_sharing_leases(app: Arc<App>) {
    loop {
        let changed = app.leases.next_changes().await;
        let share = app.pipeline.blocking(move |pipeline| {
            for (process, held) in changed {
                let key =
                    format!("{}/{:032x}", *REPLICA, xxhash_rust::xxh3::xxh3_128(format!("{process:?}").as_bytes()));
                let json = serde_json::to_string(&held).expect("a lease is plain data");
                pipeline.store.put_entry(KIND, &key, &json, Some(held.until))?;
                pipeline.announce(&Notice::Lease(key));
            }
            Ok(())
        });
        // One that could not be stored is shared when it is next renewed.
        _ = share.await;
    }
}

/// Reads one lease, or all.
pub async fn learn_leases(app: &App, key: Option<String>) -> Result<()> {
    let read = app.pipeline.blocking(move |pipeline| {
        let Some(key) = key else { return Ok(pipeline.store.entries(KIND)?) };
        Ok(pipeline.store.entry(KIND, &key)?.map(|json| (key, json)).into_iter().collect())
    });
    let others = read.await?.into_iter().filter(|(key, _)| !key.starts_with(&*REPLICA));
    let leases = others.filter_map(|(key, json)| Some((key, serde_json::from_str::<Held>(&json).ok()?)));
    app.leases.learn(leases);
    Ok(())
}

/// Finds the commands that another replica accepted for processes attached here: in these runs, or in any.
pub async fn look_for_commands(app: Arc<App>, keys: Option<Vec<RunKey>>) -> Result<()> {
    let shared = app.clone();
    let look = app.pipeline.blocking(move |pipeline| {
        let keys = keys.map_or_else(|| pipeline.store.runs_with_recent_control(), Ok)?;
        for key in keys.iter().filter(|key| shared.leases.concerns(key)) {
            shared.leases.post(&*pipeline.folded(&pipeline.slot(key))?);
        }
        Ok(())
    });
    look.await
}
