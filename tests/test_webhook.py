"""The approval webhook, behind a certificate that no public authority signed."""

import socket
import ssl
import subprocess

import pytest
from harness import PATIENCE_SECONDS
from harness.server import Server

CERTIFICATE = (
    "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2 -subj /CN=webhook -keyout key.pem "
    "-out certificate.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
)


def first_line_sent(folder, **environment):
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/hook"
        with Server(folder / "data", "--approval-webhook", url, **environment) as server:
            approval = {"id": "a", "prompt": "Go on?", "action": {}}
            server.request("POST", f"/control/runs/{'ab' * 16}/approvals", approval)
            with tls.wrap_socket(listener.accept()[0], server_side=True) as caller, caller.makefile() as lines:
                return lines.readline()


def test_it_is_called_if_its_authority_is_named(tmp_path):
    assert first_line_sent(tmp_path, SSL_CERT_FILE=str(tmp_path / "certificate.pem")) == "POST /hook HTTP/1.1\n"


def test_it_is_sent_nothing_otherwise(tmp_path):
    with pytest.raises((ssl.SSLError, ConnectionResetError)):
        first_line_sent(tmp_path)
