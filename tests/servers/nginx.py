"""nginx, serving a folder over HTTP and HTTPS."""

import http.client
import itertools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from .faults import Exchange, Traffic
from .programs import HOST, Server, find, free_ports

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{ worker_connections 1000; }}
http {{
  client_body_temp_path spool; proxy_temp_path spool; fastcgi_temp_path spool;
  uwsgi_temp_path spool; scgi_temp_path spool;
  log_format exchange escape=json
    '[$connection, "$request_method", "$request_uri", "$http_range", $msec, $request_time,'
    ' "$status", $body_bytes_sent]';
  access_log access.log exchange;
  sendfile on;
  autoindex on;
  keepalive_requests 1000000;
  server {{
    listen {host}:{port};
    listen {host}:{tls_port} ssl http2;
    ssl_certificate server.pem;
    ssl_certificate_key server.key;
    root files;
    location = /.ready {{ access_log off; return 204; }}
    location /no-ranges/ {{ alias files/; max_ranges 0; }}
    location ~ ^/moved(/.*)$ {{ return 302 $1; }}
  }}
}}
"""


class Nginx:
    """Serves `root` at four addresses, none of which has a closing slash.

    `url` is plain. `tls_url` also offers HTTP/2, and has a certificate for 127.0.0.1 alone, signed
    by `ca_file`. `no_ranges_url` ignores `Range`, and `moved_url` redirects to `url`.
    """

    def __init__(self) -> None:
        self._program = find("nginx", "`make servers` installs it on Debian and Ubuntu")
        self._openssl = find("openssl", "it makes the certificates for nginx")
        self._port, self._tls_port = free_ports(2)
        self._names = itertools.count()
        self._log_offset = 0
        self.url = f"http://{HOST}:{self._port}"
        self.tls_url = f"https://{HOST}:{self._tls_port}"
        self.no_ranges_url = f"{self.url}/no-ranges"
        self.moved_url = f"{self.url}/moved"

    def __enter__(self) -> "Nginx":
        self._folder = Path(tempfile.mkdtemp(prefix="nginx-"))
        self.root = self._folder / "files"
        self.root.mkdir()
        self.ca_file = self._folder / "ca.pem"
        self._certify("ca", "basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")
        self._certify("server", f"subjectAltName=IP:{HOST}", signed=True)
        config = _CONFIG.format(host=HOST, port=self._port, tls_port=self._tls_port)
        (self._folder / "nginx.conf").write_text(config)
        command = [self._program, "-p", f"{self._folder}/", "-c", "nginx.conf"]
        self._server = Server(command, self._folder)
        self._server.wait_until(self._answers)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.kill()
        shutil.rmtree(self._folder)

    def publish(self, folder: Path) -> str:
        """Links a folder in under a new name, and returns the name to put after a URL."""
        name = f"{next(self._names):04}"
        (self.root / name).symlink_to(folder.resolve())
        return name

    def traffic(self) -> Traffic:
        """The finished requests since the start, or since `clear`."""
        return Traffic(tuple(map(_exchange, self._read_log().splitlines())))

    def clear(self) -> None:
        self._log_offset += len(self._read_log())

    def _read_log(self) -> bytes:
        # nginx has one thread here, so it has logged every earlier answer by the time of this one.
        self._answers()
        with (self._folder / "access.log").open("rb") as log:
            log.seek(self._log_offset)
            return log.read()

    def _answers(self) -> bool:
        connection = http.client.HTTPConnection(HOST, self._port)
        try:
            connection.request("GET", "/.ready")
            return connection.getresponse().status == 204
        except OSError:
            return False
        finally:
            connection.close()

    def _certify(self, name: str, *extensions: str, signed: bool = False) -> None:
        (self._folder / "openssl.cnf").write_text("[req]\ndistinguished_name=name\n[name]\n")
        command = [self._openssl, "req", "-x509", "-config", "openssl.cnf", "-days", "2", "-nodes"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-subj", f"/CN=Feedline test {name}"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command += ["-CA", "ca.pem", "-CAkey", "ca.key"] if signed else []
        for extension in extensions:
            command += ["-addext", extension]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)


def _exchange(line: bytes) -> Exchange:
    fields = json.loads(line.decode(errors="replace"))
    connection, method, target, asked, ended_s, took_s, status, body_bytes = fields
    return Exchange(
        connection, method, target, asked or None, ended_s - took_s, int(status), body_bytes
    )
