//! What a replica does because there are others: it hears their notices, and takes up what a dead one left.

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use runtower_model::RunKey;
use tokio::{sync::mpsc, time::sleep};

use crate::{
    App, control,
    failure::Result,
    pipeline::{Notice, Pipeline},
};

const SWEEP_EVERY: Duration = Duration::from_secs(2);
const WAITING_NOTICES: usize = 4_096;

pub fn join(app: &Arc<App>) {
    let (heard, notices) = mpsc::channel(WAITING_NOTICES);
    app.pipeline.store.listen(Box::new(move |message| {
        // One from a newer replica that this one cannot read is still a reason to look.
        _ = heard.try_send(message.and_then(|message| serde_json::from_str(message).ok()));
    }));
    tokio::spawn(keep_hearing(app.clone(), notices));
    tokio::spawn(keep_sweeping(app.clone()));
    tokio::spawn(control::keep_sharing_leases(app.clone()));
}

async fn keep_hearing(app: Arc<App>, mut notices: mpsc::Receiver<Option<Notice>>) {
    while let Some(notice) = notices.recv().await {
        match notice {
            None => app.pipeline.wake_all(),
            Some(Notice::Tokens) => app.access.tokens.forget(),
            Some(Notice::Listed(projects)) => app.pipeline.hear_of_list(&projects, true),
            Some(Notice::Logs { runs, since, has_control }) => {
                let keys: Vec<_> = runs.into_iter().map(|(project, id)| RunKey { project, id }).collect();
                app.pipeline.hear_of_logs(&keys, since, has_control);
                if has_control {
                    tokio::spawn(control::look_for_commands(app.clone(), Some(keys)));
                }
            }
            Some(Notice::Lease(key)) => _ = control::learn_leases(&app, Some(key)).await,
            Some(Notice::Text { run: (project, id), span, index, text }) => {
                let slot = app.pipeline.slot(&RunKey { project, id });
                slot.previews.lock().mirror(span, index, text);
                slot.changed.send_replace(());
            }
        }
    }
}

/// Everything that a notice would have prompted is also done here, so that losing one costs only time.
async fn keep_sweeping(app: Arc<App>) {
    let mut lagging = HashSet::default();
    loop {
        _ = control::learn_leases(&app, None).await;
        lagging = app.pipeline.blocking(move |pipeline| sweep(pipeline, &lagging)).await.unwrap_or_default();
        control::resume_approvals(app.clone()).await;
        _ = control::look_for_commands(app.clone(), None).await;
        tokio::select! {
            () = sleep(SWEEP_EVERY) => {}
            () = app.closed() => return,
        }
    }
}

/// A run whose listing has not moved since the last sweep has nobody deriving it.
fn sweep(pipeline: &Pipeline, before: &HashSet<(RunKey, Option<i64>)>) -> Result<HashSet<(RunKey, Option<i64>)>> {
    pipeline.store.notice_unsealed()?;
    let now: HashSet<_> = pipeline.store.lagging_runs(pipeline.epoch)?.into_iter().collect();
    let abandoned: Vec<RunKey> = now.intersection(before).map(|(key, _)| key.clone()).collect();
    pipeline.derive_anew(&abandoned, false)?;
    Ok(now)
}
