"""An authorization server on loopback, with Microsoft's device flow and rotating refresh tokens."""

import itertools
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

CLIENT_ID, USER_CODE = "11111111-2222-3333-4444-555555555555", "WDJB-MJHT"
_SCOPE = "https://outlook.office.com/IMAP.AccessAsUser.All"


class Authority:
    def __init__(self):
        self.url, self.user, self.device_error = None, None, None
        self.access_token = self.refresh_token = None
        self.device_flow_count, self._counter = 0, itertools.count()

    def handle_request(self, path, form):
        if path.endswith("openid-configuration"):
            names = ("authorization", "token", "device_authorization")
            return {"issuer": self.url} | {f"{n}_endpoint": f"{self.url}/{n}" for n in names}
        if path == "/introspect":
            return {"active": form["token"] == self.access_token, "username": self.user}
        if form["client_id"] != CLIENT_ID or not {_SCOPE, "offline_access"} <= set(
            form.get("scope", f"{_SCOPE} offline_access").split()
        ):
            return {"error": "unauthorized_client", "error_description": "Unknown application."}
        if path.endswith("device_authorization"):
            self.device_flow_count += 1
            codes = {"device_code": "device", "user_code": USER_CODE}
            return codes | {
                "verification_uri": f"{self.url}/login",
                "expires_in": 60,
                "interval": 1,
            }
        if form["grant_type"] == "refresh_token":
            error = form["refresh_token"] != self.refresh_token and "invalid_grant"
        else:
            error, self.device_error = self.device_error, None
        if error:
            return {"error": error}
        number = next(self._counter)
        self.access_token, self.refresh_token = f"access-{number}", f"refresh-{number}"
        tokens = {"access_token": self.access_token, "refresh_token": self.refresh_token}
        return tokens | {"token_type": "Bearer", "expires_in": 3600}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()))
        response = self.server.authority.handle_request(self.path.partition("?")[0], form)
        self.send_response(400 if "error" in response else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body := json.dumps(response).encode())))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_authority(authority, certificate_directory=None):
    """Yield the URL of a server for `authority`, with TLS if `certificate_directory` is given."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.authority = authority
        if certificate_directory:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(
                *(certificate_directory / f"{n}.pem" for n in ("certificate", "key"))
            )
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate_directory)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
