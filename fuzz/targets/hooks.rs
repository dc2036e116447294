//! The first line names the connector, and each other line is one hook's payload.
#![no_main]

use std::{sync::LazyLock, time::Duration};

use runtower_engine::policy::{self, Policy};
use runtower_fuzz::{NOW, fold};
use runtower_model::api::Connector;
use runtower_sources::connectors::{Hook, hook_record};

static POLICY: LazyLock<Policy> = LazyLock::new(|| Policy::parse("").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let Some(connector) = lines.next().and_then(Connector::named) else { return };
    fold(lines.zip(0..).filter_map(|(payload, number)| {
        let hook = Hook::parse(connector, payload).ok()?;
        let (decision, at) = (POLICY.decide(&hook, true), NOW.plus(Duration::from_millis(number)));
        hook.answer(&policy::verdict(&decision));
        Some((None, hook_record(connector, payload, &number.to_string(), at, &decision)))
    }));
});
