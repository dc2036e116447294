use crate::support::*;

fn bearer_in(server: &Server, file: &str) -> String {
    format!("Bearer {}", std::fs::read_to_string(server.data().join(file)).unwrap().trim())
}

#[test]
fn senders_need_the_key_once_another_host_is_allowed() {
    let server = Server::with(&["--allowed-host", "tower.test"], "");
    let bearer = bearer_in(&server, "ingest-key");
    let key = bearer.trim_start_matches("Bearer ");
    let send = |path, header| server.call("POST", path, &[JSON, ("host", "tower.test:4318"), header], b"{}");
    assert!(send("/v1/traces", ("authorization", "Bearer wrong")).expect(401).text().contains("RUNTOWER_KEY"));
    send("/v1/traces", ("authorization", key)).expect(200);
    send("/otel/v1/traces", ("x-api-key", key)).expect(200);
    let basic = format!("Basic {}", base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("pk-any:{key}")));
    send("/api/public/otel/v1/traces", ("authorization", &basic)).expect(200);
}

#[test]
fn unknown_hosts_and_foreign_origins_are_refused_with_the_setting_to_change() {
    let server = Server::with(&["--allowed-origin", "https://tools.test"], "");
    for (method, path) in [("GET", "/api/v1/agent-runs"), ("POST", "/v1/traces"), ("GET", "/runs")] {
        let call = |header| server.call(method, path, &[ADMIN, JSON, header], b"{}");
        assert!(call(("host", "rebound.test")).expect(403).text().contains("--allowed-host rebound.test"));
        for origin in ["https://other.test", "http://127.0.0.1:1", "null"] {
            let answer = call(("origin", origin)).expect(403);
            assert!(
                answer.text().contains("--allowed-origin")
                    && !answer.headers.contains_key("access-control-allow-origin")
            );
        }
        call(("origin", &server.url)).expect(200);
        assert_eq!(
            call(("origin", "https://tools.test")).expect(200).headers["access-control-allow-origin"],
            "https://tools.test"
        );
    }
}

#[test]
fn a_sign_in_link_works_until_the_next_start_and_the_browsers_works_once() {
    let mut server = Server::start();
    let sign_in = |server: &Server, code: &str| {
        server.call("POST", "/api/v1/sign-in", &[JSON], json!({"code": code}).to_string().as_bytes())
    };
    let code = server.sign_in_code.clone();
    for _ in 0..2 {
        let answer = sign_in(&server, &code).expect(200);
        assert!(answer.json()["token"] == TOKEN && !answer.headers.contains_key("set-cookie"));
    }
    let link = server.get("sign-in-link")["singleUseUrl"].clone();
    let once = link.as_str().unwrap().split_once("#code=").unwrap().1;
    assert_eq!([sign_in(&server, once).status, sign_in(&server, once).status], [200, 401]);
    server.crash_and_restart();
    assert!(sign_in(&server, &code).expect(401).text().contains("runtower open"));
}

#[test]
fn open_needs_a_terminal_or_an_explicit_token() {
    let server = Server::start();
    assert!(stderr(&server.command(&["open"]).output().unwrap()).contains("needs a person at a terminal"));
    let output = server.command(&["open", "--no-open"]).env("RUNTOWER_TOKEN", TOKEN).output().unwrap();
    assert_eq!(stdout(&output).trim(), format!("{}/runs#code={}", server.url, server.sign_in_code));
}

#[test]
fn the_page_has_a_strict_content_policy() {
    let page = Server::start().call("GET", &format!("/runs/{RUN}"), &[], b"").expect(200);
    assert!(page.text().contains("<title>"));
    assert!(page.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'self';"));
}

#[test]
fn under_a_prefix_every_path_answers_with_it_and_without() {
    let server = Server::with(&["--public-url", "https://tower.test/team/tower/"], "");
    for prefix in ["", "/team/tower"] {
        server.call("POST", &format!("{prefix}/v1/traces"), &[ADMIN, JSON], b"{}").expect(200);
        let link = server.call("GET", &format!("{prefix}/api/v1/sign-in-link"), &[ADMIN], b"").expect(200).json();
        assert!(link["url"].as_str().unwrap().starts_with("https://tower.test/team/tower/runs#code="));
        server.call("GET", &format!("{prefix}/api/v1/agent-runs"), &[], b"").expect(401);
    }
    assert!(server.call("GET", "/team/tower?a=b", &[], b"").expect(200).text().contains("src=\"/team/tower/assets/"));
    server.call("GET", "/team/towerhealthz", &[], b"").expect(404);
    for url in ["https://tower.test/runs", "https://tower.test/a%22b"] {
        assert!(
            stderr(&server.command(&["--port", "0", "--public-url", url]).output().unwrap()).contains("public-url")
        );
    }
}

#[cfg(unix)]
#[test]
fn the_data_is_private_to_its_owner() {
    use std::os::unix::fs::PermissionsExt;
    let server = Server::start();
    for path in files_in(&server.data()).into_iter().filter(|path| !path.ends_with("lock")).chain([server.data()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn an_unknown_address_gives_a_browser_the_page_and_a_program_json() {
    let server = Server::start();
    let body = |path, accept| server.call("GET", path, &[("accept", accept)], b"").expect(404).text();
    assert!(body("/run/nope", "text/html").contains("<html"));
    assert!(body("/run/nope", "*/*").contains("NOT_FOUND"));
    assert!(body("/api/v1/nope", "text/html").contains("NOT_FOUND"));
}
