use std::net::TcpListener;

use crate::support::*;

fn refusal(settings: &str, arguments: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("runtower.toml"), settings).unwrap();
    let output = runtower(home.path()).arg("--no-open").args(arguments).output().unwrap();
    assert!(!output.status.success());
    stderr(&output)
}

#[test]
fn a_flag_beats_the_file_and_the_file_reads_as_people_save_it() {
    let settings = "\u{feff}# mine\r\nmax_spans_per_run = 1\r\nallowed-origin = \"https://file.test\"\r\n";
    let server = Server::with(&["--allowed-origin", "https://flag.test"], settings);
    let status = |origin| server.call("GET", "/healthz", &[("origin", origin)], b"").status;
    assert_eq!([status("https://flag.test"), status("https://file.test")], [200, 403]);
    let answer = server.export("traces", &request_of([Span::new(2, 1, "a"), Span::new(3, 1, "b")]));
    assert_eq!(answer.json()["partialSuccess"]["rejectedSpans"], "1");
}

#[test]
fn a_bad_setting_is_named() {
    assert!(refusal("prot = 1", &[]).contains("unknown field `prot`"));
    assert!(refusal("port = ", &[]).contains("line 1"));
    assert!(refusal("[[redaction.rules]]\nname = 'mine'\npattern = '('", &[]).contains("mine"));
    assert!(refusal("[[price]]\nmodel = 'm'\ninput = -1\noutput = 1", &[]).contains("the price of \"m\""));
    assert!(refusal("", &["--host", "somewhere"]).contains("host must be an IP address"));
    assert!(refusal("", &["--public-url", "tower.test"]).contains("public-url must be a URL"));
}

#[test]
fn a_busy_port_is_a_clear_error() {
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port().to_string();
    assert!(refusal("", &["--port", &port]).contains("Choose another port with --port"));
    assert!(refusal("", &["--port", "0", "--grpc-port", &port]).contains("--grpc-port"));
}

#[test]
fn the_committed_openapi_document_is_current() {
    let home = tempfile::tempdir().unwrap();
    let generated = stdout(&runtower(home.path()).arg("openapi").output().unwrap());
    assert!(generated == include_str!("../../../../docs/openapi.json"), "run scripts/generate");
}
