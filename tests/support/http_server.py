"""An HTTP server of the working directory on the loopback address, which requires credentials.

Run it as a script, with the secret as its argument; it prints its port. It needs a separate
process, because some GDAL calls hold the global interpreter lock while they wait for a response.
"""

import base64
import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


class AuthenticatedFileHandler(BaseHTTPRequestHandler):
    """A handler of GET and HEAD requests for files, with support for byte ranges."""

    def is_authorized(self):
        """Return whether the secret is the Basic password, the AWS access key or a URL's `sig`."""
        secret = sys.argv[1]
        authorization = self.headers.get("Authorization", "")
        basic_credentials = base64.b64encode(f"user:{secret}".encode()).decode()
        return (
            basic_credentials in authorization
            or f"Credential={secret}/" in authorization
            or f"sig={secret}" in self.path
        )

    def do_GET(self):
        """Send the file that the last component of the URL's path names."""
        path = Path(Path(urlsplit(self.path).path).name)
        if not self.is_authorized():
            self._send_empty_response(HTTPStatus.UNAUTHORIZED)
        elif not path.is_file():
            self._send_empty_response(HTTPStatus.NOT_FOUND)
        else:
            self._send_content(path.read_bytes())

    do_HEAD = do_GET  # noqa: N815 (the base class dispatches on this name)

    def log_message(self, *_):
        """Suppress the request log."""

    def _send_empty_response(self, status):
        """Send `status` with an authentication challenge and no body."""
        self.send_response(status)
        self.send_header("WWW-Authenticate", 'Basic realm="tests"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    def _send_content(self, content):
        """Send the bytes `content`, or the range of them that the request specifies."""
        range_match = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(HTTPStatus.PARTIAL_CONTENT if range_match else HTTPStatus.OK)
        body = content
        if range_match:
            start = int(range_match[1])
            body = content[start : int(range_match[2]) + 1]
            end = start + len(body) - 1
            self.send_header("Content-Range", f"bytes {start}-{end}/{len(content)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), AuthenticatedFileHandler)
    print(server.server_port, flush=True)
    server.serve_forever()
