use std::{io, sync::mpsc, thread};

use proptest::{prelude::*, test_runner::RngSeed};
use runtower_hub::{Envelope, Farewell, Hub, Interest, Options, Subscription, Transport};

fn hub(buffer_size: usize, client_queue_size: usize) -> Hub<u32> {
    Hub::new(Options { buffer_size, client_queue_size, ..Options::named("test") })
}

fn story(mut client: Subscription<u32>) -> String {
    let mut words = Vec::new();
    loop {
        words.push(match client.blocking_next() {
            Ok(Envelope::Hello { .. }) => "hello".into(),
            Ok(Envelope::AgentEvent(event)) => event.seq.to_string(),
            Ok(Envelope::ReplayEnd { seq }) => format!("end:{seq}"),
            Err(farewell) => return format!("{} {farewell:?}", words.join(" ")),
        });
    }
}

fn publish(hub: &Hub<u32>, events: impl IntoIterator<Item = u32>) {
    events.into_iter().for_each(|event| _ = hub.publish(event));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn the_seam_has_no_gap_or_repeat(size in 0..80_u64, publishers in 1..5_u32, each in 1..300_u32, every in 20..90_u32) {
        let hub = hub(size as usize, 2_000);
        let work = || {
            let attach_sometimes = |event| {
                hub.publish(event);
                (event % every == 0).then(|| hub.attach(Interest::default()))
            };
            (0..each).filter_map(attach_sometimes).collect::<Vec<_>>()
        };
        let clients: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..publishers).map(|_| scope.spawn(work)).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        hub.close();
        for story in clients.into_iter().map(story) {
            let seam: u64 = story.split(' ').find_map(|word| word.strip_prefix("end:")).unwrap().parse().unwrap();
            let numbers = |from: u64, to: u64| (from + 1..=to).map(|seq| format!(" {seq}")).collect::<String>();
            let (replay, live) = (numbers(seam.saturating_sub(size), seam), numbers(seam, (publishers * each).into()));
            prop_assert_eq!(story, format!("hello{replay} end:{seam}{live} Closed"));
        }
    }
}

#[test]
fn the_buffer_keeps_the_newest_500_until_the_hub_closes() {
    let hub = Hub::new(Options::named("test"));
    publish(&hub, 1..=600);
    assert!(hub.buffer().iter().map(|published| published.event).eq(101..=600));
    hub.close();
    assert!(hub.buffer().is_empty() && hub.publish(1).is_none());
    assert_eq!(story(hub.attach(Interest::default())), " Closed");
}

#[test]
fn a_client_resumes_filters_and_detaches() {
    let hub = hub(10, 10);
    publish(&hub, 1..=3);
    let after = |id| hub.attach(Interest::default().after(Some(id)));
    let (resumed, stranger, ahead) = (after("test:2"), after("other:2"), after("test:9"));
    let even = hub.attach(Interest::default().only(|event| event % 2 == 0));
    hub.publish(4);
    hub.detach(resumed.id());
    hub.mark_loss();
    hub.publish(7);
    hub.close();
    assert_eq!(story(resumed), "hello 3 end:3 4 Detached");
    assert_eq!([story(stranger), story(ahead)], ["hello 1 2 3 end:3 4 6 Closed"; 2]);
    assert_eq!(story(even), "hello 2 end:3 4 Closed");
}

/// Each `send` waits for its result.
struct Scripted(mpsc::Receiver<io::Result<()>>, mpsc::Sender<Farewell>);

impl Transport<u32> for Scripted {
    fn send(&mut self, _: &Envelope<u32>) -> io::Result<()> {
        self.0.recv().unwrap_or(Ok(()))
    }

    fn close(&mut self, farewell: Farewell) {
        self.1.send(farewell).unwrap();
    }
}

#[test]
fn slow_and_failing_clients_are_dropped_and_told_while_the_rest_go_on() {
    let hub = hub(10, 2);
    let transport = || {
        let ((results, script), (teller, told)) = (mpsc::channel(), mpsc::channel());
        hub.attach_transport(Interest::default(), Scripted(script, teller));
        (results, told)
    };
    let ((stuck, stuck_told), (failing, failing_told)) = (transport(), transport());
    failing.send(Err(io::ErrorKind::BrokenPipe.into())).unwrap();
    assert_eq!(failing_told.recv(), Ok(Farewell::Failed));

    let (idle, mut keen) = (hub.attach(Interest::default()), hub.attach(Interest::default()));
    assert!(keen.blocking_next().is_ok() && keen.blocking_next().is_ok());
    for number in 1..=50 {
        hub.publish(number);
        assert!(matches!(keen.blocking_next(), Ok(Envelope::AgentEvent(event)) if event.event == number));
    }
    drop(stuck);
    assert_eq!(stuck_told.recv(), Ok(Farewell::TooSlow));
    assert_eq!(story(idle), "hello end:0 1 2 TooSlow");
}

#[test]
fn text_cannot_break_out_of_its_frame() {
    let hub = Hub::new(Options::named("a\nb"));
    hub.publish("x\n\ndata: y");
    let event = hub.buffer().remove(0);
    let data = format!(r#"data: {{"type":"agent-event","seq":1,"at":{},"event":"x\n\ndata: y"}}"#, event.at);
    assert_eq!(Envelope::AgentEvent(event).to_sse_frame().unwrap(), format!("{data}\nid: a\\nb:1\n\n"));
}
