use crate::support::*;

/// Every route that is not for token holders. A new route is taken to need a token until it is listed here.
const OPEN: [&str; 4] = ["/healthz", "/readyz", "/api/v1/openapi.json", "/api/v1/sign-in"];
const SENDER_PREFIXES: [&str; 4] = ["/api/v1/import", "/api/v1/control/", "/api/v1/hooks/", "/api/v1/transcripts/"];

fn routes(server: &Server) -> Vec<(String, String)> {
    let document = server.get("openapi.json");
    let paths = document["paths"].as_object().unwrap().iter().filter(|(path, _)| !OPEN.contains(&path.as_str()));
    let routes = paths.flat_map(|(path, methods)| {
        let path = path
            .replace("{run}", RUN)
            .replace("{span}", &span_id(1))
            .replace("{connector}", "codex")
            .replace(['{', '}'], "");
        methods.as_object().unwrap().keys().map(move |method| (method.to_uppercase(), path.clone()))
    });
    routes.collect()
}

fn is_senders(path: &str) -> bool {
    SENDER_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
}

fn bearer_in(server: &Server, file: &str) -> String {
    format!("Bearer {}", std::fs::read_to_string(server.data().join(file)).unwrap().trim())
}

#[test]
fn without_a_token_or_with_the_ingest_key_nothing_can_be_read_or_decided() {
    let server = Server::with(&["--allowed-host", "tower.test"], "");
    let key = bearer_in(&server, "ingest-key");
    server
        .call(
            "POST",
            "/v1/traces",
            &[JSON, ("authorization", &key)],
            request_of([Span::new(1, 0, "s")]).to_string().as_bytes(),
        )
        .expect(200);
    let routes = routes(&server);
    assert!(routes.len() > 20);
    for (method, path) in routes {
        assert_eq!(server.call(&method, &path, &[JSON], b"{}").status, 401, "{method} {path}");
        assert_eq!(
            server.call(&method, &path, &[JSON, ("authorization", &key)], b"{}").status == 401,
            !is_senders(&path),
            "{method} {path}"
        );
    }
}

#[test]
fn the_read_token_reads_and_does_nothing_else() {
    let server = Server::start();
    server.send([Span::new(1, 0, "s")]);
    let token = bearer_in(&server, "read-token");
    let call = |method: &str, path: &str| server.call(method, path, &[JSON, ("authorization", &token)], b"{}");
    call("GET", &format!("/api/v1/agent-runs/{RUN}")).expect(200);
    call("GET", "/api/v1/sign-in-link").expect(403);
    for command in ["stop", "retry", "approvals/a/decision"] {
        call("POST", &format!("/api/v1/agent-runs/{RUN}/{command}")).expect(403);
    }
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

#[cfg(unix)]
#[test]
fn the_data_is_private_to_its_owner() {
    use std::os::unix::fs::PermissionsExt;
    let server = Server::start();
    for path in files_in(&server.data()).into_iter().filter(|path| !path.ends_with("lock")).chain([server.data()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}
