//! Each line is one envelope of a devtools feed.
#![no_main]

use runtower_sources::agentskit::Feed;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut feed = Feed::new("shop");
    text.lines().for_each(|envelope| _ = feed.read(envelope));
    feed.settle();
    runtower_fuzz::fold(feed.take().into_iter().map(|(run, record)| (Some(run), record)));
});
